"""Transfers: their prices and conditions, and how rival clubs choose whom to buy."""

from pitch2board.sim.engine import squads
from pitch2board.sim.engine.calendar import open_window, today, window_number
from pitch2board.sim.engine.finance import can_pay_wage
from pitch2board.sim.engine.football import NOBODY, POSITION_COUNT, round_money
from pitch2board.sim.engine.futures import fortune, fortune_of_window, is_simulated
from pitch2board.sim.engine.rng import Purpose, bell, keyed, third, unit
from pitch2board.sim.engine.state import Club, Player, World, is_managed, witness
from pitch2board.sim.engine.valuation import market_value, usefulness, usual_contract, wage_demand
from pitch2board.sim.jit import Table, kernel


@kernel
def may_move(world: World, player: Player) -> bool:
    """Return whether a player can be transferred.

    He cannot if he is an academy fill-in, is retiring, or has already moved in this window.
    """
    return not (player.academy or player.retiring or player.moved_in == window_number(world))


@kernel
def would_join(world: World, player: Player, club: Club) -> bool:
    return player.reputation <= club.standing + world.rules.market.ambition


@kernel
def is_for_sale(world: World, player: Player) -> bool:
    """Return whether a player can be bought: he is a free agent, or a rival club can spare him."""
    if is_managed(world, player.club) or not may_move(world, player):
        return False
    if player.club == NOBODY:
        return True
    club, rules, position = world.clubs[player.club], world.rules, player.position
    if squads.senior_count(world, club) <= rules.squad.smallest + rules.market.seller_margin:
        return False
    return squads.depth(world, club, position) > squads.least_depth(club, position)


@kernel
def usual_price(world: World, player: Player) -> float:
    market = world.rules.market
    if player.club == NOBODY:
        markup = market.free_agent_price
    else:
        markup = market.starter_price if squads.is_starter(world, player) else market.spare_price
    return markup * market_value(world, player)


@kernel
def asking_price(world: World, player: Player) -> int:
    """Return the lowest fee, in euros, that a player's club will accept in this transfer window.

    For a free agent, it is the signing fee that he asks himself.
    """
    window = window_number(world)
    draw = keyed(fortune_of_window(world, player.key, window), Purpose.PRICE, 0, window)
    mood = 2.0 * unit(draw) - 1.0
    return round_money(usual_price(world, player) * (1.0 + world.rules.market.price_spread * mood))


@kernel
def can_sign(world: World, club: Club, player: Player, fee: int) -> bool:
    return (
        club.headcount < world.rules.squad.largest
        and fee <= club.transfer_budget
        and can_pay_wage(club, wage_demand(world.rules, player))
    )


@kernel
def transfer(world: World, row: int, buyer_index: int, fee: int) -> None:
    rules, player, buyer = world.rules, world.players[row], world.clubs[buyer_index]
    seller_index = player.club
    if world.deal_count < len(world.deals):
        deal = world.deals[world.deal_count]
        deal.row, deal.seller, deal.buyer, deal.fee = row, seller_index, buyer_index, fee
        world.deal_count += 1
    squads.detach(world, row)
    buyer.balance -= fee
    buyer.transfer_budget -= fee
    if seller_index == NOBODY:
        buyer.books.signing_fees += fee
    else:
        seller = world.clubs[seller_index]
        buyer.books.fees_paid += fee
        seller.books.fees_received += fee
        seller.balance += fee
        seller.transfer_budget += int(rules.finance.sales_share * fee)
        squads.update_standing(world, seller)
    player.wage = wage_demand(rules, player)
    player.last_season = world.season + max(usual_contract(rules, player) - 1, 1)
    player.moved_in = window_number(world)
    player.morale = rules.health.settled_morale
    squads.join(world, row, buyer_index)
    squads.update_standing(world, buyer)
    witness(world, player.key, buyer_index)
    witness(world, player.key, fee)


@kernel
def trade(world: World) -> None:
    """Give each computer-run club a chance to sign one player, on a transfer-window day.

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

    Positions are checked in order from `first`, and one with too few players takes priority.
    Otherwise the club takes the first that its formation uses. It seeks a backup if it lacks good
    ones there, and a better starter if not.
    """
    rivals = world.rules.rivals
    for step in range(POSITION_COUNT):
        position = (first + step) % POSITION_COUNT
        if squads.depth(world, club, position) < squads.least_depth(club, position):
            return position, club.standing - 2.0 * rivals.cover_gap
    position = first
    while squads.places_for(club, position) == 0:
        position = (position + 1) % POSITION_COUNT
    places, cover = squads.places_for(club, position), club.standing - rivals.cover_gap
    if squads.count_above(world, club, position, cover) < 2 * places:
        return position, cover
    weakest = 0.0
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        if player.position == position and (
            squads.count_above(world, club, position, player.reputation) == places - 1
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
    """Return (index, rating) for the player in `rows` whom the club rates highest and can sign.

    He must play in `position` and have a reputation of at least `least`. `best` and `bar` are the
    index and rating of the best player found so far, and are returned if nobody beats him.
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
