"""What fixes an episode, and the keys that follow from it."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    ConfigDict,
    ValidationError,
)

from pitch2board.basics.errors import InputError, one_line
from pitch2board.basics.files import Sparse
from pitch2board.basics.vocabulary import (
    MAX_SEASONS,
    MAX_SEED,
    Control,
    Knowledge,
    Scenario,
    Tier,
    WorldSize,
)

PRACTICE_SALT = "practice"
BENCHMARK_SALT = "benchmark"
CALIBRATION_SALT = "calibration"


def whole_number(what: str, low: int, high: int) -> BeforeValidator:
    """A validator for an integer, or its digits, from `low` to `high`."""

    def check(given: object) -> int:
        digits = str(given).strip()
        if not (digits.isdecimal() and len(digits) < 20 and low <= int(digits) <= high):
            raise InputError(
                f"{what} must be a whole number from {low} to {high}, not {given!r:.40}"
            )
        return int(digits)

    return BeforeValidator(check)


TierName = Annotated[Tier, BeforeValidator(Tier.parse)]
ControlName = Annotated[Control, BeforeValidator(Control.parse)]
KnowledgeName = Annotated[Knowledge, BeforeValidator(Knowledge.parse)]
ScenarioName = Annotated[Scenario, BeforeValidator(Scenario.parse)]
WorldName = Annotated[WorldSize, BeforeValidator(WorldSize.parse)]
Seasons = Annotated[int, whole_number("seasons", 1, MAX_SEASONS)]
Seed = Annotated[int, whole_number("seed", 0, MAX_SEED)]


class EpisodeSpec(Sparse):
    """With the rules and the salt, all that an episode depends on besides its actions."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tier: TierName
    control: ControlName
    seasons: Seasons
    world: WorldName
    scenario: ScenarioName
    seed: Seed
    knowledge: KnowledgeName | None = None
    """Only in an edition that hides something."""

    @classmethod
    def of(cls, **settings: object) -> "EpisodeSpec":
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise InputError(one_line(error)) from None

    def world_key(self, salt: str) -> int:
        """Only the scenario and the seed make another world."""
        return key_of("world", salt, self.scenario, self.seed)


def fingerprint(*values: Any) -> str:
    """A hash of JSON values that does not depend on the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def key_of(*values: Any) -> int:
    """The same hash as a 63-bit number."""
    return int(fingerprint(*values), 16) >> 1


def file_hash(path: Path) -> str:
    with path.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()[:16]
