"""What the runner needs of any agent."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pitch2board.game.observation import Observation
from pitch2board.journal.lines import Decision
from pitch2board.journal.manifest import AgentCard
from pitch2board.journal.usage import Usage
from pitch2board.referee.referee import Referee
from pitch2board.scaffolds.models.provider import Provider
from pitch2board.settings.rules import Rules
from pitch2board.settings.spec import EpisodeSpec


class Driver(Protocol):
    """Picklable, and shared by all of an agent's episodes."""

    def check(self) -> None:
        """Raise `InputError` for whatever can be seen to be wrong before playing."""

    def play(self, referee: Referee) -> None:
        """Take decisions until the episode is done."""


@runtime_checkable
class PaidDriver(Driver, Protocol):
    @property
    def provider(self) -> Provider: ...

    @property
    def overshoot(self) -> str:
        """By how much each episode in play may pass a spending cap."""

    @property
    def knows_cost(self) -> bool:
        """Of each call, as soon as it is made."""

    def rehearse(
        self, spec: EpisodeSpec, rules: Rules, turns: list[tuple[Observation, Decision]]
    ) -> list[Usage]:
        """The input that each turn would send, and the part that a provider could cache."""


@dataclass(frozen=True)
class Entrant:
    card: AgentCard
    driver: Driver
    concurrency: int | None = None
    """The most episodes at once that its provider should see."""
