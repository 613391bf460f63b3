"""The `campaign` edition's data, and the two rules that play, scripts and planning all share.

The levels of a team's qualities are packed in one integer, a byte for each, with the first quality
lowest. So one addition applies a drill, and one subtraction compares levels with a need.
"""

from typing import Annotated

from pitch2board.sim.campaign.rules import MAX_DRILLS, MAX_QUALITIES
from pitch2board.sim.engine.football import ROUNDS
from pitch2board.sim.jit import Table, inlined

NEEDS_A_MATCH = 2
EACH_QUALITY = sum(1 << 8 * quality for quality in range(MAX_QUALITIES))  # a 1 in every byte
_TOP_BITS = 128 * EACH_QUALITY  # added to levels, so that no byte borrows from the next


class NeedRecord:
    levels: int  # packed; 0 for a quality that it does not ask for
    bonus: int  # rating points on every player, in its match
    worth: int  # what that bonus is expected to gain, in tenths of a league point


class PreparationRecord:
    """A team's qualities, and this season's drills and needs. An agent is shown all of it."""

    quality_count: int
    drill_count: int  # 0 in other editions
    limit: int  # the highest level
    levels: int  # packed
    drill: int  # the standing plan's, from 0
    drilled: int  # how many of this season's matches have had their drill
    met: int  # the worth of the need that the last drill met, in tenths of a league point
    gained: int  # the sum of those this season
    drills: Annotated[Table[int], MAX_DRILLS]  # what each adds to the packed levels
    needs: Annotated[Table[NeedRecord], NEEDS_A_MATCH * ROUNDS]


@inlined
def level_of(levels: int, quality: int) -> int:
    return levels >> 8 * quality & 255


@inlined
def change_of(drill: int, quality: int) -> int:
    return level_of(drill + _TOP_BITS, quality) - 128


@inlined
def reaches(levels: int, least: int) -> bool:
    """Return whether every one of the packed `levels` is at least that in `least`."""
    return (levels + _TOP_BITS - least) & _TOP_BITS == _TOP_BITS


@inlined
def after_drill(own: PreparationRecord, levels: int, drill: int) -> int:
    """Return `levels` after a drill. It changes nothing if it would take one out of bounds."""
    moved = levels + own.drills[drill]
    return moved if reaches(moved, 0) and reaches(own.limit * EACH_QUALITY, moved) else levels


@inlined
def worth_met(own: PreparationRecord, levels: int, match: int) -> int:
    """Return the highest worth among the match's needs that `levels` meet, or 0."""
    worth = 0
    for index in range(NEEDS_A_MATCH * match, NEEDS_A_MATCH * (match + 1)):
        need = own.needs[index]
        worth = max(worth, need.worth * reaches(levels, need.levels))
    return worth
