"""`manifest.json`: who plays what, under which rules. It holds no key and no private salt."""

import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from pitch2board.basics.vocabulary import (
    DEFAULT_EDITION,
    ObservationFormat,
    Scenario,
    Tier,
    WorldSize,
)
from pitch2board.journal.usage import Price, Usage
from pitch2board.settings.spec import EpisodeSpec, fingerprint

FORMAT = 1
_ID_DIGITS = 10


class AgentCard(BaseModel):
    """An agent is a label and a fingerprint of all that shapes its play."""

    model_config = ConfigDict(extra="allow")

    label: str
    kind: Literal["scripted", "python", "model", "cli", "mcp", "person"]
    model: str | None = None
    scaffold: str | None = None
    privileged: bool = False
    """It sees what is hidden from other agents."""
    identity: dict[str, Any]
    price: Price | None = None
    """The last that the user gave."""
    templates: dict[str, str] | None = None
    """A model's prompts, which its identity holds only as a hash. Version 1 stored none."""

    def cost_of(self, charge: Usage) -> float | None:
        """Tokens that had no price when they were used take the one that is known now."""
        if charge.cost_usd is None and self.price and charge.input_tokens:
            return self.price.cost(charge)
        return charge.cost_usd

    def differences_from(self, other: "AgentCard") -> list[str]:
        """A CLI that is not installed here has no version to differ in."""
        ours, theirs = self.identity, other.identity
        keys = ours.keys() | theirs.keys()
        if None in (ours.get("cli_version"), theirs.get("cli_version")):
            keys -= {"cli_version"}
        return sorted(key for key in keys if ours.get(key) != theirs.get(key))

    @property
    def form(self) -> ObservationFormat:
        return ObservationFormat(self.identity.get("observation", "text"))

    @property
    def is_paid(self) -> bool:
        """The runner calls its model, and so knows what it spends."""
        return self.kind in ("model", "cli")

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.identity)


class PlannedEpisode(BaseModel):
    model_config = ConfigDict(frozen=True)

    agent: str
    spec: EpisodeSpec
    repeat: int = 0

    @property
    def id(self) -> str:
        """Short, and the same in every run and version."""
        return fingerprint(self.name)[:_ID_DIGITS]

    @property
    def name(self) -> str:
        """Safe as a file name. The hash keeps apart labels that differ in case or punctuation."""
        spec, label = self.spec, re.sub(r"[^a-z0-9]+", "-", self.agent.lower()).strip("-")[:48]
        cell = (spec.tier, spec.control, f"{spec.seasons}y", spec.world, spec.scenario, spec.seed)
        parts = (label or "agent", fingerprint(self.agent)[:6], *cell, spec.knowledge)
        return "_".join(str(part) for part in (*parts, f"r{self.repeat}") if part is not None)


class CalibrationRow(BaseModel):
    """The reference policy's mean in one season of one cell, and the SD that scales it."""

    model_config = ConfigDict(frozen=True)

    world: WorldSize
    scenario: Scenario
    tier: Tier
    season: int
    mu: float
    sigma: float
    net_value_mu: float
    net_value_sigma: float
    squad_value_mu: float
    squad_value_sigma: float


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")  # what a later version adds survives a rewrite

    format: int = FORMAT
    edition: str = DEFAULT_EDITION
    salt_hash: str
    rules_fingerprint: str
    calibration_fingerprint: str
    max_cost: float | None = None
    """The last cap that was given. It holds until another is."""
    agents: dict[str, AgentCard] = {}
    episodes: list[PlannedEpisode] = []
    calibration: list[CalibrationRow] = []
    rules: dict[str, Any]

    @model_validator(mode="after")
    def _knows_its_agents(self) -> Self:
        if strangers := {episode.agent for episode in self.episodes} - self.agents.keys():
            raise ValueError(
                f"it plans episodes for {min(strangers)!r}, who is not among its agents"
            )
        return self

    def clash_with(self, other: "Manifest") -> str | None:
        """What would make results of the two incomparable, if anything."""
        if self.edition != other.edition:
            return f"it is of the {self.edition} edition, and this of {other.edition}"
        for name in ("salt_hash", "rules_fingerprint", "calibration_fingerprint"):
            if getattr(self, name) != getattr(other, name):
                return f"the {name.split('_')[0]} is not the same"
        for label in sorted(self.agents.keys() & other.agents.keys()):
            if changed := self.agents[label].differences_from(other.agents[label]):
                return f"the agent {label!r} differs in its {' and '.join(changed)}"
        return None

    def joined_with(self, other: "Manifest") -> "Manifest":
        """Both plans, each episode once. The two must not clash."""
        agents = dict(self.agents)
        for label, card in other.agents.items():
            kept = agents.get(label, card)
            agents[label] = kept.model_copy(
                update={
                    "price": card.price or kept.price,
                    "templates": card.templates or kept.templates,
                }
            )
        update = {
            "agents": agents,
            "episodes": list(dict.fromkeys(self.episodes + other.episodes)),
            "calibration": list(dict.fromkeys(self.calibration + other.calibration)),
        }
        return self.model_copy(update=update)

    def without(self, label: str) -> "Manifest":
        update = {
            "agents": {name: card for name, card in self.agents.items() if name != label},
            "episodes": [episode for episode in self.episodes if episode.agent != label],
        }
        return self.model_copy(update=update)


def salt_hash(salt: str) -> str:
    return fingerprint("salt", salt)
