"""The calendar: transfer windows, matchdays and fixtures."""

from pitch2board.sim.engine.football import DIVISION_SIZE, NOBODY, ROUNDS
from pitch2board.sim.engine.state import World
from pitch2board.sim.jit import kernel


@kernel
def open_window(world: World) -> int:
    """Return which transfer window is open today: 0 for summer, 1 for winter, NOBODY for none."""
    calendar = world.rules.calendar
    for window in range(2):
        if calendar.window_opens[window] <= world.day <= calendar.window_closes[window]:
            return window
    return NOBODY


@kernel
def window_number(world: World) -> int:
    """Return the serial number of the open transfer window, or else of the next one to open.

    The first season's summer window is 1, and the count runs on across seasons.
    """
    closes = world.rules.calendar.window_closes
    return 2 * world.season + 1 + int(world.day > closes[0]) + int(world.day > closes[1])


@kernel
def is_market_day(world: World) -> bool:
    calendar = world.rules.calendar
    window = open_window(world)
    if window == NOBODY:
        return False
    return (world.day - calendar.window_opens[window]) % calendar.market_interval == 0


@kernel
def is_matchday(world: World) -> bool:
    """Return whether a league round is scheduled for today and has not yet been completed."""
    next_round = world.rounds_played
    return next_round < ROUNDS and world.rules.calendar.round_days[next_round] == world.day


@kernel
def today(world: World) -> int:
    """Return a number that identifies the current day and is unique across seasons."""
    return world.season * 1000 + world.day


@kernel
def fixture_of(world: World, club: int, round_index: int) -> tuple[int, bool]:
    """Return a club's opponent in a round, and whether the club plays at home.

    The first half of the season is a round robin by the circle method. The second half repeats its
    pairings with the venues swapped.
    """
    circle = DIVISION_SIZE - 1
    turn = (round_index + world.round_shifts[round_index]) % circle
    lot = world.clubs[club].lot
    if lot == circle:
        other, at_home = turn, turn % 2 == 0
    elif lot == turn:
        other, at_home = circle, turn % 2 == 1
    else:
        other, at_home = (2 * turn - lot) % circle, (lot - turn) % circle % 2 == 1
    opponent = world.divisions[world.clubs[club].division].draw[other]
    return opponent, at_home != (round_index >= circle)
