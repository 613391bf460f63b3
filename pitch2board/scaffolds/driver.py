"""What the runner needs of any agent."""

from dataclasses import dataclass
from typing import Protocol

from pitch2board.journal.manifest import AgentCard
from pitch2board.referee.referee import Referee


class SetupError(Exception):
    """The agent cannot play as it is set up, so none of its episodes is worth starting."""


class OutageError(Exception):
    """The provider kept failing. That is no decision: the episode waits for a resume."""


class Driver(Protocol):
    """Picklable, and shared by all of an agent's episodes."""

    def check(self) -> None:
        """Raise `InputError` for whatever can be seen to be wrong before playing."""

    def play(self, referee: Referee) -> None:
        """Take decisions until the episode is done."""


@dataclass(frozen=True)
class Entrant:
    card: AgentCard
    driver: Driver
    concurrency: int | None = None
    """The most episodes at once that its provider should see."""
