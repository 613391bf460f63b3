"""Rollouts: copies of a game that a baseline policy plays on, with new random draws.

The baseline policy (the "caretaker") picks teams and renews contracts as the scripted policy
`greedy` does, and never buys or sells. An integer `key` seeds a rollout's random draws.
No drills run in a rollout: the caretaker follows no plan, so would waste every investment in one.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pitch2board.game.agent import greedy_command
from pitch2board.game.simulation import Simulation
from pitch2board.sim.engine.calendar import fixture_of, window_number
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.engine.rng import mix
from pitch2board.sim.engine.state import Scope, Selection
from pitch2board.sim.jit.records import Table, allocate, as_array, as_bytes
from pitch2board.sim.scripts.greedy import greedy, plan_as_caretaker
from pitch2board.sim.scripts.oracle import LEADS, forecast_score
from pitch2board.sim.seat import flow, luck
from pitch2board.sim.seat.matches import point_weight
from pitch2board.sim.seat.projection import project_seat
from pitch2board.sim.seat.state import CONTRACT, IN_MATCH, MARKET, MATCHDAY, Command, Game
from pitch2board.sim.seat.view import View
from pitch2board.vocabulary import DIVISION_SIZE

_REAL_PLAY = 0  # the key that keeps the random draws of real play

SHORT_ROUNDS = 6  # tiredness fades in a fortnight, and rivals remember a club's last five styles
TODAYS_REPLAYS = 32
# Promotion and relegation are smoothed over this many league points on either side of the cut-off.
# A sharp cut-off would give the same mean, but would need many times as many rollouts.
_NEAR_THE_LINE = 7.0


def caretaker(simulation: Simulation) -> Table[Command]:
    """Return the baseline policy's action: pick a team, renew a contract, or do nothing."""
    if simulation.decision in (MATCHDAY, CONTRACT):
        return greedy_command(simulation.view())
    return allocate(Command)


class Rollout:
    """A copy of a game that a baseline policy plays on, with random draws seeded by `key`.

    `score` sums the agent's expected league points in it, with second-division ones weighted down.
    """

    def __init__(self, simulation: Simulation, key: int) -> None:
        self._views, self._commands = allocate(View), allocate(Command)
        self._scratch = allocate(Selection)
        self._leads: Any = np.zeros(LEADS)
        self._hold(copy.deepcopy(simulation))
        self._window = window_number(simulation.game.world)
        self._begin(key)

    def _begin(self, key: int) -> None:
        self.score, seat, future = 0.0, self._seat, self._future
        seat["looked_after"], self._drills[0] = True, False
        if key != _REAL_PLAY:
            future["key"], future["season"] = key, self._world["season"]
            future["window"] = self._window
            if self._decision[0] == IN_MATCH:
                seat["match"]["key"] = mix(seat["match"]["key"][0], key)

    def _hold(self, simulation: Simulation) -> None:
        self.simulation, self._games = simulation, simulation.games
        state = as_array(simulation.games)
        self._world, self._seat = state["world"], state["seat"]
        self._decision, self._rounds = self._seat["decision"], self._world["rounds_played"]
        self._future, self._drills = self._world["future"], self._world["switches"]["drills"]

    def branch(self) -> Self:
        twin = copy.copy(self)
        twin._hold(copy.deepcopy(self.simulation))
        return twin

    def narrow_to(self, scope: Scope) -> None:
        self._future["scope"] = scope

    def take(self, commands: Table[Command], replays: int = 0, drilled: bool = False) -> None:
        """Play an action, add its expected league points to `score`, and go to the next decision.

        A match's points are averaged over `replays` simulations, or calculated if that is 0.
        If `drilled`, today's drill runs after all, and gives any bonus that it earns.
        """
        self._drills[0] = drilled
        if replays:
            self.score += luck.decide_and_score(self._games, commands, replays)
        else:
            luck.decide_unscored(self._games, self._seat, commands)
            if self._decision[0] == MATCHDAY:
                self.score += forecast_score(self._games, self._leads)
        self._drills[0] = False
        flow.advance_seats(self._games, self._seat)

    def play_to_round(self, rounds: int) -> None:
        last = min(rounds, ROUNDS)
        while self._rounds[0] < last:
            self._take_care()

    def play_to_june(self) -> None:
        """Play to the season's last day, when tables are final but no club has changed division."""
        while self._decision[0] != MARKET:
            self._take_care()

    def play_to_the_end(self) -> None:
        while not self.simulation.done:
            self._take_care()

    def start_next_season(self) -> None:
        self.score = 0.0
        self._take_care()

    def _take_care(self) -> None:
        if self._decision[0] == MATCHDAY:
            plan_as_caretaker(self._games, self._views, self._commands, self._scratch)
        else:
            project_seat(self._games, self._seat, self._views)
            greedy(self._views, self._commands, self._scratch)
        self.take(self._commands)

    @property
    def seasons_after(self) -> int:
        return int(self._seat["seasons"][0] - self._world["season"][0] - 1)

    @property
    def point_weight(self) -> float:
        return float(point_weight(self.simulation.game.world, self.simulation.game.seat))

    @property
    def tables(self) -> NDArray[Any]:
        """Each division's league table, as club indices from first to last. It is writable."""
        tables: NDArray[Any] = self._world["divisions"]["table"][0]
        return tables

    def standing(self) -> tuple[int, bool]:
        """Return the club's margin in league points, and whether it is set for the top division.

        The margin is the club's points minus those of the nearest club on the other side of the
        promotion or relegation cut-off.
        """
        table, own, rival = self._across_the_line()
        points = self._world["clubs"]["record"]["points"][0]
        return int(points[table[own]] - points[table[rival]]), own < rival

    def cross_the_line(self) -> None:
        """Reverse the club's promotion or relegation, by swapping two places in the table."""
        table, own, rival = self._across_the_line()
        table[own], table[rival] = table[rival], table[own]

    def _across_the_line(self) -> tuple[NDArray[Any], int, int]:
        world = self.simulation.game.world
        division, moving = world.clubs[world.managed].division, world.rules.league.promoted
        table = self.tables[division]
        own = table.tolist().index(world.managed)
        line = int(moving if division % 2 else DIVISION_SIZE - moving)
        return table, own, line if own < line else line - 1


class ShortRollout(Rollout):
    """A reusable rollout of only the next few matches of the agent's club.

    Copying the whole world would take longer than playing the matches. So the reset before each run
    skips the players of uninvolved clubs, whom the matches cannot change.
    """

    def __init__(self, simulation: Simulation, rounds: int) -> None:
        super().__init__(simulation, _REAL_PLAY)
        world, played = simulation.game.world, int(self._rounds[0])
        self._last = min(played + rounds, ROUNDS)
        rivals = [fixture_of(world, world.managed, n)[0] for n in range(played, self._last)]
        clubs = self._world["clubs"][0, [world.managed, *rivals]]
        self._rows = np.concatenate([club["squad"][: club["headcount"]] for club in clubs])
        self._own, self._source = _parts_of(self._games), _parts_of(simulation.games)

    def score_after(self, commands: Table[Command], key: int, replays: int, drilled: bool) -> float:
        """Return the next few matches' expected league points after an action, on seed `key`."""
        (head, players, tail), source = self._own, self._source
        head[:], players[self._rows], tail[:] = source[0], source[1][self._rows], source[2]
        self._begin(key)
        self.narrow_to(Scope.CLUB)
        self.take(commands, replays, drilled)
        self.play_to_round(self._last)
        return self.score


def _parts_of(games: Table[Game]) -> tuple[NDArray[np.uint8], ...]:
    """Split a game's bytes in three: before the players, a row for each player, and the rest."""
    layout: Any = as_array(games).dtype.fields
    data, (players, offset) = as_bytes(games), layout["world"][0].fields["players"]
    start = layout["world"][1] + offset
    end = start + players.itemsize
    return data[:start], data[start:end].reshape(*players.shape, -1), data[end:]


class Gain(NamedTuple):
    direct: float
    by_division: float
    by_season: NDArray[np.float64]
    """The sum of the other two, split by the season in which it is scored, from this one on."""


@dataclass
class SeasonEnd:
    score: float
    weight: float
    tables: NDArray[Any] | None = None
    """The final league tables. This and the later fields are set only if a season follows."""
    margin: int = 0
    on_top: bool = True
    in_june: Rollout | None = None
    later: Sequence[float] = ()
    """The score of each later season."""
    # Not a `cached_property`, which on Python 3.11 lets only one thread compute at a time.
    _stakes: tuple[float, NDArray[np.float64]] | None = None

    def _played_otherwise(self) -> tuple[float, NDArray[np.float64]]:
        """Later scores if next season is in the top division, minus if not: in all, and each."""
        assert self.in_june
        self.in_june.cross_the_line()
        self.in_june.start_next_season()
        otherwise = [season.score for season in _seasons(self.in_june)]
        top, bottom = (self.later, otherwise) if self.on_top else (otherwise, self.later)
        return sum(top) - sum(bottom), np.subtract(top, bottom)

    def worth_of(self, points: float) -> tuple[float, NDArray[np.float64]]:
        """Return what `points` more league points now add to later seasons: in all, and to each.

        The extra points make promotion more likely, or relegation less likely.
        """
        shift = _share_on_top(self.margin + points) - _share_on_top(self.margin)
        if not (shift and self.in_june):
            return 0.0, np.zeros(len(self.later))
        self._stakes = self._stakes or self._played_otherwise()
        return shift * self._stakes[0], shift * self._stakes[1]


def _share_on_top(margin: float) -> float:
    way = min(max(0.5 + margin / (2 * _NEAR_THE_LINE), 0.0), 1.0)
    return way * way * (3.0 - 2.0 * way)


def real_score(simulation: Simulation, commands: Table[Command], drilled: bool = False) -> float:
    """Return the episode's final score if the baseline policy takes over after this action.

    The rollout uses the actual game's random seeds, not new ones, and simulates every league.
    """
    rollout = Rollout(simulation, _REAL_PLAY)
    rollout.take(commands, drilled=drilled)
    rollout.play_to_the_end()
    return float(sum(record.score for record in rollout.simulation.game.seat.records))


def long_seasons(
    simulation: Simulation, key: int, commands: Table[Command], like: list[SeasonEnd] | None = None
) -> list[SeasonEnd]:
    """Play an action, let the baseline policy finish the episode, and return each season's result.

    `key` seeds the random draws. `like` is an earlier rollout's result, whose final league tables
    are imposed on this one. The same clubs then go up and down, so the two stay comparable.
    """
    rollout = Rollout(simulation, key)
    rollout.narrow_to(Scope.NATION if rollout.seasons_after else Scope.DIVISION)
    rollout.take(commands)
    return _seasons(rollout, like)


def carried_by_a_point(
    simulation: Simulation, key: int, commands: Table[Command]
) -> tuple[float, NDArray[np.float64] | float]:
    """Estimate what one more point now adds, via promotion or relegation, to later seasons.

    Returns the total, and its part in each season.
    """
    rollout = Rollout(simulation, key)
    rollout.narrow_to(Scope.NATION)
    rollout.take(commands)
    rollout.play_to_june()
    moves = simulation.game.world.rules.league.promoted > 0
    if not (moves and rollout.point_weight) or abs(rollout.standing()[0]) > _NEAR_THE_LINE + 1:
        return 0.0, 0.0
    season = _seasons(rollout)[0]
    (more, each_more), (fewer, each_fewer) = season.worth_of(1.0), season.worth_of(-1.0)
    return (more - fewer) / 2 / season.weight, (each_more - each_fewer) / 2 / season.weight


def _seasons(rollout: Rollout, like: list[SeasonEnd] | None = None) -> list[SeasonEnd]:
    seasons: list[SeasonEnd] = []
    moves = rollout.simulation.game.world.rules.league.promoted > 0
    while rollout.seasons_after:
        rollout.play_to_june()
        seasons.append(season := SeasonEnd(rollout.score, rollout.point_weight))
        if like:
            rollout.tables[:] = like[len(seasons) - 1].tables
        else:
            season.tables = rollout.tables.copy()
            if moves:
                season.margin, season.on_top = rollout.standing()
                season.in_june = rollout.branch()
        rollout.start_next_season()
    rollout.narrow_to(Scope.DIVISION)
    rollout.play_to_round(ROUNDS)
    seasons.append(SeasonEnd(rollout.score, rollout.point_weight))
    for index, season in enumerate(seasons):
        season.later = [later.score for later in seasons[index + 1 :]]
    return seasons


def long_gain(base: list[SeasonEnd], other: list[SeasonEnd]) -> Gain:
    gaps = [theirs.score - ours.score for ours, theirs in zip(base, other, strict=True)]
    carried, by_season = [], np.array(gaps)
    for index, (season, gap) in enumerate(zip(base, gaps, strict=True)):
        if season.weight:
            in_all, each = season.worth_of(gap / season.weight)
            carried.append(in_all)
            by_season[index + 1 :] += each
    return Gain(sum(gaps), sum(carried), by_season)
