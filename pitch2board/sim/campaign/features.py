"""The observation features that the `campaign` edition adds."""

from typing import Annotated

from pitch2board.sim.campaign.records import (
    NEEDS_A_MATCH,
    PreparationRecord,
    after_drill,
    change_of,
    level_of,
    worth_met,
)
from pitch2board.sim.campaign.rules import MAX_DRILLS, MAX_QUALITIES
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.jit import Table, kernel

ByQuality = Annotated[Table[float], MAX_QUALITIES]


class DrillFeatures:
    standing: float
    blocked: float
    worth_today: float
    changes: ByQuality


class NeedFeatures:
    worth: float
    shortfalls: ByQuality


class CampaignFeatures:
    qualities: ByQuality
    drills: Annotated[Table[DrillFeatures], MAX_DRILLS]
    calendar: Annotated[Table[NeedFeatures], NEEDS_A_MATCH * ROUNDS]


@kernel
def describe_campaign(own: PreparationRecord, out: CampaignFeatures) -> None:
    """Scale the levels, drills and needs to come. A need's row holds the levels still to gain."""
    for drill in range(own.drill_count):
        row, levels = out.drills[drill], after_drill(own, own.levels, drill)
        row.standing, row.blocked = drill == own.drill, levels == own.levels
        if own.drilled < ROUNDS:
            row.worth_today = 0.1 * worth_met(own, levels, own.drilled)
        for quality in range(own.quality_count):
            row.changes[quality] = 0.5 * change_of(own.drills[drill], quality)
    first = NEEDS_A_MATCH * own.drilled
    for quality in range(own.quality_count):
        level = level_of(own.levels, quality)
        out.qualities[quality] = level / own.limit
        for index in range(first, len(own.needs)):
            need, shown = own.needs[index], out.calendar[index - first]
            shown.worth = 0.1 * need.worth
            if level_of(need.levels, quality) > 0:
                # Less half a level, so that a level just reached differs from one not asked.
                shown.shortfalls[quality] = (level_of(need.levels, quality) - level - 0.5) / 8.0
