"""`manifest.json`: who plays what, under which rules. It holds no key and no private salt."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from pitch2board.settings.spec import EpisodeSpec, fingerprint
from pitch2board.settings.vocabulary import Scenario, Tier, WorldSize

FORMAT = 1


class AgentCard(BaseModel):
    """An agent is a label and a fingerprint of all that shapes its play."""

    label: str
    kind: Literal["scripted", "python", "model", "cli", "mcp", "person"]
    model: str | None = None
    scaffold: str | None = None
    privileged: bool = False
    """It sees what is hidden from other agents."""
    identity: dict[str, Any]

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
    def name(self) -> str:
        """Safe as a file name. The hash keeps apart labels that differ in case or punctuation."""
        spec, label = self.spec, re.sub(r"[^a-z0-9]+", "-", self.agent.lower()).strip("-")[:48]
        cell = (spec.tier, spec.control, f"{spec.seasons}y", spec.world, spec.scenario, spec.seed)
        parts = (label or "agent", fingerprint(self.agent)[:6], *cell, f"r{self.repeat}")
        return "_".join(map(str, parts))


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
    format: int = FORMAT
    salt_hash: str
    rules_fingerprint: str
    calibration_fingerprint: str
    agents: dict[str, AgentCard] = {}
    episodes: list[PlannedEpisode] = []
    calibration: list[CalibrationRow] = []
    rules: dict[str, Any]

    def clash_with(self, other: "Manifest") -> str | None:
        """What would make results of the two incomparable, if anything."""
        for name in ("salt_hash", "rules_fingerprint", "calibration_fingerprint"):
            if getattr(self, name) != getattr(other, name):
                return f"the {name.split('_')[0]} is not the same"
        for label in sorted(self.agents.keys() & other.agents.keys()):
            ours, theirs = self.agents[label].identity, other.agents[label].identity
            if changed := sorted(key for key in ours | theirs if ours.get(key) != theirs.get(key)):
                return f"the agent {label!r} differs in its {' and '.join(changed)}"
        return None

    def joined_with(self, other: "Manifest") -> "Manifest":
        """Both plans, each episode once. The two must not clash."""
        update = {
            "agents": self.agents | other.agents,
            "episodes": list(dict.fromkeys(self.episodes + other.episodes)),
            "calibration": list(dict.fromkeys(self.calibration + other.calibration)),
        }
        return self.model_copy(update=update)


def salt_hash(salt: str) -> str:
    return fingerprint("salt", salt)
