"""A question is a stored decision put to another agent. Each has its own journal in `asks/`."""

from dataclasses import dataclass, replace

from pitch2board.journal.lines import Decision
from pitch2board.planning.jobs import Job
from pitch2board.referee.referee import Referee
from pitch2board.referee.supervisor import Supervisor
from pitch2board.review.moments import Moment
from pitch2board.review.stored import StoredRun
from pitch2board.scaffolds.driver import Entrant
from pitch2board.scaffolds.models.loop import ModelLoop
from pitch2board.settings.spec import fingerprint


@dataclass(frozen=True)
class Question(Job):
    """A job that asks one agent to answer one stored decision.

    In `planned`, `agent` is the label of the agent asked, and `repeat` is the sample's number.
    """

    address: str
    before: tuple[Decision, ...]

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        card = self.entrant.card
        return Referee.of_journal(
            self.path, self.planned, card, self.rules, self.salt, supervisor, self.before
        )

    def decisions_left(self) -> int:
        return 1


def question_for(
    stored: StoredRun, moment: Moment, entrant: Entrant, sample: int, own_scaffold: bool
) -> Question:
    """Build the question that puts the decision `moment` to `entrant`, as sample number `sample`.

    Unless it keeps its `own_scaffold`, a model is sent the same messages as the original agent, if
    those can be rebuilt.
    """
    card, driver = entrant.card, entrant.driver
    if isinstance(driver, ModelLoop) and not own_scaffold and (scaffold := moment.scaffold):
        identity = card.identity | {"observation": moment.card.form.value} | scaffold.identity
        label = f"{moment.card.scaffold}:{card.model}"
        card = card.model_copy(update={"identity": identity, "label": label})
        driver = replace(driver, scaffold=scaffold, observation_format=moment.card.form)
    planned = moment.planned.model_copy(update={"agent": card.label, "repeat": sample})
    # The file's name hashes everything that affects the answer, so the question is asked again if
    # the model has changed or the episode has been played differently.
    past = [(line.seal, line.notebook) for line in moment.scorer.decisions]
    name = f"{moment.address.replace(':', '_')}_{fingerprint(card.label, card.identity, past)}"
    return Question(
        (stored.folder.asks / f"{name}_s{sample}.jsonl").absolute(),
        planned,
        replace(entrant, card=card, driver=driver),
        stored.rules,
        stored.salt,
        moment.address,
        tuple(moment.scorer.decisions),
    )
