"""The game as Gymnasium environments. The docstring of `ClubEnv` is their manual."""

from pitch2board.envs.agent import TensorAgent
from pitch2board.envs.club_env import ClubEnv
from pitch2board.envs.vector import ClubVectorEnv

__all__ = ["ClubEnv", "ClubVectorEnv", "TensorAgent"]
