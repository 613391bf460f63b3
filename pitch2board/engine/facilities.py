"""A managed club's facilities in `fog`: its academy, medical staff and training ground."""

from pitch2board.engine.chronicle import announce, witness
from pitch2board.engine.finance import expected_revenue
from pitch2board.engine.football import FACILITY_COUNT, MEDICAL, TRAINING, WEEKS
from pitch2board.engine.maths import round_money
from pitch2board.engine.offices import is_managed, office_of
from pitch2board.engine.state import Headline, Office, Player, World
from pitch2board.jit import kernel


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
    """Return the ovr points a year that a player gains from training and medical facilities."""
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
