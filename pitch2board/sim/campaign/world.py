"""The `campaign` edition's mechanics: draws each season's drills and needs, and runs a drill."""

import numpy as np

from pitch2board.sim.campaign.records import (
    EACH_QUALITY,
    NEEDS_A_MATCH,
    PreparationRecord,
    after_drill,
    change_of,
    level_of,
    reaches,
    worth_met,
)
from pitch2board.sim.engine.calendar import fixture_of
from pitch2board.sim.engine.football import grow, rounded
from pitch2board.sim.engine.rng import Purpose, keyed, mix, third, unit
from pitch2board.sim.engine.state import Side, World, witness
from pitch2board.sim.jit import kernel, wipe
from pitch2board.sim.seat.state import Seat

# The changes that a drill may make, each to another quality. They sum to zero, since a team that
# could hoard levels would do almost as well by habit as by plan.
_SHAPES = np.array([(2, 1, -1, -2), (2, -1, -1, 0), (1, 1, -1, -1), (1, -1, 0, 0)])
_LARGEST_CHANGE = 2
_STEEPNESS = 2.35  # log odds of points, per log rate of goals; fitted to replayed matches
_IN_ORDER = 0x06050403020100  # the qualities' numbers, packed as levels are


@kernel
def draw_season(world: World, seat: Seat) -> None:
    """Reset an agent's qualities, and draw the season's drills and needs.

    Every club of a world gets the same ones. Only the needs' worths depend on its own fixtures.
    """
    rules, own = world.campaign, seat.preparation
    wipe(own)
    own.quality_count, own.drill_count, own.limit = rules.qualities, rules.drills, rules.limit
    own.levels = rules.start * (EACH_QUALITY & (1 << 8 * rules.qualities) - 1)
    attempt = 0
    while not _draw_drills(own, keyed(world.key, Purpose.DRILLS, attempt, world.season)):
        attempt += 1
    theme = 0
    for index in range(len(own.needs)):
        need, key = own.needs[index], keyed(world.key, Purpose.NEEDS, index, world.season)
        # Large needs come in runs on the same qualities, so one effort can serve several matches.
        if index == 0 or third(key, 0) < rules.theme_changes:
            theme = _shuffled(mix(key, 0), rules.qualities)
        is_large = third(key, 1) < rules.large_share
        kind = rules.large if is_large else rules.small
        order = theme if is_large else _shuffled(mix(key, 1), rules.qualities)
        for place in range(rules.need_size):
            rise = _between(kind.rise[0], kind.rise[1], unit(mix(key, 2 + place)))
            level = rules.start + rounded(2.0 * rise / rules.need_size)
            # A match's second need differs in its last quality, or one of two would be pointless.
            quality = level_of(
                order, place + index % NEEDS_A_MATCH * (place == rules.need_size - 1)
            )
            need.levels += min(max(level, 1), rules.limit) << 8 * quality
        need.bonus = rounded(_between(kind.bonus[0], kind.bonus[1], third(key, 2)))
        gap = _advantage(world, seat.club, index // NEEDS_A_MATCH)
        gain = _points_at(world, gap + need.bonus) - _points_at(world, gap)
        need.worth = max(rounded(10.0 * gain), 1)


@kernel
def _between(low: int, high: int, share: float) -> float:
    """Map a share from 0 to 1 to a number that rounds evenly to those from `low` to `high`."""
    return low - 0.5 + share * (high - low + 1)


@kernel
def _shuffled(key: int, count: int) -> int:
    """Return the numbers below `count` in a random order, packed a byte each (Fisher and Yates)."""
    order = _IN_ORDER
    for place in range(1, count):
        other = mix(key, place) % (place + 1)
        both = level_of(order, place) ^ level_of(order, other)
        order ^= both << 8 * place ^ both << 8 * other
    return order


@kernel
def _draw_drills(own: PreparationRecord, key: int) -> bool:
    """Draw the drills, and return whether they are all different and move every quality.

    The last undoes one of each of the others, so that any level can be won back.
    """
    last = own.drill_count - 1
    own.drills[last] = 0
    for drill in range(last):
        order = _shuffled(mix(key, 2 * drill), own.quality_count)
        shape = mix(key, 2 * drill + 1) % len(_SHAPES)
        own.drills[drill] = 0
        for place in range(4):
            own.drills[drill] += _SHAPES[shape, place] << 8 * level_of(order, place)
        own.drills[last] -= own.drills[drill]
    is_sound = own.drills[last] != 0
    for drill in range(own.drill_count):
        for other in range(drill):
            is_sound &= own.drills[drill] != own.drills[other]
    for quality in range(own.quality_count):
        most = 0
        for drill in range(own.drill_count):
            most = max(most, abs(change_of(own.drills[drill], quality)))
        is_sound &= 0 < most <= _LARGEST_CHANGE
    return is_sound


@kernel
def _advantage(world: World, club: int, match: int) -> float:
    """Forecast a club's lead in rating points in a match, from reputations, which are public."""
    opponent, at_home = fixture_of(world, club, match)
    venue = world.rules.match.home_advantage * (1.0 if at_home else -1.0)
    return world.clubs[club].standing - world.clubs[opponent].standing + venue


@kernel
def _points_at(world: World, advantage: float) -> float:
    """Return the league points to expect with a lead of `advantage` rating points."""
    play = world.rules.match
    per_point = play.chances_per_point + play.finishing_per_point + 2.0 * play.possession_per_point
    return 3.0 / (1.0 + grow(-_STEEPNESS * per_point * advantage))


@kernel
def run_drill(world: World, own: PreparationRecord, side: Side) -> None:
    """Run the standing drill before a match, and give `side` the bonus of any need it meets."""
    own.levels = after_drill(own, own.levels, own.drill)
    own.met, bonus = worth_met(own, own.levels, own.drilled), 0
    for need in own.needs[NEEDS_A_MATCH * own.drilled : NEEDS_A_MATCH * (own.drilled + 1)]:
        if need.worth == own.met and reaches(own.levels, need.levels):
            bonus = max(bonus, need.bonus)
    for line in side.sheet[: side.headcount]:
        line.rating += bonus
    own.gained += own.met
    own.drilled += 1
    witness(world, side.club, own.levels)
