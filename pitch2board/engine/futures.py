"""A future is a copy of the world whose luck from here on has another key.

Only draws that are still to come take it. Who everyone is, and all that has been shown, stays.
"""

from pitch2board.engine.rng import mix
from pitch2board.engine.state import Scope, World
from pitch2board.jit import kernel


@kernel
def fortune(world: World, key: int) -> int:
    """The key for a draw that is used once, on its own day."""
    return key if world.future.key == 0 else mix(key, world.future.key)


@kernel
def fortune_of_season(world: World, key: int, season: int) -> int:
    return key if season <= world.future.season else fortune(world, key)


@kernel
def fortune_of_window(world: World, key: int, window: int) -> int:
    return key if window <= world.future.window else fortune(world, key)


@kernel
def is_simulated(world: World, club: int) -> bool:
    scope = world.future.scope
    if scope == Scope.WORLD or club == world.managed:
        return True
    own, theirs = world.clubs[world.managed].division, world.clubs[club].division
    if scope == Scope.NATION:
        return own // 2 == theirs // 2
    return scope == Scope.DIVISION and own == theirs
