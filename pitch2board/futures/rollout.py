"""Rollouts of one future: a command is taken, and then the caretaker plays on.

The caretaker picks teams and renews contracts as `greedy` does, and never trades. Matches, days and
the caretaker's choices reuse existing compiled entries, so rollouts need little more compiling.
"""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pitch2board.basics.vocabulary import DIVISION_SIZE
from pitch2board.engine.calendar import fixture_of, window_number
from pitch2board.engine.football import ROUNDS
from pitch2board.engine.rng import mix
from pitch2board.engine.state import Scope, Selection
from pitch2board.game.core import flow, luck
from pitch2board.game.core.projection import project
from pitch2board.game.core.scoring import point_weight
from pitch2board.game.core.seat import CONTRACT, IN_MATCH, MARKET, MATCHDAY, Command, Game
from pitch2board.game.core.view import View
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, allocate, as_array, as_bytes
from pitch2board.policies.core.caretaking import plan_as_caretaker
from pitch2board.policies.core.forecast import LEADS, forecast_score
from pitch2board.policies.core.greedy import greedy
from pitch2board.policies.scripts import greedy_command

REAL_PLAY = 0  # the future key that keeps the random draws of real play


def caretaker(simulation: Simulation) -> Table[Command]:
    if simulation.decision in (MATCHDAY, CONTRACT):
        return greedy_command(simulation.view())
    return allocate(Command)


class Rollout:
    """A copy of a simulation that the caretaker plays on, with the random draws of future `key`.

    `score` is the luck-free score gained since the copy was made.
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
        seat["looked_after"] = True
        if key != REAL_PLAY:
            future["key"], future["season"] = key, self._world["season"]
            future["window"] = self._window
            if self._decision[0] == IN_MATCH:
                seat["match"]["key"] = mix(seat["match"]["key"][0], key)

    def _hold(self, simulation: Simulation) -> None:
        self.simulation, self._games = simulation, simulation.games
        state = as_array(simulation.games)
        self._world, self._seat = state["world"], state["seat"]
        self._decision, self._rounds = self._seat["decision"], self._world["rounds_played"]
        self._future = self._world["future"]

    def branch(self) -> Self:
        twin = copy.copy(self)
        twin._hold(copy.deepcopy(self.simulation))
        return twin

    def narrow_to(self, scope: Scope) -> None:
        self._future["scope"] = scope

    def take(self, commands: Table[Command], replays: int = 0) -> None:
        """Apply a command, add its luck-free score to `score`, and advance to the next decision.

        A match is scored as the mean of `replays` replays, or by `forecast_score` if that is 0.
        """
        if replays:
            self.score += luck.decide_and_score(self._games, commands, replays)
        else:
            luck.decide(self._games, commands)
            if self._decision[0] == MATCHDAY:
                self.score += forecast_score(self._games, self._leads)
        flow.advance(self._games)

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
        self._take_care()

    def _take_care(self) -> None:
        if self._decision[0] == MATCHDAY:
            plan_as_caretaker(self._games, self._views, self._commands, self._scratch)
        else:
            project(self._games, self._views)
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
        """A writable array of every division's clubs, ordered from first place to last."""
        tables: NDArray[Any] = self._world["divisions"]["table"][0]
        return tables

    def standing(self) -> tuple[int, bool]:
        """Return the club's margin in league points, and whether it will be in the top division.

        The margin is over the nearest club on the other side of the promotion or relegation
        cut-off. It is negative if the club is behind.
        """
        table, place, line = self._own_table()
        points = self._world["clubs"]["record"]["points"][0]
        last_rival = table[line if place < line else line - 1]
        return int(points[table[place]] - points[last_rival]), place < line

    def cross_the_line(self) -> None:
        """Swap the club with the nearest one across the promotion or relegation cut-off."""
        table, place, line = self._own_table()
        other = line if place < line else line - 1
        table[place], table[other] = table[other], table[place]

    def _own_table(self) -> tuple[NDArray[Any], int, int]:
        """Return the table of the club's division, the club's index in it, and the cut-off.

        The cut-off is the number of the table's clubs that will be in the top division next season.
        """
        world = self.simulation.game.world
        division, moving = world.clubs[world.managed].division, world.rules.league.promoted
        table = self.tables[division]
        line = moving if division % 2 else DIVISION_SIZE - moving
        return table, table.tolist().index(world.managed), int(line)


class ShortRollout(Rollout):
    """Plays the club's next few matches, again and again from one decision.

    Copying the whole world would take longer than playing them, and they change only the players
    who take part. So before each play, the other players' records are left as they are.
    """

    def __init__(self, simulation: Simulation, rounds: int) -> None:
        super().__init__(simulation, REAL_PLAY)
        world, played = simulation.game.world, int(self._rounds[0])
        self._last = min(played + rounds, ROUNDS)
        rivals = [fixture_of(world, world.managed, n)[0] for n in range(played, self._last)]
        clubs = self._world["clubs"][0, [world.managed, *rivals]]
        self._rows = np.concatenate([club["squad"][: club["headcount"]] for club in clubs])
        self._own, self._source = _parts_of(self._games), _parts_of(simulation.games)

    def score_after(self, commands: Table[Command], key: int, replays: int) -> float:
        """Return the matches' luck-free score after `commands`, on the future `key`."""
        (head, players, tail), source = self._own, self._source
        head[:], players[self._rows], tail[:] = source[0], source[1][self._rows], source[2]
        self._begin(key)
        self.narrow_to(Scope.CLUB)
        self.take(commands, replays)
        self.play_to_round(self._last)
        return self.score


def _parts_of(games: Table[Game]) -> tuple[NDArray[np.uint8], ...]:
    """Return a game's bytes before its players, as one row for each player, and after them."""
    layout: Any = as_array(games).dtype.fields
    data, (players, offset) = as_bytes(games), layout["world"][0].fields["players"]
    start = layout["world"][1] + offset
    end = start + players.itemsize
    return data[:start], data[start:end].reshape(*players.shape, -1), data[end:]
