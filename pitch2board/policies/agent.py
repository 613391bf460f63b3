"""The interface that a Python agent implements, and the context that it is given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pitch2board.game.actions import Action
from pitch2board.game.observation import Observation
from pitch2board.settings.rules import Rules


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


class Agent(Protocol):
    """A Python agent. Its class is instantiated once per episode, with no arguments."""

    def act(self, observation: Observation) -> Action | Mapping[str, Any] | str: ...
