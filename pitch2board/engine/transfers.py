"""The prices and conditions of transfers, which are the same for every buying club."""

from pitch2board.engine.calendar import window_number
from pitch2board.engine.chronicle import witness
from pitch2board.engine.finance import can_pay_wage
from pitch2board.engine.football import NOBODY
from pitch2board.engine.futures import fortune_of_window
from pitch2board.engine.maths import round_money
from pitch2board.engine.offices import is_managed
from pitch2board.engine.rng import Purpose, keyed, unit
from pitch2board.engine.squads import (
    depth,
    detach,
    is_starter,
    join,
    least_depth,
    senior_count,
    update_standing,
)
from pitch2board.engine.state import Club, Player, World
from pitch2board.engine.valuation import market_value, usual_contract, wage_demand
from pitch2board.jit import kernel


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
    club, rules = world.clubs[player.club], world.rules
    return senior_count(world, club) > rules.squad.smallest + rules.market.seller_margin and (
        depth(world, club, player.position) > least_depth(club, player.position)
    )


@kernel
def usual_price(world: World, player: Player) -> float:
    market = world.rules.market
    if player.club == NOBODY:
        markup = market.free_agent_price
    else:
        markup = market.starter_price if is_starter(world, player) else market.spare_price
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
    detach(world, row)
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
        update_standing(world, seller)
    player.wage = wage_demand(rules, player)
    player.last_season = world.season + max(usual_contract(rules, player) - 1, 1)
    player.moved_in = window_number(world)
    player.morale = rules.health.settled_morale
    join(world, row, buyer_index)
    update_standing(world, buyer)
    witness(world, player.key, buyer_index)
    witness(world, player.key, fee)
