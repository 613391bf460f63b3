"""`League`: one world in which several agents each run a club, stepped a turn at a time.

A turn is one command from each seat that has a decision. The seats that have none wait.
"""

import copy
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from pitch2board.game.editions import edition_of
from pitch2board.game.simulation import REPLAYS, Appraisal, Simulation, begin
from pitch2board.inputs import InputError
from pitch2board.sim.jit.records import Table, allocate, as_array, as_bytes, from_bytes
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat import flow, luck
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, WAITING, Command, Game, Seat
from pitch2board.sim.seat.view import View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Knowledge

# Kernels write to scratch space in the world, so seats on different threads take turns to read it.
_READING = threading.Lock()


class SeatMove(NamedTuple):
    commands: Table[Command]
    baseline: Table[Command] | None = None
    """The command to measure the move's edge against. If None, the move is not appraised."""


class League:
    """The world and the seats of an arena, always at a turn or at the end. `spec` has `seats`."""

    def __init__(self, spec: EpisodeSpec, rules: Rules, salt: str) -> None:
        edition = edition_of(rules)
        in_python = any(verb.effect for verb in edition.action.verbs.values())
        if in_python or not issubclass(edition.arena_observation, edition.observation):
            raise InputError(
                f"the edition {edition.name} has no arena: every verb needs a kernel, and the "
                "edition needs an arena_observation"
            )
        self.spec, self.rules = spec.at_seat(None), rules
        self.games, self.seats = allocate(Game), allocate(Seat, spec.seats or 1)
        begin(self.games, spec, rules, salt, self.seats)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = copy.copy(self)
        twin.games = from_bytes(Game, as_bytes(self.games).copy())
        twin.seats = from_bytes(Seat, as_bytes(self.seats).copy())
        return twin

    @property
    def due(self) -> list[int]:
        """The seats that have a decision now. Empty once the last season is over."""
        return np.flatnonzero(as_array(self.seats)["decision"] != WAITING).tolist()

    @property
    def digest(self) -> str:
        return f"{as_array(self.games)['world']['digest'][0]:016x}"

    @property
    def club_numbers(self) -> list[int]:
        """The public number of each seat's club."""
        numbers = as_array(self.games)["world"]["clubs"]["number"]
        return list(numbers[0, as_array(self.seats)["club"]].tolist())

    def simulation(self, seat: int) -> "SeatSimulation":
        """Return one seat's window on this league, which scripts and episodes read."""
        simulation = SeatSimulation.over(self.games)
        numbers = self.club_numbers
        simulation.hold(self.seats[seat : seat + 1], (*numbers[:seat], *numbers[seat + 1 :]))
        return simulation

    def decide(self, moves: Mapping[int, SeatMove]) -> dict[int, Appraisal]:
        """Apply each due seat's move, and return the appraisals. Call `advance` next.

        A seat's edge is its gain less the gain from its baseline, with the others' moves the same.
        """
        commands = allocate(Command, len(self.seats))
        for seat in self.due:
            _put(commands, seat, moves[seat].commands)
        scored = {seat: move.baseline for seat, move in moves.items() if move.baseline is not None}
        if not scored or self.seats[0].decision not in (MATCHDAY, IN_MATCH):
            luck.decide_unscored(self.games, self.seats, commands)
            return dict.fromkeys(moves, Appraisal())
        otherwise = {}
        for seat, baseline in scored.items():
            if as_bytes(baseline).tobytes() != as_bytes(moves[seat].commands).tobytes():
                _put(others := from_bytes(Command, as_bytes(commands).copy()), seat, baseline)
                otherwise[seat] = copy.deepcopy(self).gains_from(others, wanted=1 << seat)[seat]
        gains = self.gains_from(commands, wanted=sum(1 << seat for seat in scored))
        return {s: Appraisal(gains[s], gains[s] - otherwise.get(s, gains[s])) for s in moves}

    def gains_from(
        self,
        commands: Table[Command],
        replays: int = REPLAYS,
        for_reward: bool = False,
        wanted: int = luck.EVERY_SEAT,
    ) -> list[float]:
        """Apply a row of `commands` for each seat, and return the gains of `luck.appraise`."""
        luck.appraise(self.games, self.seats, commands, replays, for_reward, wanted)
        return list(as_array(self.games)["trial"]["gains"][0, : len(self.seats)].tolist())

    def advance(self) -> None:
        flow.advance_seats(self.games, self.seats)


def _put(commands: Table[Command], seat: int, own: Table[Command]) -> None:
    as_bytes(commands[seat : seat + 1])[:] = as_bytes(own)


class SeatSimulation(Simulation):
    """One seat of a league, which can be read as a solo game is. Only the league can step it."""

    def hold(self, seats: Table[Seat], agent_clubs: tuple[int, ...]) -> None:
        self.seats, self._agent_clubs = seats, agent_clubs

    @property
    def agent_clubs(self) -> tuple[int, ...]:
        return self._agent_clubs

    def view(self, at_least: Knowledge | None = None) -> Table[View]:
        with _READING:
            return super().view(at_least)

    def step(self, commands: Table[Command]) -> NoReturn:
        raise InputError("a seat of an arena cannot be played on without the other seats")

    def appraised_step(
        self, commands: Table[Command], baseline: Table[Command] | None, replays: int = REPLAYS
    ) -> NoReturn:
        self.step(commands)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return a copy of the world and of this seat alone, on which a command can be tried."""
        with _READING:
            twin = super().__deepcopy__(memo)
        own = as_array(twin.games)["seat"]
        as_bytes(own)[:] = as_bytes(self.seats)
        twin.hold(own, self._agent_clubs)
        return twin
