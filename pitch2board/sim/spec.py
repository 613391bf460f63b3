"""An episode's configuration, parsers for lists of options such as seeds, and hash helpers."""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from pitch2board.inputs import InputError, Sparse, validated, whole_number_of
from pitch2board.vocabulary import (
    DIVISION_SIZE,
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

_MAX_SEEDS = 10_000
T = TypeVar("T")
_RANGE = re.compile(r"(\d{1,19})(?:\s*(?:-|\u2013|\.\.)\s*(\d{1,19}))?")


def whole_number(what: str, low: int, high: int) -> BeforeValidator:
    return BeforeValidator(lambda given: whole_number_of(what, given, low, high))


TierName = Annotated[Tier, BeforeValidator(Tier.parse)]
ControlName = Annotated[Control, BeforeValidator(Control.parse)]
KnowledgeName = Annotated[Knowledge, BeforeValidator(Knowledge.parse)]
ScenarioName = Annotated[Scenario, BeforeValidator(Scenario.parse)]
WorldName = Annotated[WorldSize, BeforeValidator(WorldSize.parse)]
Seasons = Annotated[int, whole_number("seasons", 1, MAX_SEASONS)]
Seats = Annotated[
    int, whole_number(f"seats, of a division's {DIVISION_SIZE} clubs,", 1, DIVISION_SIZE)
]
Seed = Annotated[int, whole_number("seed", 0, MAX_SEED)]


class EpisodeSpec(Sparse):
    """One episode's configuration: the agent's role, the scenario, the length and the seed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tier: TierName
    control: ControlName
    seasons: Seasons
    world: WorldName
    scenario: ScenarioName
    seed: Seed
    knowledge: KnowledgeName | None = None
    """How much hidden information the agent is shown. None in an edition that hides nothing."""
    seats: Seats | None = None
    """In an arena, how many of the league's clubs are run by agents. None in the solo game."""
    seat: Annotated[int, whole_number("seat", 0, DIVISION_SIZE - 1)] | None = None
    """Which of those seats is this episode's, from 0. None in the spec of a whole league."""

    @classmethod
    def of(cls, **settings: object) -> "EpisodeSpec":
        return validated(cls, settings)

    @property
    def has_company(self) -> bool:
        """Whether other agents play in the same league."""
        return (self.seats or 1) > 1

    def at_seat(self, seat: int | None) -> "EpisodeSpec":
        return self.model_copy(update={"seat": seat})

    def alone(self) -> "EpisodeSpec":
        """Return a copy of this episode configuration for a game with no other agents."""
        return self.model_copy(update={"seats": None, "seat": None})

    def world_key(self, salt: str) -> int:
        """Return the seed that generates the clubs: a hash of `salt`, the scenario and the seed."""
        return key_of("world", salt, self.scenario, self.seed)


SOLO_SETTINGS = tuple(name for name in EpisodeSpec.model_fields if name not in ("seats", "seat"))


def fingerprint(*values: Any) -> str:
    """Return a hash of JSON values as 16 hex digits. The order of dict keys does not affect it."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def key_of(*values: Any) -> int:
    """Hash JSON values to a 63-bit integer, for use as a random seed."""
    return int(fingerprint(*values), 16) >> 1


def file_hash(path: Path) -> str:
    with path.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()[:16]


def items_of(given: Any) -> list[Any]:
    """Flatten a value or a list of values into one list, splitting any text at its commas."""
    items = []
    for value in given if isinstance(given, list | tuple) else [given]:
        if isinstance(value, str):
            items += [part.strip() for part in value.split(",") if part.strip()]
        else:
            items.append(value)
    return items


def scenario_items(given: Any) -> list[Any]:
    items = items_of(given)
    return list(Scenario) if any(str(item).lower() == "all" for item in items) else items


def seed_items(given: Any) -> list[int]:
    seeds: list[int] = []
    for item in items_of(given):
        if not isinstance(item, range):
            found = _RANGE.fullmatch(str(item))
            if not found or int(found[2] or found[1]) < int(found[1]):
                raise InputError(
                    f"bad seeds {str(item)!r:.40}; give a number, a rising range or a list, "
                    "such as 42, 42-49 or 1,2,10-12"
                )
            item = range(int(found[1]), int(found[2] or found[1]) + 1)
        seeds += item[: _MAX_SEEDS + 1]
        if len(seeds) > _MAX_SEEDS:
            raise InputError(f"too many seeds; the limit is {_MAX_SEEDS:,}")
    return seeds


def pair_items(given: Any) -> list[tuple[str, str]]:
    """Parse the pairs of agents to compare: the text `A,B`, or a list of such texts or pairs."""
    listed = given if isinstance(given, list | tuple) else [given]
    if len(listed) == 2 and all(isinstance(name, str) and "," not in name for name in listed):
        listed = [listed]
    pairs = []
    for pair in listed:
        names = pair if isinstance(pair, list | tuple) else items_of(pair)
        if len(names) != 2:
            raise InputError(
                f"a comparison is two agents, as in A,B, not {pair!r:.60}; the flag may repeat"
            )
        pairs.append((str(names[0]), str(names[1])))
    return pairs


_UNIQUE = AfterValidator(lambda items: list(dict.fromkeys(items)))
Some = Annotated[list[T], BeforeValidator(items_of), _UNIQUE]
Levels = Annotated[Some[T], Field(min_length=1)]
