"""Players' market values and wage demands. They depend on reputation, never on true ability."""

from pitch2board.sim.engine.football import NOBODY, grow, round_money
from pitch2board.sim.engine.squads import is_staying
from pitch2board.sim.engine.state import Club, Player, World
from pitch2board.sim.jit import kernel
from pitch2board.sim.rules import OLDEST, YOUNGEST, Rules


@kernel
def age_index(age: int) -> int:
    return min(max(age, YOUNGEST), OLDEST) - YOUNGEST


@kernel
def usual_change(rules: Rules, position: int, age: int) -> float:
    """Return the rating points that a player of this position and age usually gains in a year.

    The result is negative for a player in decline.
    """
    return rules.ageing.change[age_index(age - rules.ageing.later_peak[position])]


@kernel
def usual_growth(rules: Rules, position: int, age: int) -> float:
    """Return the rating points that a player of this position and age usually has yet to gain."""
    total = 0.0
    while age <= OLDEST and usual_change(rules, position, age) > 0.0:
        total += usual_change(rules, position, age)
        age += 1
    return total


@kernel
def set_age(rules: Rules, player: Player, age: int) -> None:
    """Set a player's age, and update the rating points that he is expected to gain or lose.

    `promise`, which clubs add to his reputation, is part of that gain or the next year's loss.
    """
    player.age = age
    player.growth_to_come = usual_growth(rules, player.position, age)
    decline = min(0.0, usual_change(rules, player.position, age))
    player.promise = rules.rivals.prospect_weight * player.growth_to_come + decline


@kernel
def usefulness(player: Player) -> float:
    """Return how highly clubs rate a player, in rating points: reputation adjusted for age."""
    return player.reputation + player.promise


@kernel
def unrounded_value(world: World, player: Player) -> float:
    market = world.rules.market
    value = market.value * grow(market.value_per_point * (player.reputation - market.pivot_rating))
    value *= market.value_by_age[age_index(player.age)]
    in_last_year = (player.club != NOBODY) & (player.last_season == world.season)
    return value * (market.last_year_value if in_last_year else 1.0)


@kernel
def market_value(world: World, player: Player) -> int:
    return 0 if player.academy or player.retiring else round_money(unrounded_value(world, player))


@kernel
def wage_demand(rules: Rules, player: Player) -> int:
    market = rules.market
    premium = grow(market.wage_per_point * (player.reputation - market.pivot_rating))
    return round_money(market.wage * premium)


@kernel
def usual_contract(rules: Rules, player: Player) -> int:
    """Return the length, in seasons, of the contract that a board offers a player of this age."""
    market = rules.market
    return max(1, min(market.contract_until_age - player.age, market.longest_contract - 1))


@kernel
def squad_value(world: World, club: Club, only_staying: bool) -> int:
    total = 0
    for row in club.squad[: club.headcount]:
        if not only_staying or is_staying(world, world.players[row]):
            total += market_value(world, world.players[row])
    return total
