"""A league in which several agents each run a club, played one turn at a time.

A "seat" is an agent's index in the league. In a turn, every agent that has a decision to take gives
one action, while the others wait.
"""

import copy
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np

from pitch2board.game.editions import edition_of
from pitch2board.game.simulation import REPLAYS, Appraisal, Simulation, begin, in_layout
from pitch2board.inputs import InputError
from pitch2board.sim.jit.records import Table, allocate, as_array, as_bytes, copied
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat import flow, luck
from pitch2board.sim.seat.state import IN_MATCH, MATCHDAY, WAITING, Command, Game, Seat
from pitch2board.sim.seat.view import View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Knowledge

# Compiled code writes to scratch space in the world, so threads must take turns to read the world.
_READING = threading.Lock()


class SeatMove(NamedTuple):
    commands: Table[Command]
    baseline: Table[Command] | None = None
    """The command whose gain in expected score the move is compared with. None skips scoring."""


class League:
    """The state of a game that several agents share. It always awaits actions, or is finished."""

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
        twin = object.__new__(type(self))
        twin.spec, twin.rules = self.spec, self.rules
        twin.games, twin.seats = copied(self.games), copied(self.seats)
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.games, self.seats = in_layout(Game, state["games"]), in_layout(Seat, state["seats"])

    @property
    def due(self) -> list[int]:
        """The indices of the agents that must decide now. Empty once the last season is over."""
        return np.flatnonzero(as_array(self.seats)["decision"] != WAITING).tolist()

    @property
    def digest(self) -> str:
        return f"{as_array(self.games)['world']['digest'][0]:016x}"

    @property
    def club_numbers(self) -> list[int]:
        """The public id number of each agent's club, in the order of the agents."""
        numbers = as_array(self.games)["world"]["clubs"]["number"]
        return list(numbers[0, as_array(self.seats)["club"]].tolist())

    def simulation(self, seat: int) -> "SeatSimulation":
        """Return a read-only simulation of the league from the side of agent number `seat`."""
        simulation = SeatSimulation.over(self.games)
        numbers = self.club_numbers
        simulation.seats = self.seats[seat : seat + 1]
        simulation.agent_clubs = (*numbers[:seat], *numbers[seat + 1 :])
        return simulation

    def decide(self, moves: Mapping[int, SeatMove]) -> dict[int, Appraisal]:
        """Apply the agents' actions and return each one's expected points. Call `advance` next.

        Each result also has the gain over that agent's baseline action, with the others' unchanged.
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
                _put(others := copied(commands), seat, baseline)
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
        """Apply one action per agent; return the expected league points that each action adds."""
        luck.appraise(self.games, self.seats, commands, replays, for_reward, wanted)
        return list(as_array(self.games)["trial"]["gains"][0, : len(self.seats)].tolist())

    def advance(self) -> None:
        flow.advance_seats(self.games, self.seats)


def _put(commands: Table[Command], seat: int, own: Table[Command]) -> None:
    as_bytes(commands[seat : seat + 1])[:] = as_bytes(own)


class SeatSimulation(Simulation):
    """Read-only access to a multi-agent league, through the interface of a single-agent game."""

    def view(self, at_least: Knowledge | None = None) -> Table[View]:
        with _READING:
            return super().view(at_least)

    def step(self, *given: Any, **named: Any) -> NoReturn:
        raise InputError("a seat of an arena cannot be played on without the other seats")

    appraised_step = step

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return a single-agent copy of the game, on which an action can be tested safely."""
        with _READING:
            twin = super().__deepcopy__(memo)
        as_bytes(twin.seats)[:] = as_bytes(self.seats)
        twin.agent_clubs = self.agent_clubs
        return twin
