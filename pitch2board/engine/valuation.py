"""What the football world thinks a player is worth. It knows his reputation, never his ability."""

from pitch2board.engine.compiler import kernel
from pitch2board.engine.football import NOBODY
from pitch2board.engine.maths import grow, round_money
from pitch2board.engine.squads import is_staying
from pitch2board.engine.state import Club, Player, World
from pitch2board.settings.rules import OLDEST, YOUNGEST, Rules


@kernel
def age_index(age: int) -> int:
    return min(max(age, YOUNGEST), OLDEST) - YOUNGEST


@kernel
def usual_change(rules: Rules, position: int, age: int) -> float:
    """Rating points that a player usually gains or loses in a year."""
    return rules.ageing.change[age_index(age - rules.ageing.later_peak[position])]


@kernel
def usual_growth(rules: Rules, position: int, age: int) -> float:
    """Rating points that a player usually has still to gain."""
    total = 0.0
    while age <= OLDEST and usual_change(rules, position, age) > 0.0:
        total += usual_change(rules, position, age)
        age += 1
    return total


@kernel
def usefulness(rules: Rules, player: Player) -> float:
    """Reputation, with credit for growth to come and a debit for next year's decline."""
    growth = usual_growth(rules, player.position, player.age)
    decline = min(0.0, usual_change(rules, player.position, player.age))
    return player.reputation + rules.rivals.prospect_weight * growth + decline


@kernel
def market_value(world: World, player: Player) -> int:
    if player.academy or player.retiring:
        return 0
    market = world.rules.market
    value = market.value * grow(market.value_per_point * (player.reputation - market.pivot_rating))
    value *= market.value_by_age[age_index(player.age)]
    if player.club != NOBODY and player.last_season == world.season:
        value *= market.last_year_value
    return round_money(value)


@kernel
def wage_demand(rules: Rules, player: Player) -> int:
    market = rules.market
    premium = grow(market.wage_per_point * (player.reputation - market.pivot_rating))
    return round_money(market.wage * premium)


@kernel
def usual_contract(rules: Rules, player: Player) -> int:
    """The seasons that a board offers."""
    market = rules.market
    return max(1, min(market.contract_until_age - player.age, market.longest_contract - 1))


@kernel
def squad_value(world: World, club: Club, only_staying: bool) -> int:
    total = 0
    for row in club.squad[: club.headcount]:
        if not only_staying or is_staying(world, world.players[row]):
            total += market_value(world, world.players[row])
    return total
