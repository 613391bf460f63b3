"""A decision's value: the mean score after the agent's choice, minus that after the caretaker's."""

import copy
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import FUTURES, MAX_FUTURES, Cause
from pitch2board.futures.comparison import (
    SHORT_ROUNDS,
    TODAYS_REPLAYS,
    Gain,
    Season,
    carried_by_a_point,
    long_gain,
    long_seasons,
    real_score,
)
from pitch2board.futures.prices import prices_of
from pitch2board.futures.rollout import ShortRollout, caretaker
from pitch2board.futures.stages import Stage, stages_of
from pitch2board.game.core.seat import Command
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, as_array, as_bytes
from pitch2board.journal.values import Value
from pitch2board.settings.spec import key_of

_ROUNDS_A_FORECAST = 10  # rounds between estimates of what a point is worth to later seasons
_WHOLE_PLAN = [Cause.TACTICS, Cause.LINEUPS]
_CLOSE = 0.2  # as a share of a rollout's score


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
    point is worth to later seasons. With `priced`, a value includes the money spent or raised.
    """

    def __init__(
        self, futures: int = FUTURES, family: Family = Family.EXPLAINING, priced: bool = False
    ) -> None:
        self.priced = priced
        self.futures = 1 if family is Family.REAL else checked_futures(futures)
        self._family = family
        self._period: tuple[int, int] | None = None
        self._forecast_from: Simulation | None = None
        self._carry: float | None = None

    def see(self, simulation: Simulation) -> None:
        world = as_array(simulation.games)["world"]
        rounds = int(world["rounds_played"][0])
        # Summer deals change the outlook, so the pre-season gets a separate forecast.
        begun = rounds > 0 or simulation.on_matchday
        period = (int(world["season"][0]), rounds // _ROUNDS_A_FORECAST if begun else -1)
        if period != self._period:
            self._period, self._carry = period, None
            self._forecast_from = copy.deepcopy(simulation)

    def totals(self, simulation: Simulation, choices: Iterable[Table[Command]]) -> list[float]:
        """Return the value, in points, of each alternative command at one decision.

        This is quicker than `value`: no rollout is played twice, or only to split a value by cause.
        """
        self.see(simulation)
        futures, found = _Futures(simulation, self._family, self._carried), []
        keys = self._keys(simulation, "value")
        for commands in choices:
            stages = stages_of(simulation, commands)
            total = math.fsum(futures.total(key, stages) for key in keys) / self.futures
            prices = prices_of(simulation, commands) if self.priced else {}
            found.append(total + math.fsum(prices.values()))
        return found

    def value(self, simulation: Simulation, commands: Table[Command]) -> Value:
        self.see(simulation)
        futures = _Futures(simulation, self._family, self._carried)
        stages, causes = stages_of(simulation, commands), dict.fromkeys(Cause, 0.0)
        totals = []
        for key in self._keys(simulation, "value") if stages else ():
            gains = [futures.gain(key, stage) for stage in stages]
            for stage, gain in zip(stages, gains, strict=True):
                causes[stage.cause] += gain.direct / self.futures
                causes[Cause.DIVISION] += gain.by_division / self.futures
            totals.append(math.fsum(gain.direct + gain.by_division for gain in gains))
        error = statistics.stdev(totals) / math.sqrt(len(totals)) if len(totals) > 1 else None
        value = Value(
            step=simulation.steps,
            value=math.fsum(totals) / self.futures,
            error=error if stages else 0.0,
            causes={cause: points for cause, points in causes.items() if points},
        )
        return value.with_prices(prices_of(simulation, commands)) if self.priced else value

    def _keys(self, simulation: Simulation, purpose: str) -> list[int]:
        first = key_of(
            self._family,
            purpose,
            int(as_array(simulation.games)["world"]["key"][0]),
            simulation.steps,
        )
        return [key_of(first, number) or 1 for number in range(self.futures)]

    def _carried(self) -> float:
        """Return the score that one more point of score in this season adds to later seasons."""
        if self._carry is None and (simulation := self._forecast_from):
            game, self._carry = simulation.game, 0.0
            for key in (
                self._keys(simulation, "forecast")
                if game.world.season + 1 < game.seat.seasons
                else ()
            ):
                carried = carried_by_a_point(simulation, key, caretaker(simulation))
                self._carry += carried / self.futures
        return self._carry or 0.0


class _Futures:
    """Measures stages at one decision, and plays no rollout twice."""

    def __init__(
        self, simulation: Simulation, family: Family, carried: Callable[[], float]
    ) -> None:
        self._simulation, self._real, self._carried = simulation, family is Family.REAL, carried
        self._scores: dict[tuple[int, bytes], float] = {}
        self._bases: dict[tuple[int, bytes], list[Season]] = {}
        self._gains: dict[tuple[int, bytes, bytes], Gain] = {}

    def gain(self, key: int, stage: Stage) -> Gain:
        if self._real or not stage.lasts:
            direct = self._score(key, stage.after) - self._score(key, stage.before)
            return Gain(direct, 0.0 if self._real else direct * self._carried())
        first, both = (key, _name(stage.before)), (key, _name(stage.before), _name(stage.after))
        if first not in self._bases:
            self._bases[first] = long_seasons(self._simulation, key, stage.before)
        if both not in self._gains:
            other = long_seasons(self._simulation, key, stage.after, self._bases[first])
            self._gains[both] = long_gain(self._bases[first], other)
        return self._gains[both]

    def total(self, key: int, stages: Sequence[Stage]) -> float:
        """Return the sum of the stages' gains."""
        if [stage.cause for stage in stages] == _WHOLE_PLAN and not self._carried():
            first, last = self._score(key, stages[0].before), self._score(key, stages[1].after)
            # Floats within a factor of two subtract exactly, so the score between the two stages
            # would cancel to the last bit, and need not be played.
            if abs(last - first) < _CLOSE * first:
                return last - first
        return math.fsum(sum(self.gain(key, stage)) for stage in stages)

    def _score(self, key: int, commands: Table[Command]) -> float:
        if (known := (key, _name(commands))) not in self._scores:
            if self._real:
                self._scores[known] = real_score(self._simulation, commands)
            else:
                self._scores[known] = self._short.score_after(commands, key, TODAYS_REPLAYS)
        return self._scores[known]

    @cached_property
    def _short(self) -> ShortRollout:
        return ShortRollout(self._simulation, SHORT_ROUNDS)


def _name(commands: Table[Command]) -> bytes:
    return as_bytes(commands).tobytes()
