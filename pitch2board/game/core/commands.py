"""Carries out a command that has passed the legality check."""

from pitch2board.engine.contracts import renew
from pitch2board.engine.dugout import reshape, substitute
from pitch2board.engine.facilities import invest
from pitch2board.game.core.buying import bid, send_scout
from pitch2board.game.core.legality import bench_line, market_row, own_team, pitch_place, squad_row
from pitch2board.game.core.planning import revise_plan
from pitch2board.game.core.seat import UNCHANGED, Command, Effect, Game
from pitch2board.game.core.selling import counter, drop_offer, find_offer, sell
from pitch2board.game.core.verbs import Verb, answers_offer, sets_plan
from pitch2board.jit import kernel


@kernel
def carry_out(game: Game, command: Command) -> Effect:
    world, seat, verb = game.world, game.seat, command.verb
    if verb == Verb.CONTINUE:
        return Effect.NOTHING
    if sets_plan(verb):
        return Effect.PLAN_SET if revise_plan(seat.plan, command) else Effect.PLAN_KEPT
    if verb == Verb.SUBSTITUTE:
        place, line = pitch_place(game, command.player), bench_line(game, command.other)
        substitute(world.rules, seat.match, own_team(game), place, line)
        return Effect.SUBSTITUTED
    if verb == Verb.MATCH_TACTICS:
        return _change_tactics(game, command)
    if verb == Verb.SCOUT:
        return send_scout(game, market_row(game, command.player))
    if verb == Verb.MAKE_BID:
        return bid(game, market_row(game, command.player), command.amount)
    if answers_offer(verb):
        return _answer_offer(game, command)
    if verb == Verb.LIST_PLAYER:
        player = world.players[squad_row(world, command.player)]
        player.listed = True
        player.morale = max(player.morale - world.rules.health.listing_morale, 0.0)
        return Effect.LISTED
    if verb == Verb.RENEW_CONTRACT:
        player = world.players[squad_row(world, command.player)]
        renew(world, player, command.amount)
        seat.verdict.amount = player.wage
        return Effect.RENEWED
    if verb == Verb.INVEST:
        seat.verdict.amount = invest(world, command.amount)
        return Effect.INVESTED
    if verb == Verb.SEARCH:
        before, seat.sought = seat.sought, command.amount
        return Effect.SEARCH_KEPT if before == seat.sought else Effect.SEARCH_SET
    return Effect.DONE


@kernel
def _change_tactics(game: Game, command: Command) -> Effect:
    """Change the managed club's style or formation for the rest of the current match only."""
    side = game.seat.match.sides[own_team(game)]
    before = (side.style, side.formation)
    if command.style != UNCHANGED:
        side.style = command.style
    if command.formation != UNCHANGED:
        reshape(game.world.rules, side, command.formation, game.world.selection)
    return Effect.TACTICS_KEPT if before == (side.style, side.formation) else Effect.TACTICS_SET


@kernel
def _answer_offer(game: Game, command: Command) -> Effect:
    index = find_offer(game, command.other)
    if command.verb == Verb.ACCEPT_OFFER:
        return sell(game, index, game.seat.offers[index].fee)
    if command.verb == Verb.COUNTER_OFFER:
        return counter(game, index, command.amount)
    drop_offer(game.seat, index)
    return Effect.OFFER_REJECTED
