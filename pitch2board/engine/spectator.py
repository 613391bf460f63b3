"""Simulates a world that has no agent, one day at a time."""

from pitch2board.engine.calendar import is_matchday
from pitch2board.engine.days import Phase, pass_phase
from pitch2board.engine.generation import create_world
from pitch2board.engine.state import Match, World
from pitch2board.engine.valuation import squad_value
from pitch2board.jit import Table, entry


@entry
def start_unmanaged(worlds: Table[World], key: int, nations: int) -> None:
    # The scenario affects only managed clubs, so any scenario will do here.
    create_world(worlds[0], key, nations, worlds[0].rules.scenarios.title)


@entry
def pass_day(worlds: Table[World], matches: Table[Match], first: bool) -> bool:
    """Simulate the next day of a world with no agent, or its opening day if `first` is true.

    Returns True if matches were played that day. Their records are left in `matches`.
    """
    world = worlds[0]
    if not first:
        pass_phase(world, Phase.NIGHT.value, matches, True)
    played = is_matchday(world)
    for phase in range(Phase.NIGHT.value):
        pass_phase(world, phase, matches, True)
    return played


@entry
def squad_values(worlds: Table[World], values: Table[int]) -> None:
    for index in range(worlds[0].club_count):
        values[index] = squad_value(worlds[0], worlds[0].clubs[index], False)
