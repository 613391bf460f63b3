"""The caretaker's match plan, which is `greedy`'s, from only the facts that `greedy` reads."""

from pitch2board.engine.maths import nearest
from pitch2board.engine.state import Selection
from pitch2board.game.core.seat import Command, Game
from pitch2board.game.core.view import View
from pitch2board.jit import Table, entry, wipe
from pitch2board.policies.core.greedy import plan_match


@entry
def plan_as_caretaker(
    games: Table[Game], views: Table[View], commands: Table[Command], selections: Table[Selection]
) -> None:
    """Write the matchday's command. This spares a rollout from writing the whole view."""
    world, view = games[0].world, views[0]
    club = world.clubs[world.managed]
    view.squad_count, view.first_formation = club.headcount, club.formations[0]
    for index in range(club.headcount):
        player, row = world.players[club.squad[index]], view.squad[index]
        row.number, row.position, row.ovr = player.number, player.position, nearest(player.ovr)
        row.condition, row.fitness = nearest(player.condition), nearest(player.fitness)
        row.days_out, row.banned = player.days_out, player.banned
    wipe(commands[0])
    plan_match(view, commands[0], selections[0])
