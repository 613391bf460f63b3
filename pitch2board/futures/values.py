"""A decision's value: the mean score after the agent's choice, minus that after the caretaker's."""

import copy
import math
import statistics
from collections.abc import Callable, Iterable
from enum import StrEnum

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import FUTURES, MAX_FUTURES, Cause
from pitch2board.futures.comparison import Gain, long_gain, long_seasons, real_score, short_score
from pitch2board.futures.rollout import caretaker
from pitch2board.futures.stages import Stage, stages_of
from pitch2board.game.core.seat import Command
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, as_bytes
from pitch2board.journal.values import Value
from pitch2board.settings.spec import key_of

_ROUNDS_A_FORECAST = 10  # rounds between estimates of what a point is worth to later seasons
Measure = Callable[[Stage], Gain]


class Family(StrEnum):
    """Sets of futures with independent random draws.

    A decision that was selected on one set can be valued without bias on another.
    """

    EXPLAINING = "explaining"
    FRESH = "fresh"
    TRAINING = "training"
    REAL = "real"
    """The draws of real play, to the horizon with no short cuts. Values then add up exactly."""


def checked_futures(given: object) -> int:
    if not (isinstance(given, int) and not isinstance(given, bool) and 1 <= given <= MAX_FUTURES):
        raise InputError(
            f"futures must be a whole number from 1 to {MAX_FUTURES}, not {given!r:.40}"
        )
    return given


class Valuer:
    """Computes the values of one episode's decisions.

    Pass each decision to `see` in order, so that nearby decisions share one forecast of what a
    point is worth to later seasons.
    """

    def __init__(self, futures: int = FUTURES, family: Family = Family.EXPLAINING) -> None:
        self._count = 1 if family is Family.REAL else checked_futures(futures)
        self._family = family
        self._period: tuple[int, int] | None = None
        self._forecast_from: Simulation | None = None
        self._carry: float | None = None

    def see(self, simulation: Simulation) -> None:
        world = simulation.game.world
        # Summer deals change the outlook, so the pre-season gets a separate forecast.
        begun = world.rounds_played > 0 or simulation.on_matchday
        period = (
            int(world.season),
            int(world.rounds_played) // _ROUNDS_A_FORECAST if begun else -1,
        )
        if period != self._period:
            self._period, self._carry = period, None
            self._forecast_from = copy.deepcopy(simulation)

    def value(self, simulation: Simulation, commands: Table[Command]) -> Value:
        return self.values(simulation, [commands])[0]

    def values(self, simulation: Simulation, choices: Iterable[Table[Command]]) -> list[Value]:
        """Return the value of each alternative command at one decision.

        Short rollouts that the alternatives share are played only once.
        """
        self.see(simulation)
        measures = [self._measurer(simulation, key) for key in self._keys(simulation, "value")]
        return [self._value(simulation, commands, measures) for commands in choices]

    def _value(
        self, simulation: Simulation, commands: Table[Command], measures: list[Measure]
    ) -> Value:
        stages, causes = stages_of(simulation, commands), dict.fromkeys(Cause, 0.0)
        totals = []
        for measure in measures if stages else ():
            gains = [measure(stage) for stage in stages]
            for stage, gain in zip(stages, gains, strict=True):
                causes[stage.cause] += gain.direct / self._count
                causes[Cause.DIVISION] += gain.by_division / self._count
            totals.append(math.fsum(gain.direct + gain.by_division for gain in gains))
        error = statistics.stdev(totals) / math.sqrt(len(totals)) if len(totals) > 1 else None
        return Value(
            step=simulation.steps,
            value=math.fsum(totals) / self._count,
            error=error if stages else 0.0,
            causes={cause: points for cause, points in causes.items() if points},
        )

    def _keys(self, simulation: Simulation, purpose: str) -> list[int]:
        first = key_of(self._family, purpose, int(simulation.game.world.key), simulation.steps)
        return [key_of(first, number) or 1 for number in range(self._count)]

    def _measurer(self, simulation: Simulation, key: int) -> Measure:
        scores: dict[bytes, float] = {}

        def score(commands: Table[Command]) -> float:
            if (known := as_bytes(commands).tobytes()) not in scores:
                real = self._family is Family.REAL
                scores[known] = (
                    real_score(simulation, commands)
                    if real
                    else short_score(simulation, key, commands)
                )
            return scores[known]

        def measure(stage: Stage) -> Gain:
            if self._family is Family.REAL:
                return Gain(score(stage.after) - score(stage.before))
            if stage.lasts:
                base = long_seasons(simulation, key, stage.before)
                return long_gain(base, long_seasons(simulation, key, stage.after, base))
            direct = score(stage.after) - score(stage.before)
            return Gain(direct, direct * self._carried())

        return measure

    def _carried(self) -> float:
        """Return the score that one more point of score in this season adds to later seasons."""
        if self._carry is None and (simulation := self._forecast_from):
            game, self._carry = simulation.game, 0.0
            for key in (
                self._keys(simulation, "forecast")
                if game.world.season + 1 < game.seat.seasons
                else ()
            ):
                season = long_seasons(simulation, key, caretaker(simulation))[0]
                slope = (season.worth_of(1.0) - season.worth_of(-1.0)) / 2
                self._carry += slope / season.weight / self._count if season.weight else 0.0
        return self._carry or 0.0
