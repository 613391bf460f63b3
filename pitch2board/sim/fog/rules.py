"""The schema of the rules that the `fog` edition adds.

`calibration/rules-fog.toml` has the values and units. In a world of any other edition, all of these
values are zero.
"""

from typing import Annotated, Self

from annotated_types import Interval
from pydantic import model_validator

from pitch2board.sim.rules import (
    Count,
    Positive,
    Rules,
    ScenarioRules,
    Section,
    Share,
    Six,
    Size,
    Three,
)
from pitch2board.vocabulary import Scenario, Tier

LONGEST_LAG = 60  # matchdays
Lag = Annotated[int, Interval(ge=1, le=LONGEST_LAG)]


class StyleRules(Section):
    edge: Size
    reading_sd: Positive
    possession_sd: Size
    habit_cost: Six[Size]


class AbilityRules(Section):
    error_sd: Size
    rating_sd: Positive


class NoticeRules(Section):
    a_season: Annotated[float, Interval(ge=0, le=25)]
    lags_from: Three[Annotated[int, Interval(ge=1, le=30)]]
    longest_lag: Lag
    swing: Size
    starts: Share
    withdrawn: Share

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.lags_from[0] < self.lags_from[1] < self.lags_from[2] <= self.longest_lag:
            raise ValueError("lags_from must be strictly increasing, and at most longest_lag")
        return self


class FacilityRules(Section):
    costs: Three[Share]
    upkeep: Share
    building_days: Count
    youth_gain: Size
    more_youth: Annotated[float, Interval(ge=0, le=1)]
    growth: Size
    growth_until_age: Count
    decline_saved: Size
    decline_from_age: Count
    injuries_saved: Annotated[float, Interval(ge=0, le=0.3)]


class Fog(Section):
    styles: StyleRules
    ability: AbilityRules
    notices: NoticeRules
    facilities: FacilityRules


class FogRules(Rules):
    fog: Fog

    def goal_for(self, scenario: Scenario, tier: Tier) -> ScenarioRules:
        """Return the scenario's rules, with no age or spending goal if the agent cannot trade."""
        goal = super().goal_for(scenario, tier)
        beyond_a_coach = {"goal_younger": False, "goal_net_spend": -1}
        return goal.model_copy(update=beyond_a_coach) if tier is Tier.COACH else goal


def fog_of(rules: Rules) -> Fog | None:
    """The `[fog]` section of the rules, or None for an edition without one."""
    return rules.fog if isinstance(rules, FogRules) else None
