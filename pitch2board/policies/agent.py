"""The interface that a Python agent implements, and the context that it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.settings.rules import Rules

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
