"""The game as Gymnasium environments, and its multi-agent form as a PettingZoo one.

The docstrings of `ClubEnv` and `arena.ArenaEnv` are their manual.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from pitch2board.envs.club_env import ClubEnv
from pitch2board.envs.tensors import TensorAgent
from pitch2board.envs.vector import ClubVectorEnv
from pitch2board.inputs import InputError

if TYPE_CHECKING:
    from pitch2board.envs.arena import ArenaEnv

__all__ = ["ClubEnv", "ClubVectorEnv", "TensorAgent", "arena_env"]


def arena_env(seats: int = 2, **keywords: Any) -> "ArenaEnv":
    """Return a PettingZoo `ParallelEnv` in which `seats` agents each run a club in one league."""
    if find_spec("pettingzoo") is None:
        raise InputError(
            "the arena's environment needs PettingZoo: pip install 'pitch2board[arena]'"
        )
    from pitch2board.envs.arena import ArenaEnv

    return ArenaEnv(seats, **keywords)
