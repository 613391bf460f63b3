"""The two forms of a policy: an `Agent` reads observations, and a `Script` reads numpy records.

A script returns an integer command, so it can play many episodes without building observations.
"""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.game.simulation import Simulation
from pitch2board.inputs import InputError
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
class ValuedDecision:
    step: int
    date: str
    kind: str
    action: Action | None
    value: float
    """The league points that it gained by the episode's end, over the caretaker's choice."""
    causes: dict[str, float]
    """The value split by cause, such as `tactics` or `sales`."""
    told: str
    """What it did, in a sentence."""


class Feedback(str):
    """A practice episode's result, account and chief decisions, as text that holds its figures."""

    gap: float
    """The luck-free points a season over `greedy`, on the same world."""
    causes: dict[str, float]
    """That gap split by cause, but for chance."""
    decisions: tuple[ValuedDecision, ...]


class Tutor(Protocol):
    def feedback(self) -> Feedback: ...

    def value_of(self, step: int, answer: object) -> float: ...


@dataclass(frozen=True)
class Context:
    """Given to an agent's optional `start(context)`, before its first decision."""

    briefing: str
    rules: Rules
    seed: int
    """A seed for the agent's own randomness, fixed by the agent, episode and repeat."""
    history: tuple[PastDecision, ...]
    """The decisions already taken. Empty unless the episode is being resumed."""
    _folder: Path | None = field(default=None, kw_only=True, repr=False)
    _tutor: Tutor | None = field(default=None, kw_only=True, repr=False)

    @property
    def practising(self) -> bool:
        """Whether this is a practice episode, whose memory is kept, and not a scored one."""
        return self._tutor is not None

    @cached_property
    def memory(self) -> Path:
        """A folder with what practice has left so far. With no practice, it is empty."""
        if (folder := self._folder) is None:  # outside a run, as in a Gymnasium environment
            weakref.finalize(self, shutil.rmtree, folder := Path(tempfile.mkdtemp()), True)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def feedback(self) -> Feedback:
        """Return what the episode's decisions were worth. It can be called only in `end`."""
        return self._only_in_practice().feedback()

    def value_of(self, step: int, answer: object) -> float:
        """Return the value that another answer would have had at a decision. Only in `end`."""
        return self._only_in_practice().value_of(step, answer)

    def _only_in_practice(self) -> Tutor:
        if self._tutor is None:
            raise InputError(
                "feedback is given only in practice, and this episode is scored; ask for it in "
                "the class's end(observation), which only a practice episode calls"
            )
        return self._tutor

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
