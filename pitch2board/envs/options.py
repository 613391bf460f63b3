"""The environments' keyword arguments, and the episode that each seed selects."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, InstanceOf

from pitch2board.game.editions import Edition, edition_of, load_rules
from pitch2board.inputs import InputError, Written, unknown, validated
from pitch2board.sim import spec
from pitch2board.sim.rules import Rules
from pitch2board.vocabulary import (
    MAX_SEED,
    Choice,
    Control,
    ObservationFormat,
    Scenario,
    Tier,
    WorldSize,
)

_Scenarios = Annotated[spec.Levels[spec.ScenarioName], BeforeValidator(spec.scenario_items)]


class Interface(Choice):
    TENSOR = "tensor"
    TEXT = "text"


class ActionSet(Choice):
    FULL = "full"
    SIMPLE = "simple"


class Reward(Choice):
    SCORE = "score"
    EXPECTED = "expected"


class RenderMode(Choice):
    ANSI = "ansi"
    RGB_ARRAY = "rgb_array"


class Options(Written):
    tier: spec.TierName = Tier.MANAGER
    scenario: _Scenarios = Field(default=list(Scenario))
    seasons: spec.Seasons = 1
    control: spec.ControlName = Control.PREMATCH
    world: spec.WorldName = WorldSize.MEDIUM
    knowledge: spec.KnowledgeName | None = None
    salt: str = Field(default=spec.PRACTICE_SALT, repr=False)
    rules: InstanceOf[Rules]
    interface: Annotated[Interface, BeforeValidator(Interface.parse)] = Interface.TENSOR
    actions: Annotated[ActionSet, BeforeValidator(ActionSet.parse)] = ActionSet.FULL
    reward: Annotated[Reward, BeforeValidator(Reward.parse)] = Reward.SCORE
    replays: Annotated[int, spec.whole_number("replays", 1, 4096)] = 32
    observation: Annotated[ObservationFormat, BeforeValidator(ObservationFormat.parse)] = (
        ObservationFormat.TEXT
    )
    scaffold: str | Path = "stateless"
    unreadable_penalty: Annotated[float, Field(ge=0)] = 0.0
    steady_info: bool = False
    render_mode: Annotated[RenderMode, BeforeValidator(RenderMode.parse)] | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Options":
        keywords = dict(keywords)
        registered = keywords.pop("registered_tier", None)
        keywords["rules"] = load_rules(keywords.get("rules"), keywords.pop("edition", None))
        for key in keywords.keys() - cls.model_fields.keys():
            if key == "seed":
                raise InputError("seed is not a keyword of the environment; use reset(seed=...)")
            raise unknown("keyword", key, [*cls.model_fields, "edition"])
        edition = edition_of(keywords["rules"])
        keywords["knowledge"] = edition.knowledge_for(keywords.get("knowledge"))
        options = validated(cls, keywords)
        if registered not in (None, options.tier):
            warnings.warn(
                f"tier={options.tier.value!r} makes this a {options.tier.title()}, though its id "
                f"is the {registered.title()}'s; use the {options.tier.title()}'s own id",
                stacklevel=3,
            )
        return options

    @property
    def edition(self) -> Edition:
        return edition_of(self.rules)

    @property
    def reward_replays(self) -> int:
        return self.replays if self.reward is Reward.EXPECTED else 0

    def spec_for(
        self, seed: int | None, dice: np.random.Generator, options: Mapping[str, Any] | None
    ) -> spec.EpisodeSpec:
        """Return the settings of the episode that `reset(seed=seed, options=options)` starts."""
        for key in (options or {}).keys() - {"scenario", "minari_autoseed"}:  # Minari passes it on
            raise unknown("option of reset", key, ["scenario"])
        # Minari draws 64-bit seeds, but a world's seed has only 63 bits.
        seed = int(dice.integers(MAX_SEED)) if seed is None else seed & MAX_SEED
        return spec.EpisodeSpec.of(
            tier=self.tier,
            control=self.control,
            seasons=self.seasons,
            world=self.world,
            scenario=(options or {}).get("scenario", self.scenario[seed % len(self.scenario)]),
            seed=seed,
            knowledge=self.knowledge,
        )
