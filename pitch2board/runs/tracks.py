"""Experiment configs (tracks): the agents, game options and seeds, from a TOML file and flags."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from pitch2board.agents.classes.scaffold import names_a_class
from pitch2board.agents.models.provider import Address, ModelSettings, PriceSetting
from pitch2board.game.editions import Edition, edition_named
from pitch2board.inputs import (
    InputError,
    Written,
    find_toml,
    misplaced,
    read_toml,
    tidy_keys,
    tidy_name,
    validated,
)
from pitch2board.sim.spec import (
    ControlName,
    EpisodeSpec,
    KnowledgeName,
    Levels,
    ScenarioName,
    Seasons,
    Seats,
    Seed,
    Some,
    TierName,
    WorldName,
    pair_items,
    scenario_items,
    seed_items,
    whole_number,
)
from pitch2board.vocabulary import Control, ObservationFormat, Scenario, Tier, WorldSize

_MAX_REPEATS = _MAX_PRACTICE = 1_000
_MAX_EPISODES = 200_000
GRID_KEYS = ("edition", "tier", "control", "knowledge", "seasons", "world", "scenario", "seeds")


class ModelsFile(Written):
    models: dict[str, ModelSettings] = Field(default_factory=dict)

    @field_validator("models", mode="before")
    @classmethod
    def _all_in_their_places(cls, tables: Any) -> Any:
        """Reject experiment-wide keys under a model's heading, and unquoted model names with a dot.

        Both are valid TOML, so they would otherwise go unnoticed until money had been spent.
        """
        of_track = Track.model_fields.keys() - ModelSettings.model_fields.keys()
        for name, table in _items_of(tables):
            for key, value in _items_of(table):
                if tidy_name(key) in of_track - {"reasoning_effort"}:
                    raise misplaced(key, f"[models.{name}]", "the track")
                if isinstance(value, dict) and str(key)[:1].isdigit():
                    raise InputError(f'quote a name that has a dot, as in [models."{name}.{key}"]')
                for param, _ in _items_of(value if tidy_name(key) == "params" else None):
                    if tidy_name(param) in of_track - {"reasoning_effort"}:
                        raise misplaced(param, f"[models.{name}.params]", "the track")
        return tables


def _items_of(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, dict) else ()


def _one_edition(given: Any) -> str:
    first, *others = given if isinstance(given, list | tuple) and given else str(given).split(",")
    if others:
        raise InputError("a run has one edition; play each edition with a separate --out")
    return edition_named(first).name


def _precision(given: Any) -> float | str:
    if (text := str(given).strip().lower().removeprefix("±")) == "none":
        return text
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise InputError(
        f"precision must be a number of points above 0, such as 1.5, not {given!r:.40}"
    )


def _named_scaffolds(given: Any) -> Any:
    return list(given.items()) if isinstance(given, Mapping) else given


class Track(ModelsFile):
    """An experiment's config: agents, game options and seeds. Every combination is played."""

    description: str = ""
    edition: Annotated[str, BeforeValidator(_one_edition)] | None = None
    """The edition to play. By default it is the edition of the rules file, or else `classic`."""
    policy: Some[str] = Field(default_factory=list)
    model: Some[str] | None = None
    """The models to play. By default, every `[models.NAME]` table, unless a policy is named."""
    scaffold: Annotated[Levels[Any], BeforeValidator(_named_scaffolds)] = Field(
        default=["stateless"]
    )
    """Names, TOML files, `module:Class` paths, or classes."""
    observation: Levels[Annotated[ObservationFormat, BeforeValidator(ObservationFormat.parse)]] = (
        Field(default=[ObservationFormat.TEXT])
    )
    reasoning_effort: Some[Annotated[str, BeforeValidator(str)]] = Field(default_factory=list)
    """Named efforts, numbers of thinking tokens, or `default`, which is the same as giving none."""
    api_base: Address | None = None
    price: PriceSetting | None = None
    tier: Levels[TierName] = Field(default=[Tier.COACH, Tier.MANAGER])
    control: Levels[ControlName] = Field(default=[Control.PREMATCH])
    knowledge: Levels[KnowledgeName] | None = None
    """The levels of knowledge to play. By default, the edition's usual level."""
    seasons: Levels[Seasons] = Field(default=[1])
    world: Levels[WorldName] = Field(default=[WorldSize.MEDIUM])
    scenario: Annotated[Levels[ScenarioName], BeforeValidator(scenario_items)] = Field(
        default=list(Scenario)
    )
    seeds: Annotated[Levels[Seed], BeforeValidator(seed_items)] = Field(default=list(range(42, 50)))
    repeats: Annotated[int, whole_number("repeats", 1, _MAX_REPEATS)] = 1
    practice: Levels[Annotated[int, whole_number("practice", 0, _MAX_PRACTICE)]] = Field(
        default=[0]
    )
    """The numbers of practice episodes after which each agent is scored."""
    compare: Annotated[list[tuple[str, str]], BeforeValidator(pair_items)] | None = None
    """The pairs of agents whose comparison matters. By default, those that the run has stored."""
    precision: Annotated[float | Literal["none"], BeforeValidator(_precision)] | None = None
    """Stop once each 95% CI is within ± this many points. By default, the run's rule holds."""
    seats: Seats | None = None
    """For `p2b arena`, the number of clubs in a league that agents run. By default, one each."""

    def check_solo(self) -> None:
        """Raise `InputError` if the experiment needs a league shared by agents (`p2b arena`)."""
        if self.seats:
            raise InputError("seats is a setting of an arena; play this track with p2b arena")

    def check_unpractised(self, where: str, reason: str) -> None:
        if any(self.practice):
            raise InputError(f"--practice cannot be used {where}, since {reason}")

    def specs(self, agents: int, edition: Edition) -> list[EpisodeSpec]:
        """Return an episode spec for each combination of game options, ordered by seed.

        With that order, a run that is cut short has covered all combinations equally. `agents` is
        the number of agents, used only to check the limit on episodes.
        """
        axes: dict[str, list[Any]] = {
            "seed": self.seeds,
            "scenario": self.scenario,
            "world": self.world,
            "seasons": self.seasons,
            "control": self.control,
            "tier": self.tier,
            "knowledge": [*map(edition.knowledge_for, self.knowledge or ())]
            or [edition.usual_knowledge],
        }
        worlds = len(self.seeds) * len(self.scenario)
        plays = worlds * len(self.practice) + max(self.practice)
        count = math.prod(map(len, axes.values())) // worlds * plays * agents * self.repeats
        if count > _MAX_EPISODES:
            raise InputError(f"that grid has {count:,} episodes; the limit is {_MAX_EPISODES:,}")
        return [
            EpisodeSpec(**dict(zip(axes, cell, strict=True))) for cell in product(*axes.values())
        ]


def split_label(scaffold: str | Path) -> tuple[str, str]:
    """Split `LABEL=NAME` into its parts. The label is empty if there is none."""
    label, equals, name = map(str.strip, str(scaffold).partition("="))
    return (label, name) if equals and not Path(scaffold).is_file() else ("", str(scaffold))


def _found_from(folder: Path, scaffold: str) -> str:
    label, name = split_label(scaffold)
    return f"{label}={find_toml('scaffold', name, folder)}".removeprefix("=")


def load_track(
    name: str | Path, overrides: Mapping[str, Any], models_file: str | Path | None = None
) -> Track:
    """Load an experiment's config, by bundled name or TOML path. `overrides` apply unless None."""
    path = find_toml("track", name)
    track = validated(Track, read_toml(path), path)
    # A scaffold's path in a track is relative to that track's folder.
    scaffolds = [x if names_a_class(x) else _found_from(path.parent, x) for x in track.scaffold]
    given = tidy_keys({k: v for k, v in overrides.items() if v is not None}, Track.model_fields)
    flags = validated(Track, given)
    models = dict(track.models)
    if models_file is not None:
        models |= validated(ModelsFile, read_toml(Path(models_file)), Path(models_file)).models
    update = {"scaffold": scaffolds} | {key: getattr(flags, key) for key in given}
    return track.model_copy(update=update | {"models": models | flags.models})


def grid_of(usual: Mapping[str, Any], given: Mapping[str, Any]) -> Track:
    """Return an experiment config that has only game options and seeds, and no agents.

    Values in `given` that are not None override the defaults in `usual`.
    """
    chosen = {key: value for key, value in given.items() if value is not None}
    return validated(Track, {**usual, **tidy_keys(chosen, GRID_KEYS)})
