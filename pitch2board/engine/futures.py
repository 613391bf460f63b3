"""Random keys for futures: copies of the world that play on with fresh random draws.

A future mixes its own key only into draws that are still to come. Existing players and clubs, and
all that the agent has been shown, stay the same.
"""

from pitch2board.engine.rng import mix
from pitch2board.engine.state import Scope, World
from pitch2board.jit import kernel


@kernel
def fortune(world: World, key: int) -> int:
    """Return the key for a one-off draw: `key` in real play, or a new key from it in a rollout."""
    return key if world.future.key == 0 else mix(key, world.future.key)


@kernel
def fortune_of_season(world: World, key: int, season: int) -> int:
    """Return the key for a draw that lasts for `season`. A rollout redraws only later seasons."""
    return key if season <= world.future.season else fortune(world, key)


@kernel
def fortune_of_window(world: World, key: int, window: int) -> int:
    """Return the key for a draw that lasts a transfer window. A rollout redraws only later ones."""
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
