"""The `fog` edition's mechanics: hidden play-style matchups, shuffled fixtures and facilities."""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pitch2board.sim.engine.finance import expected_revenue
from pitch2board.sim.engine.football import DIVISION_SIZE, ELEVEN, STYLE_COUNT, WEEKS, round_money
from pitch2board.sim.engine.futures import fortune
from pitch2board.sim.engine.rng import Purpose, keyed
from pitch2board.sim.engine.state import (
    Headline,
    Office,
    Player,
    Side,
    World,
    announce,
    is_managed,
    office_of,
    times_used,
    witness,
)
from pitch2board.sim.fog.records import FACILITY_COUNT, MEDICAL, TRAINING
from pitch2board.sim.jit import kernel


def _balanced_tables() -> NDArray[np.int8]:
    """Return every table in which each play style beats two others, loses to two and ties one."""
    pairs, tables = list(combinations(range(STYLE_COUNT), 2)), []
    for level in combinations(pairs, STYLE_COUNT // 2):
        if len({style for pair in level for style in pair}) == STYLE_COUNT:
            rows, columns = np.array([pair for pair in pairs if pair not in level]).T
            signs = 1 - 2 * (np.arange(2 ** len(rows))[:, None] >> np.arange(len(rows)) & 1)
            table = np.zeros((len(signs), STYLE_COUNT, STYLE_COUNT), np.int8)
            table[:, rows, columns], table[:, columns, rows] = signs, -signs
            tables.append(table[~table.sum(axis=2).any(axis=1)])
    return np.concatenate(tables)


# An entry is 1 where the row's style beats the column's. No style is better overall, so the
# reference policy, which always plays one style, is about equally strong in every world.
STYLE_TABLES = _balanced_tables()


@kernel
def draw_style_table(world: World) -> None:
    """Draw which play style beats which, and write the table into the world's copy of the rules."""
    matchup: Any = world.rules.tactics.matchup
    drawn = keyed(world.key, Purpose.STYLE_TABLE, 0, 0) % len(STYLE_TABLES)
    for style in range(STYLE_COUNT):
        for other in range(STYLE_COUNT):
            beats = STYLE_TABLES[drawn, style, other] > 0
            matchup[style][other] = world.fog.styles.edge if beats else 0.0


@kernel
def shuffle_rounds(world: World) -> None:
    """Shuffle the order of this season's rounds, so that venues and opponents follow no pattern.

    Each half of the season is shuffled separately.
    """
    half, key = DIVISION_SIZE - 1, fortune(world, world.key)
    for first in (0, half):
        for own in range(first, first + half):
            lot, ahead = (keyed(key, Purpose.ROUND_ORDER, own, world.season), own), 0
            for other in range(first, first + half):
                ahead += int((keyed(key, Purpose.ROUND_ORDER, other, world.season), other) < lot)
            world.round_shifts[own] = first + ahead - own


@kernel
def level_at(world: World, club: int, facility: int) -> int:
    return office_of(world, club).facilities[facility].level if is_managed(world, club) else 0


@kernel
def next_cost(world: World, club: int, facility: int) -> int:
    """Return the cost in euros of a facility's next level, or 0 if there is no higher level.

    A level that is being built counts as already reached.
    """
    costs, site = world.fog.facilities.costs, office_of(world, club).facilities[facility]
    level = site.level + int(site.days_left > 0)
    if level == len(costs):
        return 0
    return round_money(costs[level] * expected_revenue(world.rules, world.clubs[club]))


@kernel
def invest(world: World, club_index: int, facility: int) -> int:
    """Pay for a facility's next level and start building it. Return the cost in euros."""
    club, site = world.clubs[club_index], office_of(world, club_index).facilities[facility]
    cost = next_cost(world, club_index, facility)
    club.transfer_budget -= cost
    club.balance -= cost
    club.books.costs += cost
    site.days_left = world.fog.facilities.building_days
    site.upkeep += int(world.fog.facilities.upkeep * cost)
    witness(world, facility, cost)
    return cost


@kernel
def run_facilities(world: World, office: Office, pay_day: bool) -> None:
    """Advance a club's building work by one day, and pay a week's upkeep if `pay_day` is true."""
    for facility in range(FACILITY_COUNT):
        site = office.facilities[facility]
        if site.days_left == 1:
            site.level += 1
            announce(world, office.club, Headline.FACILITY_READY, 0, facility)
        site.days_left = max(site.days_left - 1, 0)
        if pay_day and site.upkeep > 0:
            world.clubs[office.club].balance -= site.upkeep // WEEKS
            world.clubs[office.club].books.costs += site.upkeep // WEEKS


@kernel
def yearly_gain(world: World, player: Player) -> float:
    """Return the rating points a year that a player gains from training and medical facilities."""
    rules, gain = world.fog.facilities, 0.0
    if player.age <= rules.growth_until_age:
        gain += rules.growth * level_at(world, player.club, TRAINING)
    if player.age >= rules.decline_from_age:
        gain += rules.decline_saved * level_at(world, player.club, MEDICAL)
    return gain


@kernel
def injury_share(world: World, club: int) -> float:
    """Return the factor by which a club's medical facility multiplies injury risk (1 with none)."""
    return 1.0 - world.fog.facilities.injuries_saved * level_at(world, club, MEDICAL)


@kernel
def adjust_sheet(world: World, side: Side) -> None:
    """Adjust an agent's team for an overused play style, medical care and form on the day."""
    switches, club, office = world.switches, world.clubs[side.club], office_of(world, side.club)
    uses = times_used(club.recent[: club.recent_count], side.style)
    for index in range(side.headcount):
        line = side.sheet[index]
        if switches.style_habits:
            line.rating -= world.fog.styles.habit_cost[uses]
        if switches.facilities:
            line.risk *= injury_share(world, side.club)
        has_notice = switches.notices and world.players[line.row].number == office.swung_player
        if has_notice and index < ELEVEN:
            line.rating += office.swing
            line.unseen += office.swing
