"""Says which clubs are run by agents, and finds the state that only those clubs have."""

from pitch2board.engine.football import NOBODY
from pitch2board.engine.state import Office, World
from pitch2board.jit import inlined, kernel


@kernel
def open_office(world: World, club: int) -> None:
    """Hand a club to an agent. Call this before the world is generated."""
    world.offices[world.office_count].club = club
    world.office_count += 1
    world.clubs[club].office = world.office_count


@inlined
def is_managed(world: World, club: int) -> bool:
    """Return whether an agent runs the club. `club` may be NOBODY, as a free agent's is."""
    return club != NOBODY and world.clubs[club].office > 0


@inlined
def office_of(world: World, club: int) -> Office:
    return world.offices[world.clubs[club].office - 1]
