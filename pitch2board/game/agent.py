"""The two forms of a policy: an `Agent` reads observations, and a `Script` reads numpy records.

A script returns an integer command, so it can play many episodes without building observations.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import Simulation
from pitch2board.sim.engine.state import Selection
from pitch2board.sim.jit.records import Table, allocate
from pitch2board.sim.rules import Rules
from pitch2board.sim.scripts.greedy import greedy
from pitch2board.sim.seat.state import UNCHANGED, Command, Verb
from pitch2board.sim.seat.view import View

_OF_SCAFFOLDS = "llm allm endpoint action_tools observation_format folder replaying".split()


@dataclass(frozen=True)
class PastDecision:
    step: int
    action: Action | None
    """The action that the agent chose, or None if its answer could not be read."""
    result: str
    observation: Observation | None = field(default=None, compare=False, repr=False)
    """The observation that the agent was shown at this decision."""


@dataclass(frozen=True)
class Context:
    """Given to an agent's optional `start(context)`, before its first decision."""

    briefing: str
    rules: Rules
    seed: int
    """A seed for the agent's own randomness, fixed by the agent, episode and repeat."""
    history: tuple[PastDecision, ...]
    """The decisions already taken. Empty unless the episode is being resumed."""

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            remedy = "; a class that calls models is a scaffold, so give it as --scaffold"
            of_scaffolds = type(self) is Context and name in _OF_SCAFFOLDS
            raise AttributeError(f"the context has no {name!r}{remedy if of_scaffolds else ''}")


class Agent(Protocol):
    """A Python agent. Its class is instantiated once per episode, with no arguments."""

    def act(self, observation: Observation) -> Action | Mapping[str, Any] | str: ...


class Script(Protocol):
    def __call__(self, simulation: Simulation, /) -> Table[Command]:
        """Return the policy's action for the current decision, encoded as integers.

        Only a privileged policy, such as `oracle`, may read the simulation's hidden state.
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
