"""Carries out agents' legal commands, and decides who goes first when several act at once."""

from pitch2board.sim.engine.calendar import today
from pitch2board.sim.engine.contracts import renew
from pitch2board.sim.engine.dugout import reshape, substitute
from pitch2board.sim.engine.football import BALANCED, ELEVEN, NOBODY
from pitch2board.sim.engine.rng import Purpose, keyed, mix
from pitch2board.sim.engine.squads import contains, is_available, remove
from pitch2board.sim.engine.state import World, is_managed
from pitch2board.sim.engine.teamsheet import select
from pitch2board.sim.engine.transfers import can_sign, is_for_sale
from pitch2board.sim.fog.world import invest
from pitch2board.sim.jit import Table, kernel
from pitch2board.sim.seat.buying import bid, send_scout
from pitch2board.sim.seat.legality import bench_line, market_row, own_team, pitch_place, squad_row
from pitch2board.sim.seat.selling import counter, drop_offer, find_offer, sell
from pitch2board.sim.seat.state import (
    MATCHDAY,
    UNCHANGED,
    Command,
    Effect,
    Seat,
    Verb,
    answers_offer,
    sets_plan,
)


@kernel
def first_plan(world: World, seat: Seat) -> None:
    """Set an agent's first line-up and tactics: the best eleven in the club's usual formation."""
    club, plan = world.clubs[seat.club], seat.plan
    plan.style = BALANCED
    plan.formation = club.formations[0]
    select(world, seat.club, plan)
    plan.count = ELEVEN
    for place in range(ELEVEN):
        plan.players[place] = world.players[club.squad[world.selection.chosen[place]]].number


@kernel
def _revise_plan(seat: Seat, command: Command) -> bool:
    """Apply a line-up or tactics command to the plan, and return True if the plan changed.

    Naming the same players in a different order is not a change.
    """
    plan, changed = seat.plan, False
    if command.verb != Verb.SET_TACTICS:
        changed = command.count != plan.count
        for index in range(command.count):
            changed = changed or not contains(plan.players, plan.count, command.players[index])
        if changed:
            plan.count = command.count
            for index in range(command.count):
                plan.players[index] = command.players[index]
    if command.verb != Verb.SET_LINEUP:
        if command.style != UNCHANGED and command.style != plan.style:
            plan.style, changed = command.style, True
        if command.formation != UNCHANGED and command.formation != plan.formation:
            plan.formation, changed = command.formation, True
    if command.drill != 0 and command.drill - 1 != seat.preparation.drill:
        # A new drill is no care of the team. At kick-off this is cleared if the team needs none.
        seat.verdict.neglected = not changed and seat.decision == MATCHDAY
        seat.preparation.drill, changed = command.drill - 1, True
    return changed


@kernel
def forget_departed(world: World, seat: Seat) -> None:
    plan = seat.plan
    for index in range(plan.count - 1, -1, -1):
        if squad_row(world, seat, plan.players[index]) == NOBODY:
            plan.count = remove(plan.players, plan.count, plan.players[index])


@kernel
def needs_attention(world: World, seat: Seat) -> bool:
    """Return whether the agent's line-up names an unavailable player, or starts a tired one."""
    club, plan = world.clubs[seat.club], seat.plan
    select(world, seat.club, plan)
    for index in range(club.headcount):
        player = world.players[club.squad[index]]
        if world.selection.place_of[index] != NOBODY:
            # Judged on the rounded figure that the agent is shown.
            if player.condition + 0.5 < world.rules.health.tired_below:
                return True
        elif not is_available(player) and contains(plan.players, plan.count, player.number):
            return True
    return False


@kernel
def carry_out(world: World, seat: Seat, command: Command) -> Effect:
    verb = command.verb
    if verb == Verb.CONTINUE:
        return Effect.NOTHING
    if sets_plan(verb):
        return Effect.PLAN_SET if _revise_plan(seat, command) else Effect.PLAN_KEPT
    if verb == Verb.SUBSTITUTE:
        place = pitch_place(world, seat, command.player)
        line = bench_line(world, seat, command.other)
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
    """Change the agent's play style or formation, for the rest of the current match only."""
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


@kernel
def first_in_line(world: World, seats: Table[Seat], commands: Table[Command], left: int) -> int:
    """Return the index of the agent that acts next, among those set in the bit mask `left`.

    The action with the highest transfer fee goes first. Ties are broken at random, for fairness.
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
    """Return why a bid or sale fails when another agent's simultaneous transfer was made first.

    Returns `Effect.NOTHING` if it can go ahead. An offer that the buyer cannot now pay is removed.
    """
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
