"""Random seeds for rollouts ("futures"): copies of the game that play on with fresh randomness.

A rollout's own seed changes only the random events that are still to come. Existing players and
clubs, and all that the agent has been shown, stay the same.
"""

from pitch2board.sim.engine.calendar import fixture_of
from pitch2board.sim.engine.football import DIVISION_SIZE, ROUNDS
from pitch2board.sim.engine.rng import mix
from pitch2board.sim.engine.state import Scope, World
from pitch2board.sim.jit import kernel

_NATION_SIZE = 2 * DIVISION_SIZE
_LAST_ROUNDS = 5  # with more rounds left, nearly every club matters


@kernel
def fortune(world: World, key: int) -> int:
    """Return the random seed `key` as it is in the real game, or re-hashed in a rollout."""
    return key if world.future.key == 0 else mix(key, world.future.key)


@kernel
def fortune_of_season(world: World, key: int, season: int) -> int:
    """Return the random seed `key`, re-hashed only in a rollout that began before `season`."""
    return key if season <= world.future.season else fortune(world, key)


@kernel
def fortune_of_window(world: World, key: int, window: int) -> int:
    """Return the seed `key`, re-hashed only in a rollout begun before this transfer window."""
    return key if window <= world.future.window else fortune(world, key)


@kernel
def simulated_clubs(world: World) -> tuple[int, int]:
    """Return the (start, end) indices of the clubs to simulate: all, or fewer in a rollout."""
    if world.future.scope == Scope.WORLD:
        return 0, world.club_count
    if world.future.scope == Scope.CLUB:
        return world.managed, world.managed + 1
    first = world.managed - world.managed % _NATION_SIZE
    return first, first + _NATION_SIZE


@kernel
def is_simulated(world: World, club: int) -> bool:
    scope = world.future.scope
    if scope == Scope.WORLD or club == world.managed:
        return True
    own, theirs = world.clubs[world.managed].division, world.clubs[club].division
    if scope == Scope.NATION:
        return own // 2 == theirs // 2
    return scope == Scope.DIVISION and own == theirs


@kernel
def clubs_that_matter(world: World) -> int:
    """Return a bit mask of the clubs whose match today can affect the agent's later matches.

    Bit n is the club with index n in the division's fixture draw. All are set, except in the last
    rounds of a rollout that ends with the season, which skips the other matches to save time.
    """
    first = world.rounds_played + 1
    can_trade = world.day <= world.rules.calendar.window_closes[1]
    if world.future.scope != Scope.DIVISION or can_trade or first < ROUNDS - _LAST_ROUNDS:
        return -1
    own = world.clubs[world.managed]
    matter = 1 << own.lot
    for round_index in range(ROUNDS - 1, first - 2, -1):
        later = matter
        for club in world.divisions[own.division].draw:
            if later >> world.clubs[club].lot & 1:
                matter |= 1 << world.clubs[fixture_of(world, club, round_index)[0]].lot
    return matter
