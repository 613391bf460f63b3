"""The interfaces through which the runner plays any kind of agent."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from pitch2board.agents.classes.loading import AgentCode
from pitch2board.agents.models.provider import Models, Provider
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.journal.lines import Decision
from pitch2board.journal.manifest import AgentCard, Usage
from pitch2board.sim.rules import Rules
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import ObservationFormat

Turns = list[tuple[Observation, Decision]]


class Driver(ABC):
    """Plays episodes for one agent. It must be picklable, and all the agent's episodes share it."""

    def check(self) -> None:  # noqa: B027
        """Raise `InputError` for any setup problem that can be detected before playing."""

    @abstractmethod
    def play(self, referee: Referee) -> None:
        """Take decisions until the episode is done."""


@dataclass(frozen=True)
class PaidDriver(Driver):
    """Base for the drivers that call models."""

    models: Models
    observation_format: ObservationFormat

    @property
    def calls_a_decision(self) -> int:
        """How many calls `estimate_tokens` lists for each decision."""
        return 1

    @property
    def provider(self) -> Provider:
        return self.models.main

    @property
    def overshoot(self) -> str:
        """A phrase that says how far each running episode can exceed a spending cap."""
        return "the calls that it has in flight"

    @property
    def unpriced(self) -> list[str]:
        """The agent's models whose calls have no known cost when they are made."""
        return [each.model for each in self.models.providers if not each.knows_cost]

    @property
    @abstractmethod
    def is_foreseeable(self) -> bool:
        """Whether the agent's prompts are built in, so its token use can be predicted."""

    def check(self) -> None:
        for provider in self.models.providers:
            provider.check()

    @abstractmethod
    def estimate_tokens(self, spec: EpisodeSpec, rules: Rules, turns: Turns) -> list[Usage]:
        """Estimate the input tokens, and the cacheable ones, of each call, calling no model."""


@dataclass(frozen=True)
class Entrant:
    """One agent of a run: its entry in the manifest (`card`), and the driver that plays it."""

    card: AgentCard
    driver: Driver
    concurrency: int | None = None
    """The most episodes that this agent may play at once, to limit the load on its provider."""
    code: AgentCode | None = None
    """The agent's Python class, if it has one."""
