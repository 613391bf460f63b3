"""One stored decision, put to another agent. It has a journal of its own, in `asks/`."""

from dataclasses import dataclass, replace
from pathlib import Path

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
    """Its `planned` has the asked agent's label, and the sample's number as its repeat."""

    address: str
    before: tuple[Decision, ...]

    def referee(self, supervisor: Supervisor | None = None) -> Referee:
        card = self.entrant.card
        return Referee.of_journal(
            self.path, self.planned, card, self.rules, self.salt, supervisor, self.before
        )

    def decisions_left(self) -> int:
        return 1


def asks_of(run: Path) -> Path:
    return run / "asks"


def question_for(stored: StoredRun, moment: Moment, entrant: Entrant, sample: int) -> Question:
    """A model is sent the first agent's own messages, where those are known."""
    card, driver = entrant.card, entrant.driver
    if isinstance(driver, ModelLoop) and (scaffold := moment.scaffold):
        identity = card.identity | {"observation": moment.card.form.value} | scaffold.identity
        label = f"{moment.card.scaffold}:{card.model}"
        card = card.model_copy(update={"identity": identity, "label": label})
        driver = replace(driver, scaffold=scaffold, observation_format=moment.card.form)
    planned = moment.planned.model_copy(update={"agent": card.label, "repeat": sample})
    # By all that shapes the answer, so a changed model or a replayed episode is asked afresh.
    past = [(line.seal, line.notebook) for line in moment.scorer.decisions]
    name = f"{moment.address.replace(':', '_')}_{fingerprint(card.label, card.identity, past)}"
    return Question(
        (asks_of(stored.folder.path) / f"{name}_s{sample}.jsonl").absolute(),
        planned,
        Entrant(card, driver, entrant.concurrency),
        stored.rules,
        stored.salt,
        moment.address,
        tuple(moment.scorer.decisions),
    )
