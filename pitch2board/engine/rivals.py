"""How rival clubs buy players. They judge by reputation, so deals reveal no hidden ability."""

from pitch2board.engine.calendar import open_window, today
from pitch2board.engine.football import NOBODY, POSITION_COUNT
from pitch2board.engine.futures import fortune, is_simulated
from pitch2board.engine.offices import is_managed
from pitch2board.engine.rng import Purpose, bell, keyed, third
from pitch2board.engine.squads import count_above, depth, least_depth, places_for
from pitch2board.engine.state import Club, World
from pitch2board.engine.transfers import asking_price, can_sign, is_for_sale, transfer, would_join
from pitch2board.engine.valuation import usefulness, wage_demand
from pitch2board.jit import Table, kernel


@kernel
def trade(world: World) -> None:
    """Give each rival club a chance to sign one player on a market day.

    The club that goes first is drawn at random each day.
    """
    first = keyed(fortune(world, world.key), Purpose.SHOPPING, 0, today(world)) % world.club_count
    chance = world.rules.rivals.shopping[open_window(world)]
    for turn in range(world.club_count):
        index = (first + turn) % world.club_count
        club = world.clubs[index]
        draw = keyed(fortune(world, club.key), Purpose.SHOPPING, 0, today(world))
        has_room = club.headcount < world.rules.squad.largest
        shops = not is_managed(world, index) and is_simulated(world, index)
        if shops and has_room and third(draw, 0) < chance:
            _shop(world, index, int(third(draw, 1) * POSITION_COUNT))


@kernel
def _need(world: World, club: Club, first: int) -> tuple[int, float]:
    """Return the position that a club wants to buy for, and the lowest reputation it will accept.

    A position with too few players takes priority. Otherwise the club takes the first position in
    its formation, counting from `first`. It seeks a backup if it lacks good ones there, and a
    better starter if not.
    """
    rivals = world.rules.rivals
    for step in range(POSITION_COUNT):
        position = (first + step) % POSITION_COUNT
        if depth(world, club, position) < least_depth(club, position):
            return position, club.standing - 2.0 * rivals.cover_gap
    position = first
    while places_for(club, position) == 0:
        position = (position + 1) % POSITION_COUNT
    places, cover = places_for(club, position), club.standing - rivals.cover_gap
    if count_above(world, club, position, cover) < 2 * places:
        return position, cover
    weakest = 0.0
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        if player.position == position and (
            count_above(world, club, position, player.reputation) == places - 1
        ):
            weakest = player.reputation
    return position, weakest + rivals.upgrade


@kernel
def _shop(world: World, index: int, first_position: int) -> None:
    club = world.clubs[index]
    position, least = _need(world, club, first_position)
    free = world.free_agents[: world.free_count]
    best, appeal = _best_among(world, club, free, position, least, NOBODY, 0.0)
    for visit in range(world.rules.rivals.clubs_browsed):
        draw = keyed(fortune(world, club.key), Purpose.BROWSING, visit, today(world))
        seller = draw % world.club_count
        if seller != index:
            squad = world.clubs[seller].squad[: world.clubs[seller].headcount]
            best, appeal = _best_among(world, club, squad, position, least, best, appeal)
    if best != NOBODY:
        transfer(world, best, index, asking_price(world, world.players[best]))


@kernel
def _best_among(
    world: World, club: Club, rows: Table[int], position: int, least: float, best: int, bar: float
) -> tuple[int, float]:
    """Return the row and appeal of the most appealing player in `rows` whom the club can sign.

    He must play in `position` and have a reputation of at least `least`. If no such player's appeal
    is above `bar`, returns `(best, bar)` unchanged.
    """
    rules = world.rules
    wage_room = club.wage_budget * (1.0 - rules.rivals.wage_reserve) - club.wage_bill
    for row in rows:
        player = world.players[row]
        if (player.position != position) | (player.reputation < least):
            continue
        if not would_join(world, player, club) or wage_demand(rules, player) > wage_room:
            continue
        taste = rules.rivals.taste_sd * bell(keyed(club.key, Purpose.TASTE, player.key, 0))
        appeal = usefulness(player) + taste
        if appeal <= bar or not is_for_sale(world, player):
            continue
        if can_sign(world, club, player, asking_price(world, player)):
            best, bar = row, appeal
    return best, bar
