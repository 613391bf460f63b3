"""A single environment's reward for one decision."""

from typing import Any

import numpy as np

from pitch2board.basics.results import Ruling
from pitch2board.envs.core.batch import step_worlds
from pitch2board.envs.options import Options
from pitch2board.futures import guards
from pitch2board.futures.values import Family, Valuer
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.core.seat import Command
from pitch2board.game.episode import Episode
from pitch2board.game.simulation import Appraisal, Simulation
from pitch2board.jit import Table
from pitch2board.referee.scorer import Scorer


def rewarded_step(simulation: Simulation, commands: Table[Command], replays: int) -> float:
    rewards: Any = np.zeros(1)
    step_worlds(simulation.games, commands, replays, rewards)
    return float(rewards[0])


class Rewarder(Scorer):
    """A `Scorer` that records the environment's reward as each decision's expected score.

    It never plays the replays that evaluation scores with.
    """

    def __init__(self, episode: Episode, salt: str, replays: int) -> None:
        super().__init__(episode, salt)
        self._replays = replays

    def play(self, action: Action | None) -> tuple[Ruling, Appraisal]:
        simulation = self.episode.simulation
        return self.episode.play_with(
            action, lambda commands: Appraisal(rewarded_step(simulation, commands, self._replays))
        )


def advantage_of(
    simulation: Simulation,
    commands: Table[Command] | None,
    options: Options,
    futures: int,
    guarded: bool,
    priced: bool,
) -> float:
    """Return a command's value in points, on training futures. None is an unreadable reply."""
    penalty = options.unreadable_penalty
    if guarded:
        usual = penalty if "unreadable_penalty" in options.model_fields_set else guards.PENALTY
        commands, penalty = guards.guarded(commands, simulation, usual, priced)
    elif commands is not None:
        penalty = 0.0
    chosen = to_command(CONTINUE) if commands is None else commands
    return Valuer(futures, Family.TRAINING, priced).totals(simulation, [chosen])[0] - penalty
