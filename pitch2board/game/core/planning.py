"""The standing plan: the eleven, style and formation that play unless the agent changes them."""

from pitch2board.engine.football import BALANCED, ELEVEN, NOBODY
from pitch2board.engine.squads import contains, is_available, remove
from pitch2board.engine.state import Plan, World
from pitch2board.engine.teamsheet import select
from pitch2board.game.core.legality import squad_row
from pitch2board.game.core.seat import UNCHANGED, Command, Seat
from pitch2board.game.core.verbs import Verb
from pitch2board.jit import kernel


@kernel
def first_plan(world: World, seat: Seat) -> None:
    """Set the initial standing plan: the best eleven by ovr, in the club's favourite formation."""
    club, plan = world.clubs[seat.club], seat.plan
    plan.style = BALANCED
    plan.formation = club.formations[0]
    select(world, seat.club, plan)
    plan.count = ELEVEN
    for place in range(ELEVEN):
        plan.players[place] = world.players[club.squad[world.selection.chosen[place]]].number


@kernel
def revise_plan(plan: Plan, command: Command) -> bool:
    """Apply a line-up or tactics command to the plan, and return True if the plan changed.

    Naming the same players in a different order is not a change.
    """
    changed = False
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
    return changed


@kernel
def forget_departed(world: World, seat: Seat) -> None:
    plan = seat.plan
    for index in range(plan.count - 1, -1, -1):
        if squad_row(world, seat, plan.players[index]) == NOBODY:
            plan.count = remove(plan.players, plan.count, plan.players[index])


@kernel
def needs_attention(world: World, seat: Seat) -> bool:
    """Return whether the plan names an unavailable player, or would start a tired one."""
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
