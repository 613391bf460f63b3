"""The seats' matches. Two seats that meet hold equal copies of one match."""

from pitch2board.engine.calendar import fixture_of
from pitch2board.engine.football import NOBODY, PERIODS
from pitch2board.engine.match import play_period
from pitch2board.engine.results import settle_match
from pitch2board.engine.state import World
from pitch2board.engine.teamsheet import set_up_match
from pitch2board.game.core.seat import Seat
from pitch2board.jit import Table, copy_into, kernel


@kernel
def opposing_seat(world: World, seats: Table[Seat], index: int) -> int:
    """Return the index of the seat that seat `index` plays today, or NOBODY if it plays a rival."""
    opponent = fixture_of(world, seats[index].club, world.rounds_played)[0]
    for other in range(len(seats)):
        if seats[other].club == opponent:
            return other
    return NOBODY


@kernel
def share_match(world: World, seats: Table[Seat], index: int) -> None:
    other = opposing_seat(world, seats, index)
    if other != NOBODY:
        copy_into(seats[other].match, seats[index].match)


@kernel
def kick_off(world: World, seats: Table[Seat]) -> None:
    """Set up every seat's match under the standing plans."""
    for index in range(len(seats)):
        seat, other = seats[index], opposing_seat(world, seats, index)
        if other < index:  # NOBODY is lower too, so each match is set up once
            their_plan = world.rival_plan if other == NOBODY else seats[other].plan
            set_up_match(world, seat.match, seat.club, seat.plan, their_plan)
            share_match(world, seats, index)


@kernel
def play_a_period(world: World, seats: Table[Seat]) -> None:
    """Play the next period of every seat's match, and settle the matches if that was the last."""
    for index in range(len(seats)):
        match = seats[index].match
        if opposing_seat(world, seats, index) < index:
            play_period(world.rules, match)
            share_match(world, seats, index)
            if match.period == PERIODS:
                settle_match(world, match)
