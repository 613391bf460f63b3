"""What a Python agent looks like."""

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
    """None if the answer could not be read."""
    result: str
    observation: Observation | None = field(default=None, compare=False, repr=False)
    """What was shown at that decision."""


@dataclass(frozen=True)
class Context:
    """Given to an agent's optional `start(context)`, before its first decision."""

    briefing: str
    rules: Rules
    seed: int
    """For the agent's own randomness: fixed for an agent, episode and repeat."""
    history: tuple[PastDecision, ...]
    """Empty, unless the episode is being resumed."""


class Agent(Protocol):
    """A class that is built once an episode, with no arguments."""

    def act(self, observation: Observation) -> Action | Mapping[str, Any] | str: ...
