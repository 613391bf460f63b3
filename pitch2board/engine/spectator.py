"""A world with no agent, a day at a time."""

from pitch2board.engine.calendar import is_matchday
from pitch2board.engine.compiler import entry
from pitch2board.engine.days import complete_round, do_business, next_morning
from pitch2board.engine.football import DAYS, UNMANAGED
from pitch2board.engine.generation import create_world
from pitch2board.engine.records import Table
from pitch2board.engine.seasons import close_season, turn_season
from pitch2board.engine.state import Match, World
from pitch2board.engine.valuation import squad_value


@entry
def start_unmanaged(worlds: Table[World], key: int, nations: int) -> None:
    # With no managed club, the scenario shapes nothing.
    create_world(worlds[0], key, nations, UNMANAGED, worlds[0].rules.scenarios.title)


@entry
def pass_day(worlds: Table[World], matches: Table[Match], first: bool) -> bool:
    """Play the next day, or the very first. True if it had matches, which are left in `matches`."""
    world = worlds[0]
    if world.day == DAYS - 1:
        turn_season(world)
    elif not first:
        next_morning(world)
    played = is_matchday(world)
    if played:
        complete_round(world, matches)
    do_business(world, True)
    if world.day == DAYS - 1:
        close_season(world)
    return played


@entry
def squad_values(worlds: Table[World], values: Table[int]) -> None:
    for index in range(worlds[0].club_count):
        values[index] = squad_value(worlds[0], worlds[0].clubs[index], False)
