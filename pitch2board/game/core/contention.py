"""What happens when the commands of several seats want the same player, or the same money."""

from pitch2board.engine.calendar import today
from pitch2board.engine.football import NOBODY
from pitch2board.engine.offices import is_managed
from pitch2board.engine.rng import Purpose, keyed, mix
from pitch2board.engine.state import World
from pitch2board.engine.transfers import can_sign, is_for_sale
from pitch2board.game.core.legality import market_row
from pitch2board.game.core.seat import Command, Effect, Seat
from pitch2board.game.core.selling import drop_offer, find_offer
from pitch2board.game.core.verbs import Verb
from pitch2board.jit import Table, kernel


@kernel
def first_in_line(world: World, seats: Table[Seat], commands: Table[Command], left: int) -> int:
    """Return the seat whose command is applied next. `left` has a bit for each seat still to go.

    The highest fee goes first. A draw settles ties, so no seat gains from its number.
    """
    first, highest = NOBODY, (-1, -1)
    for index in range(len(seats)):
        if left >> index & 1:
            seat = seats[index]
            lot = keyed(world.key, Purpose.PRECEDENCE, seat.club, mix(today(world), seat.step))
            claim = (max(_fee_of(world, seat, commands[index]), 0), lot)
            if claim > highest:
                first, highest = index, claim
    return first


@kernel
def _fee_of(world: World, seat: Seat, command: Command) -> int:
    if command.verb == Verb.MAKE_BID or command.verb == Verb.COUNTER_OFFER:
        return command.amount
    index = find_offer(world, seat, command.other) if command.verb == Verb.ACCEPT_OFFER else NOBODY
    return 0 if index == NOBODY else seat.offers[index].fee


@kernel
def forestalled(world: World, seat: Seat, command: Command) -> Effect:
    """Return how another seat's deal has just spoilt this allowed command, or `Effect.NOTHING`."""
    if command.verb == Verb.MAKE_BID:
        player = world.players[market_row(world, seat, command.player)]
        if not is_for_sale(world, player):
            return Effect.OUTBID if is_managed(world, player.club) else Effect.NO_LONGER_SPARE
    elif command.verb == Verb.ACCEPT_OFFER or command.verb == Verb.COUNTER_OFFER:
        index = find_offer(world, seat, command.other)
        offer = seat.offers[index]
        if not can_sign(world, world.clubs[offer.bidder], world.players[offer.row], offer.fee):
            drop_offer(seat, index)
            return Effect.BIDDER_SPENT
    return Effect.NOTHING
