"""Data and rewards for training language models, independent of any training framework."""

from pitch2board.training.atif import trajectories
from pitch2board.training.examples import export
from pitch2board.training.prompts import practice_decisions
from pitch2board.training.rewards import Advantage

__all__ = ["Advantage", "export", "practice_decisions", "trajectories"]
