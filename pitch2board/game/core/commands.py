"""Carries out a command that has passed the legality check."""

from pitch2board.engine.contracts import renew
from pitch2board.engine.dugout import reshape, substitute
from pitch2board.engine.facilities import invest
from pitch2board.engine.state import World
from pitch2board.game.core.buying import bid, send_scout
from pitch2board.game.core.legality import bench_line, market_row, own_team, pitch_place, squad_row
from pitch2board.game.core.planning import revise_plan
from pitch2board.game.core.seat import UNCHANGED, Command, Effect, Seat
from pitch2board.game.core.selling import counter, drop_offer, find_offer, sell
from pitch2board.game.core.verbs import Verb, answers_offer, sets_plan
from pitch2board.jit import kernel


@kernel
def carry_out(world: World, seat: Seat, command: Command) -> Effect:
    verb = command.verb
    if verb == Verb.CONTINUE:
        return Effect.NOTHING
    if sets_plan(verb):
        return Effect.PLAN_SET if revise_plan(seat.plan, command) else Effect.PLAN_KEPT
    if verb == Verb.SUBSTITUTE:
        place, line = (
            pitch_place(world, seat, command.player),
            bench_line(world, seat, command.other),
        )
        substitute(world.rules, seat.match, own_team(seat), place, line)
        return Effect.SUBSTITUTED
    if verb == Verb.MATCH_TACTICS:
        return _change_tactics(world, seat, command)
    if verb == Verb.SCOUT:
        return send_scout(world, seat, market_row(world, seat, command.player))
    if verb == Verb.MAKE_BID:
        return bid(world, seat, market_row(world, seat, command.player), command.amount)
    if answers_offer(verb):
        return _answer_offer(world, seat, command)
    if verb == Verb.LIST_PLAYER:
        player = world.players[squad_row(world, seat, command.player)]
        player.listed = True
        player.morale = max(player.morale - world.rules.health.listing_morale, 0.0)
        return Effect.LISTED
    if verb == Verb.RENEW_CONTRACT:
        player = world.players[squad_row(world, seat, command.player)]
        renew(world, player, command.amount)
        seat.verdict.amount = player.wage
        return Effect.RENEWED
    if verb == Verb.INVEST:
        seat.verdict.amount = invest(world, seat.club, command.amount)
        return Effect.INVESTED
    if verb == Verb.SEARCH:
        before, seat.sought = seat.sought, command.amount
        return Effect.SEARCH_KEPT if before == seat.sought else Effect.SEARCH_SET
    return Effect.DONE


@kernel
def _change_tactics(world: World, seat: Seat, command: Command) -> Effect:
    """Change the seat's club's style or formation for the rest of the current match only."""
    side = seat.match.sides[own_team(seat)]
    before = (side.style, side.formation)
    if command.style != UNCHANGED:
        side.style = command.style
    if command.formation != UNCHANGED:
        reshape(world.rules, side, command.formation, world.selection)
    return Effect.TACTICS_KEPT if before == (side.style, side.formation) else Effect.TACTICS_SET


@kernel
def _answer_offer(world: World, seat: Seat, command: Command) -> Effect:
    index = find_offer(world, seat, command.other)
    if command.verb == Verb.ACCEPT_OFFER:
        return sell(world, seat, index, seat.offers[index].fee)
    if command.verb == Verb.COUNTER_OFFER:
        return counter(world, seat, index, command.amount)
    drop_offer(seat, index)
    return Effect.OFFER_REJECTED
