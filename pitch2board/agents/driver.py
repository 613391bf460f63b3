"""The interfaces through which the runner plays any kind of agent."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.models.provider import Provider
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.lines import Decision
from pitch2board.journal.manifest import AgentCard, Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec


class Driver(Protocol):
    """Plays episodes for one agent. It must be picklable, and all the agent's episodes share it."""

    def check(self) -> None:
        """Raise `InputError` for any setup problem that can be detected before playing."""

    def play(self, referee: Referee) -> None:
        """Take decisions until the episode is done."""


@runtime_checkable
class PaidDriver(Driver, Protocol):
    @property
    def provider(self) -> Provider: ...

    @property
    def overshoot(self) -> str:
        """A phrase that says how far each running episode can exceed a spending cap."""

    @property
    def unpriced(self) -> list[str]:
        """The agent's models whose calls have no known cost when they are made."""

    @property
    def is_foreseeable(self) -> bool:
        """Whether the scaffold is ours, so that `rehearse` gives the calls that it will make."""

    def rehearse(
        self, spec: EpisodeSpec, rules: Rules, turns: list[tuple[Observation, Decision]]
    ) -> list[Usage]:
        """Estimate each turn's input tokens, and how many are cacheable, with no model call."""


@dataclass(frozen=True)
class Entrant:
    card: AgentCard
    driver: Driver
    concurrency: int | None = None
    """The most episodes that this agent may play at once, to limit the load on its provider."""
    code: AgentCode | None = None
    """The agent's Python class, if it has one."""
