"""The schema of the rules that the `campaign` edition adds.

`calibration/rules-campaign.toml` has the values and units. In a world of any other edition, all of
these values are zero.
"""

from typing import Annotated, Self

from annotated_types import Interval
from pydantic import model_validator

from pitch2board.sim.fog.rules import FogRules
from pitch2board.sim.rules import Rules, Section, Share, Two

# An exact plan visits every set of levels: 31 thousand with five qualities, 6 million with seven.
MAX_QUALITIES, MAX_DRILLS, MAX_LEVEL = 7, 10, 15


class NeedRules(Section):
    rise: Two[Annotated[int, Interval(ge=-MAX_LEVEL, le=MAX_LEVEL)]]
    bonus: Two[Annotated[int, Interval(ge=0, le=40)]]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.rise[0] > self.rise[1] or self.bonus[0] > self.bonus[1]:
            raise ValueError("rise and bonus must each be the least, then the most")
        return self


class Campaign(Section):
    qualities: Annotated[int, Interval(ge=4, le=MAX_QUALITIES)]
    drills: Annotated[int, Interval(ge=4, le=MAX_DRILLS)]
    need_size: Annotated[int, Interval(ge=1, le=4)]
    limit: Annotated[int, Interval(ge=4, le=MAX_LEVEL)]
    start: Annotated[int, Interval(ge=2, le=MAX_LEVEL - 2)]
    large_share: Share
    theme_changes: Share
    small: NeedRules
    large: NeedRules

    @model_validator(mode="after")
    def _is_playable(self) -> Self:
        if self.drills < self.qualities or self.need_size >= self.qualities:
            raise ValueError("qualities must be more than need_size, and at most drills")
        if self.start > self.limit - 2:
            raise ValueError("start must be at least 2 below limit")
        return self


class CampaignRules(FogRules):
    campaign: Campaign


def drill_count(rules: Rules) -> int:
    """Return how many drills a team can choose from, which is 0 outside `campaign`."""
    return rules.campaign.drills if isinstance(rules, CampaignRules) else 0
