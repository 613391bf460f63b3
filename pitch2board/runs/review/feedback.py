"""What an agent is told after a practice episode: the values of its decisions, and its account."""

import copy
import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from threading import Lock

from pitch2board.analysis.wording import kind_text, number, stored_result
from pitch2board.game.agent import Feedback, ValuedDecision
from pitch2board.game.editions import edition_of
from pitch2board.game.text.replies import UnreadableError, read_answer
from pitch2board.inputs import InputError
from pitch2board.journal.episodes import Journal
from pitch2board.journal.lines import Season
from pitch2board.journal.manifest import PlannedEpisode
from pitch2board.journal.values import Values, write_values
from pitch2board.output import LEAST_SHOWN
from pitch2board.runs.review.explanation import values_of
from pitch2board.runs.review.moments import Moment, moments_of
from pitch2board.runs.review.stored import StoredRun
from pitch2board.vocabulary import FUTURES, REFERENCE_POLICY, Cause

_WORST, _BEST = 8, 3  # decisions that the text lists


class StoredTutor:
    """Values a practice episode from its journal, once its last decision has been written."""

    def __init__(self, run: Path, episode: PlannedEpisode, salt: str) -> None:
        assert episode.practising, "a scored world's values never reach an agent"
        self._run, self._episode, self._salt = run, episode, salt
        self._moments: dict[int, Moment] = {}
        self._lock = Lock()  # a class may ask from several threads

    @cached_property
    def _stored(self) -> StoredRun:
        return StoredRun.open(self._run, self._salt)

    def feedback(self) -> Feedback:
        with self._lock:
            return copy.deepcopy(self._feedback)

    def value_of(self, step: int, answer: object) -> float:
        try:
            action = read_answer(answer, edition_of(self._stored.rules).action)
        except UnreadableError:
            action = None
        if not isinstance(step, int) or step < 0:
            raise InputError(f"a step is a whole number from 0, not {step!r:.40}")
        with self._lock:
            if step not in self._moments:
                self._moments[step] = next(moments_of(self._stored, self._episode, [step]))
            return self._moments[step].value_of(action).value

    @cached_property
    def _feedback(self) -> Feedback:
        episode, model = self._episode, edition_of(self._stored.rules).action
        (own, values), (beside, theirs) = map(self._valued, (episode, episode.reference_beside()))
        write_values(self._stored.folder.journal_of(episode), values)  # for the viewer
        ends = [[x for x in each.lines if isinstance(x, Season)] for each in (own, beside)]
        seasons = list(zip(*ends, strict=True))
        gap = math.fsum(a.expected_score - b.expected_score for a, b in seasons) / len(seasons)
        mine, others = _by_cause(values), _by_cause(theirs)
        causes = {x.value: (mine[x] - others[x]) / len(seasons) for x in Cause}
        causes = {cause: points for cause, points in causes.items() if points}
        decisions = tuple(
            ValuedDecision(
                line.step,
                line.date,
                line.kind.value,
                model.stored(line.action),
                value.value,
                {cause.value: points for cause, points in value.causes.items()},
                value.told or stored_result(line.result),
            )
            for line, value in zip(own.decisions, values.decisions, strict=True)
        )
        feedback = Feedback("\n".join(_lines(seasons, gap, causes, decisions)))
        feedback.gap, feedback.causes, feedback.decisions = gap, causes, decisions
        return feedback

    def _valued(self, episode: PlannedEpisode) -> tuple[Journal, Values]:
        stored, journal = self._stored, self._stored.journal(episode)
        if journal.damage:
            raise InputError(journal.damage)
        salt = episode.salt_from(stored.salt)
        return journal, values_of(episode.spec, stored.rules, salt, journal, FUTURES)


def _by_cause(values: Values) -> "Counter[Cause]":
    totals: Counter[Cause] = Counter({Cause.UNSPENT: math.fsum(values.unspent)})
    for value in values.decisions:
        totals.update(value.causes)
        totals.update(value.besides)
    return totals


def _lines(
    seasons: list[tuple[Season, Season]],
    gap: float,
    causes: dict[str, float],
    decisions: tuple[ValuedDecision, ...],
) -> Iterator[str]:
    for pair in seasons:
        own, theirs = (
            f"{x.points} points, position {x.position} in division {x.division}" for x in pair
        )
        yield f"Season {pair[0].season}: {own}. The script {REFERENCE_POLICY} got {theirs}."
    yield (
        f"With match luck removed, your gap to {REFERENCE_POLICY} on the same world is "
        f"{number(gap, '+z.1f')} points a season."
    )
    parts = sorted(causes.items(), key=lambda part: part[1])
    parts.append(("chance", gap - math.fsum(causes.values())))
    account = ", ".join(f"{kind_text(cause)} {number(x, '+z.1f')}" for cause, x in parts)
    yield f"By cause, as your points minus {REFERENCE_POLICY}'s: {account}."
    by_value = sorted(decisions, key=lambda decision: decision.value)
    worst = [x for x in by_value[:_WORST] if x.value <= -LEAST_SHOWN]
    best = [x for x in by_value[::-1][:_BEST] if x.value >= LEAST_SHOWN]
    yield (
        "\nA decision's value is the points that it gained until the episode's end, over a "
        f"caretaker who picks teams and renews contracts as {REFERENCE_POLICY} does, and never "
        "trades."
    )
    if any(x.causes.get("drills") for x in decisions):
        yield "A drill's part of a value is against the best plan of drills, so it is at most zero."
    for title, listed in (("Your costliest decisions", worst), ("Your best decisions", best)):
        yield f"\n{title}:" + ("" if listed else " none.")
        for x in listed:
            yield f"- {x.value:+.2f} at step {x.step} ({kind_text(x.kind)}, {x.date}): {x.told}"
