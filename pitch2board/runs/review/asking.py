"""`p2b ask`: have other agents answer saved decisions, and score all on the same rollouts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from pitch2board.agents.classes.scaffold import ClassDriver
from pitch2board.agents.driver import Entrant
from pitch2board.agents.models.loop import ModelLoop
from pitch2board.analysis.reading import load
from pitch2board.analysis.runs import CAUSES, Row
from pitch2board.game.editions import edition_of
from pitch2board.game.futures.values import Family
from pitch2board.game.referee.budget import Budget
from pitch2board.game.referee.players import Dialogue
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import ReplayedDecision
from pitch2board.inputs import InputError
from pitch2board.journal.dependencies import FileUses
from pitch2board.journal.episodes import address_of, read_journal, resolved
from pitch2board.journal.lines import Call, Charge, Decision
from pitch2board.journal.manifest import AgentCard, PlannedEpisode, total_cost
from pitch2board.journal.memories import memory_before
from pitch2board.runs.entrants import entrants_of
from pitch2board.runs.execution import UnfinishedError, raise_any_setup_error
from pitch2board.runs.forecast import Forecast, add_costs
from pitch2board.runs.jobs import Job
from pitch2board.runs.progress import Display
from pitch2board.runs.review.explanation import explain
from pitch2board.runs.review.moments import Moment, moments_of, value_fields
from pitch2board.runs.review.stored import StoredRun
from pitch2board.runs.runner import Runner
from pitch2board.runs.spending import spending_for_questions
from pitch2board.runs.tracks import load_track
from pitch2board.sim.spec import fingerprint
from pitch2board.vocabulary import REFERENCE_POLICY, Cause
from pitch2board.workers import check_jobs

_MAX_QUESTIONS = 100_000
_NOT_IN_AN_ARENA = "another answer cannot be valued"


@dataclass(frozen=True)
class Question(Job):
    """A job that asks one agent to answer one stored decision.

    In `planned`, `agent` is the label of the agent asked, and `repeat` is the sample's number.
    """

    before: tuple[Decision, ...]
    memory: Path | None
    """The memory with which the original agent began the episode, which a class is given too."""

    def referee(self, budget: Budget | None = None) -> Referee:
        card = self.entrant.card
        return Referee.of_journal(
            self.path, self.planned, card, self.rules, self.salt, budget, self.before, self.memory
        )

    def decisions_left(self) -> int:
        return 1


def worst_addresses(
    stored: StoredRun, agent: str | None, count: int, deals: bool | None, cause: str | None
) -> list[str]:
    """Return the ids of the `count` decisions that lost an agent the most points, worst first.

    Missing estimates are computed first. `deals` includes signings, sales and investments; by
    default it does so if the estimates account for money. `agent` may be None if there is only one
    besides the baseline. `cause`, such as `tactics`, counts only the points lost in that way.
    """
    stored.refuse_arena(_NOT_IN_AN_ARENA)
    column = "value" if cause is None else CAUSES[Cause.parse(cause)]
    others = [label for label in stored.manifest.agents if label != REFERENCE_POLICY]
    if agent is None and len(others) != 1:
        raise InputError(f"use --agent to say whose worst decisions to take: {', '.join(others)}")
    label = others[0] if agent is None else stored.manifest.label_of(agent)
    runs = explain(stored.folder.path, label, salt=stored.salt, add_prices=False)
    rows, deals = runs.decisions, runs.priced if deals is None else deals
    rows = rows[(rows["agent"] == label) & rows["value"].notna() & (deals | ~rows["deal"])]
    if rows.empty:
        raise InputError(f"{label} has no finished episode")
    if cause is not None and (rows := rows[rows[column] < 0]).empty:
        raise InputError(f"no decision of {label} that may be picked lost points on {cause}")
    return list(rows.sort_values([column, "address"])["address"][:count])


def has_a_costliest(stored: StoredRun, addresses: Sequence[str]) -> bool:
    """Whether any of these decision ids is on the report's list of those that lost the most points.

    Such a decision was selected partly by noise, so reusing its rollouts would flatter any rival.
    """
    given = {address_of(*resolved(stored.manifest, address)) for address in addresses}
    return bool(given & set(load(stored.folder.path).costliest["address"]))


class Inquiry:
    """Asks other agents to answer decisions from a saved run, `samples` times each.

    `agents` holds the command's model and policy options. Each answer is scored by `futures`
    rollouts, and `family` selects the stream of random numbers that those use.
    """

    def __init__(
        self,
        stored: StoredRun,
        agents: dict[str, Any],
        samples: int,
        family: Family,
        futures: int | None,
    ) -> None:
        stored.refuse_arena(_NOT_IN_AN_ARENA)
        named = {key: value for key, value in agents.items() if key != "models_file"}
        track = load_track("model", named, agents.get("models_file"))
        # A model keeps the price that the run has for it, under any scaffold.
        priced = [card for card in stored.manifest.agents.values() if card.price or card.prices]
        earlier = {str(card.model): card for card in priced} | {x.label: x for x in priced}
        entrants = entrants_of(track, None, earlier, edition_of(stored.rules), required=False)
        self._stored, self._entrants, self._samples = stored, entrants, samples
        self._family, self._futures, self._own_scaffolds = family, futures, agents.get("scaffold")
        self._steps: dict[PlannedEpisode, set[int]] = defaultdict(set)
        if self._own_scaffolds and not any(entrant.card.is_paid for entrant in entrants):
            raise InputError("a scaffold needs a --model")
        if any(entrant.card.kind == "cli" for entrant in entrants):
            raise InputError("a CLI plays whole episodes, so it cannot be asked one decision")
        for entrant in entrants:  # a stored answer is given again only for the same agent
            read = FileUses(stored.folder.path, entrant.card).inputs()
            now = entrant.code.with_present_hashes(read) if entrant.code else read
            if changed := [name for name in read if now.get(name, read[name]) != read[name]]:
                raise InputError(
                    f"{entrant.card.label} has played with another {changed[0]}; restore it, or "
                    "give the changed agent a new name, with --policy NEW=... or --scaffold NEW=..."
                )

    def add(self, addresses: Sequence[str]) -> None:
        """Add decisions to ask about, by their `EPISODE:STEP` ids, such as `3fa9c1d27e:41`."""
        for planned, step in (resolved(self._stored.manifest, each) for each in addresses):
            self._steps[planned].add(step)
        count = sum(map(len, self._steps.values())) * len(self._entrants) * self._samples
        if count > _MAX_QUESTIONS:
            raise InputError(f"that makes {count:,} questions; the limit is {_MAX_QUESTIONS:,}")

    def _each(self) -> Iterator[tuple[Moment, list[Question]]]:
        """Yield each decision, replayed, with the questions to ask about it.

        They are yielded one at a time because each `Moment` holds a copy of the whole world.
        """
        asked = list(product(self._entrants, range(self._samples)))
        for planned, steps in self._steps.items():
            for moment in moments_of(self._stored, planned, steps, self._family, self._futures):
                yield moment, [self._question(moment, entrant, n) for entrant, n in asked]

    def _question(self, moment: Moment, entrant: Entrant, sample: int) -> Question:
        """Return the job in which an agent gives its answer number `sample` to one decision.

        Unless a scaffold was named for it, a model is sent the same messages as the original agent.
        """
        card, driver, stored = entrant.card, entrant.driver, self._stored
        if isinstance(driver, ModelLoop) and not self._own_scaffolds and moment.scaffold:
            form, label = moment.card.form, f"{moment.card.scaffold}:{card.model}"
            identity = card.identity | {"observation": form.value} | moment.scaffold.identity
            card = card.model_copy(update={"identity": identity, "label": label})
            driver = replace(driver, scaffold=moment.scaffold, observation_format=form)
        planned = moment.planned.model_copy(update={"agent": card.label, "repeat": sample})
        # The file's name hashes everything that affects the answer, so the question is asked again
        # if the model has changed or the episode has been played differently.
        before = tuple(moment.game.decisions)
        tries = [x.tries for x in before if isinstance(x, ReplayedDecision)]
        key = fingerprint(card.label, card.identity, [(x.seal, x.notebook) for x in before], *tries)
        path = stored.folder.asks / f"{moment.address.replace(':', '_')}_{key}_s{sample}.jsonl"
        entrant = replace(entrant, card=card, driver=driver)
        memory = memory_before(stored.folder.path.absolute(), moment.planned)
        game = stored.rules, stored.salt
        return Question(path.absolute(), planned, entrant, *game, before, memory)

    def forecast(self) -> list[Forecast]:
        rows: dict[str, Forecast] = {}
        for moment, questions in self._each():
            spec, rules, seen = (
                moment.planned.spec,
                self._stored.rules,
                moment.game.episode.observe(),
            )
            for question in filter(_is_open, questions):
                label, driver = question.planned.agent, question.entrant.driver
                row = rows.setdefault(label, Forecast(label, 0))
                row.episodes += 1
                if isinstance(driver, ModelLoop):
                    dialogue = Dialogue(Referee(moment.game), driver.conversation(spec, rules))
                    add_costs(row, driver, [driver.usage_of(dialogue.messages)])
                elif isinstance(driver, ClassDriver):
                    row.guessed = not driver.is_foreseeable
                    add_costs(
                        row, driver, driver.estimate_tokens(spec, rules, [(seen, moment.decision)])
                    )
        return [row.without_guesses() for row in rows.values()]

    def put(self, jobs: int | None, max_cost: float | None) -> None:
        """Ask every unanswered question, and store the answers in the run's `asks/` folder.

        `max_cost` caps the dollars spent on all questions ever asked of this run, and is saved for
        later calls. Without one, the run's own cap covers its episodes and its questions together.
        """
        check_jobs(jobs)
        if not self._entrants:
            return
        folder, display = self._stored.folder, Display(unit="questions")
        questions = [question for _, own in self._each() for question in own]
        asked = list({q.planned.agent: q.entrant for q in questions if _is_open(q)}.values())
        for entrant in asked:
            entrant.driver.check()
        with folder.claimed():
            spending = spending_for_questions(folder, asked, self._entrants, max_cost, display.say)
            left: list[Job] = [question for question in questions if _is_open(question)]
            display.say(f"{len(left)} of {len(questions)} questions to put")
            runner = Runner(folder, left, jobs, spending, None, display)
            spending = runner.run()
        raise_any_setup_error(runner.failures)
        if count := sum(map(_is_open, left)):
            raise UnfinishedError(folder.asks, count, runner.failures, spending, unit=display.unit)

    def answers(self) -> dict[str, list[Row]]:
        """Return rows for the new `answers` and the run's `originals`, with the points each gained.

        Both are estimated on the same rollouts, so that they can be compared.
        """
        answers, originals = [], []
        for moment, questions in self._each():
            own = _row(moment, moment.card, moment.decision, [])
            originals.append(own | {"cost_usd": _cost(moment.card, moment.charges)})
            for question in questions:
                lines = read_journal(question.path).lines
                charges = [line for line in lines if isinstance(line, Charge)]
                for line in (line for line in lines if isinstance(line, Decision)):
                    row = _row(moment, question.entrant.card, line, charges)
                    answers.append(row | {"sample": question.planned.repeat})
        return {"answers": answers, "originals": originals}


def _row(moment: Moment, card: AgentCard, line: Decision, charges: Sequence[Charge]) -> Row:
    calls = [charge for charge in charges if isinstance(charge, Call)]
    action = moment.game.episode.edition.action.stored(line.action)
    value = moment.own_value() if action == moment.action else moment.value_of(action)
    return {
        "address": moment.address,
        "agent": card.label,
        **line.model_dump(mode="json", include={"kind", "action", "outcome", "result"}),
        **value_fields(value, moment.priced),
        "futures": moment.futures,
        "priced": moment.priced,
        "reply": calls[-1].said if calls else None,
        "cut_off": sum(call.cut_off for call in calls),
        "cost_usd": _cost(card, charges),
    }


def _cost(card: AgentCard, charges: Sequence[Charge]) -> float | None:
    """Return a decision's cost in dollars, or None if its agent may have made unrecorded calls."""
    is_metered = charges or card.kind in ("scripted", "class")
    return total_cost(map(card.cost_of, charges)) if is_metered else None


def _is_open(question: Job) -> bool:
    return not read_journal(question.path).finished
