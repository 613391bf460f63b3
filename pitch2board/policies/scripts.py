"""The `Script` protocol and the simplest scripts.

A script maps a simulation to a command, so it can play many episodes without building observations.
"""

from typing import Protocol

from pitch2board.engine.state import Selection
from pitch2board.game.core.seat import UNCHANGED, Command
from pitch2board.game.core.verbs import Verb
from pitch2board.game.core.view import View
from pitch2board.game.simulation import Simulation
from pitch2board.jit.records import Table, allocate
from pitch2board.policies.core.greedy import greedy


class Script(Protocol):
    def __call__(self, simulation: Simulation, /) -> Table[Command]:
        """Return the command for the current decision.

        Only a privileged script reads more than `simulation.view()`.
        """


def command(verb: Verb, player: int = 0, other: int = 0, amount: int = 0) -> Table[Command]:
    commands = allocate(Command)
    made = commands[0]
    made.verb, made.player, made.other, made.amount = verb, player, other, amount
    made.style = made.formation = UNCHANGED
    return commands


def passive(simulation: Simulation) -> Table[Command]:
    return allocate(Command)


def greedy_command(views: Table[View]) -> Table[Command]:
    commands = allocate(Command)
    greedy(views, commands, allocate(Selection))
    return commands


def reference(simulation: Simulation) -> Table[Command]:
    return greedy_command(simulation.view())
