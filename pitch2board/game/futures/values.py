"""Estimates the league points that a decision gained: rollouts after it, minus after a baseline.

The baseline policy, which also plays the rollouts, picks teams and renews but never trades.
A drill is valued exactly instead, against the best plan for the season's listed worths.
"""

import copy
import math
import statistics
import threading
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.game.agent import greedy_command
from pitch2board.game.campaign.foresight import verdict_on
from pitch2board.game.editions import consequence_of
from pitch2board.game.futures import rollout
from pitch2board.game.futures.money import prices_of
from pitch2board.game.futures.rollout import Gain, SeasonEnd, ShortRollout, caretaker
from pitch2board.game.simulation import Simulation
from pitch2board.inputs import whole_number_of
from pitch2board.journal.values import DEALS, Value
from pitch2board.sim.engine.state import Plan
from pitch2board.sim.jit.records import Table, allocate, as_array, as_bytes, unpack
from pitch2board.sim.seat.matches import point_weight
from pitch2board.sim.seat.state import IN_MATCH, MARKET, OFFER, Command, Effect, sets_plan
from pitch2board.sim.spec import key_of
from pitch2board.vocabulary import FUTURES, MAX_FUTURES, Cause

PENALTY = 0.1  # points; about what a good plan gains on one matchday

_ROUNDS_A_FORECAST = 10  # rounds between estimates of what a point is worth to later seasons
_WHOLE_PLAN = [Cause.TACTICS, Cause.LINEUPS]
_CLOSE = 0.2  # as a share of a rollout's score


class _Stage(NamedTuple):
    cause: Cause
    before: Table[Command]
    after: Table[Command]
    lasts: bool
    """True if the change's effects last beyond the next few matches."""


def _stages_of(simulation: Simulation, commands: Table[Command]) -> list[_Stage]:
    """Split the difference between the agent's action and the baseline policy's into steps.

    Each step changes one thing, such as tactics or line-up, so that it can be valued separately.
    Scouting, haggling and plans made between matches give no step, since rollouts ignore them.
    """
    nothing, own = allocate(Command), caretaker(simulation)
    if _name(commands) == _name(own):
        return []
    verdict = simulation.having_taken(commands).verdict
    if simulation.decision == IN_MATCH:
        changes = verdict.effect in (Effect.SUBSTITUTED, Effect.TACTICS_SET)
        return [_Stage(Cause.IN_MATCH, nothing, commands, False)] if changes else []
    change = consequence_of(verdict)
    if change and change.cause is Cause.CONTRACTS and not _matters(simulation, commands):
        change = None
    cause = change.cause if change else None
    deal = [_Stage(change.cause, nothing, commands, change.lasts)] if change else []
    if simulation.on_matchday:
        return _plan_stages(simulation, own, nothing if cause else commands) + deal
    if not (own[0].verb and _matters(simulation, own)):
        return deal
    if cause is not Cause.CONTRACTS:
        return [_Stage(Cause.CONTRACTS, own, nothing, True), *deal]
    alike = _renewal(simulation, own) == _renewal(simulation, commands)
    return [] if alike else [_Stage(Cause.CONTRACTS, own, commands, True)]


def _renewal(simulation: Simulation, commands: Table[Command]) -> tuple[int, int]:
    """Return a renewed player's id number, and how many added seasons fall within the episode."""
    game = simulation.game
    return commands[0].player, min(commands[0].amount, game.seat.seasons - game.world.season - 1)


def _matters(simulation: Simulation, renewal: Table[Command]) -> bool:
    return _renewal(simulation, renewal)[1] > 0


def _plan_stages(
    simulation: Simulation, own: Table[Command], commands: Table[Command]
) -> list[_Stage]:
    """Split the change from the baseline's match plan (`own`) to the agent's into two steps.

    The first adopts the agent's play style and formation, with players picked by the baseline. The
    second adopts the agent's players. A step that changes nothing is left out.
    """
    plan, third = _kick_off(simulation, commands)
    views = simulation.view()
    as_array(views)["first_formation"] = plan.formation
    between = greedy_command(views)
    between[0].style = plan.style
    first, second = (_kick_off(simulation, each)[1] for each in (own, between))
    tactics = [_Stage(Cause.TACTICS, own, between, False)] if first != second else []
    if second == third:
        return tactics
    return [*tactics, _Stage(Cause.LINEUPS, between if tactics else own, commands, False)]


def _kick_off(simulation: Simulation, commands: Table[Command]) -> tuple[Plan, bytes]:
    """Apply a matchday action to a copy; return the saved team plan and kick-off state's bytes."""
    if simulation.game.world.switches.drills:  # which are no part of the team or its tactics
        (simulation := copy.deepcopy(simulation)).game.world.switches.drills = False
    seat = as_array(simulation.having_taken(commands).games)["seat"]
    return unpack(seat["plan"]), seat["match"].tobytes()


def _drill_loss(simulation: Simulation, commands: Table[Command]) -> tuple[float, bool]:
    """Return the score that an action's drill loses against the best, and if it earns a bonus."""
    if (verdict := verdict_on(simulation, commands)) is None:
        return 0.0, False
    weight = point_weight(simulation.game.world, simulation.game.seat)
    return float(weight * verdict.loss), verdict.worth > 0


def _guarded(
    commands: Table[Command] | None, simulation: Simulation, penalty: float, priced: bool
) -> tuple[Table[Command], float]:
    """Return the action to evaluate in place of the agent's, and a penalty in league points.

    An unreadable (None) or illegal action becomes "do nothing", and incurs `penalty`. If fees are
    not counted (`priced` is false), a transfer made at a match or contract decision also becomes
    "do nothing", without penalty. It would otherwise look free.
    """
    if commands is None or (verdict := simulation.having_taken(commands).verdict).refusal:
        return to_command(CONTINUE), penalty
    if priced or simulation.decision in (MARKET, OFFER):
        return commands, 0.0
    change = consequence_of(verdict)
    return to_command(CONTINUE) if change and change.cause in DEALS else commands, 0.0


class Family(StrEnum):
    """Names an independent set of random seeds for rollouts.

    A decision picked as best or worst on one set can be re-evaluated without bias on another.
    """

    EXPLAINING = "explaining"
    FRESH = "fresh"
    TRAINING = "training"
    REAL = "real"
    """One full rollout with the draws of real play. An episode's values then add up exactly."""


def checked_futures(given: object) -> int:
    return whole_number_of("futures", given, 1, MAX_FUTURES)


class Valuer:
    """Estimates the league points that each decision gained over the baseline policy's choice.

    An estimate is a mean over `futures` rollouts. With `priced`, it also counts money spent or
    raised. Call `see` at every decision in order, so that nearby ones can share a costly forecast.
    After `see`, a shallow copy can value that decision on another thread.
    """

    def __init__(
        self, futures: int = FUTURES, family: Family = Family.EXPLAINING, priced: bool = False
    ) -> None:
        self.priced = priced
        self.futures = 1 if family is Family.REAL else checked_futures(futures)
        self._family = family
        self._period: tuple[int, int] | None = None
        self._forecast: _Forecast

    def see(self, simulation: Simulation) -> None:
        world = as_array(simulation.games)["world"]
        rounds = int(world["rounds_played"][0])
        # Summer deals change the outlook, so the pre-season gets a separate forecast.
        begun = rounds > 0 or simulation.on_matchday
        period = (int(world["season"][0]), rounds // _ROUNDS_A_FORECAST if begun else -1)
        if period != self._period:
            self._period, self._forecast = period, _Forecast(simulation, self._family, self.futures)

    def totals(self, simulation: Simulation, choices: Iterable[Table[Command]]) -> list[float]:
        """Return the league points that each candidate action gains over the baseline policy's.

        The candidates share rollouts and get no breakdown by cause, so this is faster than `value`.
        """
        self.see(simulation)
        futures, found = _Futures(simulation, self._family, self._forecast.gain), []
        keys = _keys(simulation, self._family, "value", self.futures)
        for commands in choices:
            stages = _stages_of(simulation, commands)
            total = math.fsum(futures.total(key, stages) for key in keys) / self.futures
            prices = prices_of(simulation, commands) if self.priced else {}
            found.append(total - _drill_loss(simulation, commands)[0] + math.fsum(prices.values()))
        return found

    def value(self, simulation: Simulation, commands: Table[Command]) -> Value:
        self.see(simulation)
        futures = _Futures(simulation, self._family, self._forecast.gain)
        stages, causes = _stages_of(simulation, commands), dict.fromkeys(Cause, 0.0)
        game, totals = simulation.game, []
        by_season = np.zeros(game.seat.seasons - game.world.season)
        loss, has_bonus = _drill_loss(simulation, commands)
        causes[Cause.DRILLS], besides = -loss, {Cause.DRILLS: loss, Cause.DIVISION: 0.0}
        count = self.futures if stages or has_bonus else 0
        for key in _keys(simulation, self._family, "value", count):
            gains = [futures.gain(key, stage) for stage in stages]
            for stage, gain in zip(stages, gains, strict=True):
                causes[stage.cause] += gain.direct / self.futures
                causes[Cause.DIVISION] += gain.by_division / self.futures
            totals.append(math.fsum(gain.direct + gain.by_division for gain in gains))
            if has_bonus:
                gains.append(bonus := futures.bonus(key, commands))
                besides[Cause.DRILLS] += bonus.direct / self.futures
                besides[Cause.DIVISION] += bonus.by_division / self.futures
            by_season += sum(gain.by_season for gain in gains) / self.futures
        error = statistics.stdev(totals) / math.sqrt(len(totals)) if len(totals) > 1 else None
        is_split = game.seat.seasons > 1 and self._family is not Family.REAL
        value = Value(
            step=simulation.steps,
            value=math.fsum(totals) / self.futures - loss,
            error=error if stages else 0.0,
            causes={cause: points for cause, points in causes.items() if points},
            besides={cause: points for cause, points in besides.items() if points},
            by_season=by_season.tolist() if is_split else None,
        )
        return value.with_prices(prices_of(simulation, commands)) if self.priced else value


def _keys(simulation: Simulation, family: Family, purpose: str, count: int) -> list[int]:
    world = int(as_array(simulation.games)["world"]["key"][0])
    first = key_of(family, purpose, world, simulation.steps)
    return [key_of(first, number) or 1 for number in range(count)]


class _Forecast:
    """All that one more point gains, with later promotion or relegation. It is played on demand."""

    def __init__(self, simulation: Simulation, family: Family, futures: int) -> None:
        self._simulation = copy.deepcopy(simulation)
        self._keys = _keys(simulation, family, "forecast", futures)
        self._lock = threading.Lock()
        self._gain: Gain | None = None

    def gain(self) -> Gain:
        with self._lock:
            self._gain = self._gain or self._played()
        return self._gain

    def _played(self) -> Gain:
        simulation, futures = self._simulation, len(self._keys)
        game, carry = simulation.game, 0.0
        later = np.zeros(game.seat.seasons - game.world.season - 1)
        for key in self._keys if len(later) else ():
            in_all, each = rollout.carried_by_a_point(simulation, key, caretaker(simulation))
            carry, later = carry + in_all / futures, later + each / futures
        return Gain(1.0, carry, np.append(1.0, later))


def advantages(
    simulation: Simulation,
    choices: Iterable[Table[Command] | None],
    futures: int,
    penalty: float,
    priced: bool,
) -> list[float]:
    """Return each action's training reward: its value, less `penalty` if unreadable or illegal."""
    counted = [_guarded(commands, simulation, penalty, priced) for commands in choices]
    values = Valuer(futures, Family.TRAINING, priced).totals(simulation, [x for x, _ in counted])
    return [value - lost for value, (_, lost) in zip(values, counted, strict=True)]


class _Futures:
    """Runs and caches the rollouts that compare alternative actions at one decision."""

    def __init__(self, simulation: Simulation, family: Family, carried: Callable[[], Gain]) -> None:
        self._simulation, self._real, self._carried = simulation, family is Family.REAL, carried
        self._scores: dict[tuple[int, bytes, bool], float] = {}
        self._bases: dict[tuple[int, bytes], list[SeasonEnd]] = {}
        self._gains: dict[tuple[int, bytes, bytes], Gain] = {}

    def gain(self, key: int, stage: _Stage) -> Gain:
        if self._real or not stage.lasts:
            return self._with_carry(self._score(key, stage.after) - self._score(key, stage.before))
        first, both = (key, _name(stage.before)), (key, _name(stage.before), _name(stage.after))
        if first not in self._bases:
            self._bases[first] = rollout.long_seasons(self._simulation, key, stage.before)
        if both not in self._gains:
            other = rollout.long_seasons(self._simulation, key, stage.after, self._bases[first])
            self._gains[both] = rollout.long_gain(self._bases[first], other)
        return self._gains[both]

    def bonus(self, key: int, commands: Table[Command]) -> Gain:
        """Return what the bonus that today's drill earns really gains."""
        plan = commands if sets_plan(commands[0].verb) else allocate(Command)
        return self._with_carry(self._score(key, plan, drilled=True) - self._score(key, plan))

    def _with_carry(self, direct: float) -> Gain:
        point = Gain(1.0, 0.0, np.ones(1)) if self._real else self._carried()
        return Gain(direct, direct * point.by_division, direct * point.by_season)

    def total(self, key: int, stages: Sequence[_Stage]) -> float:
        if [stage.cause for stage in stages] == _WHOLE_PLAN and not self._carried().by_division:
            first, last = self._score(key, stages[0].before), self._score(key, stages[1].after)
            # Floats within a factor of two subtract exactly, so the score between the two stages
            # would cancel to the last bit, and need not be played.
            if abs(last - first) < _CLOSE * first:
                return last - first
        gains = (self.gain(key, stage) for stage in stages)
        return math.fsum(gain.direct + gain.by_division for gain in gains)

    def _score(self, key: int, commands: Table[Command], drilled: bool = False) -> float:
        if (known := (key, _name(commands), drilled)) not in self._scores:
            if self._real:
                self._scores[known] = rollout.real_score(self._simulation, commands, drilled)
            else:
                replays = rollout.TODAYS_REPLAYS
                self._scores[known] = self._short.score_after(commands, key, replays, drilled)
        return self._scores[known]

    @cached_property
    def _short(self) -> ShortRollout:
        return ShortRollout(self._simulation, rollout.SHORT_ROUNDS)


def _name(commands: Table[Command]) -> bytes:
    return as_bytes(commands).tobytes()
