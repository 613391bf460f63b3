"""Rival clubs' offers for the agent's players, and the negotiation of their fees."""

from pitch2board.sim.engine.calendar import open_window, today
from pitch2board.sim.engine.football import NOBODY, round_money
from pitch2board.sim.engine.rng import Purpose, keyed, third, unit
from pitch2board.sim.engine.squads import senior_count
from pitch2board.sim.engine.state import Headline, Player, World, announce, is_managed
from pitch2board.sim.engine.transfers import can_sign, may_move, transfer, would_join
from pitch2board.sim.engine.valuation import market_value
from pitch2board.sim.jit import copy_into, kernel
from pitch2board.sim.seat.state import Effect, Seat


@kernel
def find_offer(world: World, seat: Seat, number: int) -> int:
    """Return the index in `seat.offers` of the open offer with this number, or NOBODY."""
    for index in range(seat.offer_count):
        offer = seat.offers[index]
        if offer.number == number and offer.arrives <= world.day:
            return index
    return NOBODY


@kernel
def drop_offer(seat: Seat, index: int) -> None:
    seat.offer_count -= 1
    for later in range(index, seat.offer_count):
        copy_into(seat.offers[later], seat.offers[later + 1])


@kernel
def _may_hear_more(world: World, seat: Seat) -> bool:
    window = open_window(world)
    most = world.rules.offers.most_by_window
    return window != NOBODY and seat.offers_this_season < most[window]


@kernel
def _number_offer(seat: Seat) -> int:
    seat.offers_this_season += 1
    seat.offers_ever += 1
    return seat.offers_ever


@kernel
def receive_offers(world: World, seat: Seat) -> None:
    club, rules = world.clubs[seat.club], world.rules.offers
    needs_spare = world.switches.offers_need_spare_players
    if needs_spare and senior_count(world, club) <= world.rules.squad.smallest:
        return
    for row in club.squad[: club.headcount]:
        player = world.players[row]
        chance = rules.listed_chance if player.listed else rules.unlisted_chance
        wanted = unit(keyed(player.key, Purpose.OFFER, 0, today(world))) < chance
        if wanted and _may_hear_more(world, seat) and may_move(world, player):
            _find_bidder(world, seat, row, player)


@kernel
def _find_bidder(world: World, seat: Seat, row: int, player: Player) -> None:
    """Try a few random clubs, and add an offer for the player from the first suitable one, if any.

    A club is suitable if it wants him, he would join it, and it can pay.
    """
    rules = world.rules.offers
    fees = rules.listed_fee if player.listed else rules.unlisted_fee
    for attempt in range(world.rules.rivals.clubs_browsed):
        index = keyed(player.key, Purpose.BIDDER, attempt, today(world)) % world.club_count
        bidder = world.clubs[index]
        draw = keyed(player.key, Purpose.FEE, index, today(world))
        markup = fees[0] + (fees[1] - fees[0]) * third(draw, 0)
        fee = round_money(market_value(world, player) * markup)
        if (
            not is_managed(world, index)
            and player.reputation >= bidder.standing - rules.bidder_gap
            and would_join(world, player, bidder)
            and can_sign(world, bidder, player, fee)
        ):
            offer = seat.offers[seat.offer_count]
            seat.offer_count += 1
            offer.number = _number_offer(seat)
            offer.row, offer.bidder, offer.fee = row, index, fee
            offer.limit = int(fee * (1.0 + rules.headroom * third(draw, 1)))
            offer.haggle, offer.arrives, offer.asked = 1, world.day, False
            return


@kernel
def prune_offers(world: World, seat: Seat) -> None:
    """Remove offers that have expired, that the bidder cannot afford, or whose player has left."""
    for index in range(seat.offer_count - 1, -1, -1):
        offer = seat.offers[index]
        player = world.players[offer.row]
        if player.club != seat.club:
            drop_offer(seat, index)
        elif (
            open_window(world) == NOBODY
            or world.day >= offer.arrives + world.rules.offers.days_open
            or not can_sign(world, world.clubs[offer.bidder], player, offer.fee)
        ):
            announce(world, seat.club, Headline.OFFER_ENDED, player.number, offer.number)
            drop_offer(seat, index)


@kernel
def sell(world: World, seat: Seat, index: int, fee: int) -> Effect:
    offer = seat.offers[index]
    transfer(world, offer.row, offer.bidder, fee)
    seat.verdict.amount = fee
    return Effect.SOLD


@kernel
def counter(world: World, seat: Seat, index: int, fee: int) -> Effect:
    """Make a counter-offer of `fee` euros to a club bidding for our player. Return the outcome.

    The club pays the fee, returns tomorrow with a higher offer, or walks away.
    """
    rules = world.rules.offers
    offer = seat.offers[index]
    limit = min(offer.limit, world.clubs[offer.bidder].transfer_budget)
    if fee <= limit:
        return sell(world, seat, index, fee)
    gives_up = fee > rules.insult * limit or offer.haggle >= rules.rounds
    if gives_up or not _may_hear_more(world, seat):
        drop_offer(seat, index)
        return Effect.BIDDER_LEFT
    offer.number = _number_offer(seat)
    raised = 0.5 * (offer.fee + limit)
    if world.switches.random_concessions:  # going half-way would reveal the bidder's limit
        draw = keyed(world.players[offer.row].key, Purpose.CONCESSION, offer.haggle, today(world))
        raised = offer.fee + unit(draw) * (limit - offer.fee)
    offer.fee = max(offer.fee, min(round_money(raised), limit))
    offer.haggle += 1
    offer.arrives = world.day + 1
    offer.asked = False
    return Effect.BIDDER_WILL_RETURN
