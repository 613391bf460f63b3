"""What a step returns beside its observation: the reward and the `info`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pitch2board.envs.options import Options
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.episode import Episode
from pitch2board.game.futures import values
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.simulation import Appraisal, Simulation, outcome_of, season_results
from pitch2board.journal.lines import Decision, SeasonResult
from pitch2board.sim.jit.records import Table, as_array
from pitch2board.sim.seat.state import Command, Game, Seat
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.sim.tensors.batch import step_worlds
from pitch2board.vocabulary import DecisionKind

# A seat that waits, or whose episode has ended, has the decision -1.
_DECISIONS = (*(kind.value for kind in DecisionKind), None)
_NO_SEASON = {name: kind() for name, kind in SeasonResult.__annotations__.items()}


def rewarded_step(simulation: Simulation, commands: Table[Command], replays: int) -> float:
    rewards: Any = np.zeros(1)
    step_worlds(simulation.games, commands, replays, rewards)
    return float(rewards[0])


class Rewarder(LocalGame):
    """A `LocalGame` that records the environment's reward as each decision's expected score.

    It never plays the replays that evaluation scores with.
    """

    def __init__(self, episode: Episode, salt: str, replays: int) -> None:
        super().__init__(episode, salt)
        self._replays = replays

    def decide(self, action: Action | None) -> Decision:
        def advance(commands: Table[Command]) -> Appraisal:
            return Appraisal(rewarded_step(self.episode.simulation, commands, self._replays))

        return self._keep(action, *self.episode.play(action, advance=advance))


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
        usual = penalty if "unreadable_penalty" in options.model_fields_set else values.PENALTY
        commands, penalty = values.guarded(commands, simulation, usual, priced)
    elif commands is not None:
        penalty = 0.0
    chosen = to_command(CONTINUE) if commands is None else commands
    return Valuer(futures, Family.TRAINING, priced).totals(simulation, [chosen])[0] - penalty


class InfoBuilder:
    """Builds `info` entries from the current state of a batch of games."""

    def __init__(self, games: Table[Game], steady: bool, seats: Table[Seat] | None = None) -> None:
        """An arena gives its `seats`, which all share the one game."""
        seat: Any = as_array(games)["seat"] if seats is None else seats
        self._seats, self._steady = seat, steady
        self.done, self.finished = seat["done"], seat["finished"]
        self._decision, self._digest = (
            seat["decision"],
            np.broadcast_to(as_array(games)["world"]["digest"], len(seat)),
        )
        self._last = (seat["step"], seat["verdict"]["verb"], seat["verdict"]["refusal"])

    def columns(self, specs: Sequence[EpisodeSpec]) -> dict[str, list[Any]]:
        """Return each `info` key with a list that holds one value per game."""
        last = zip(*(field.tolist() for field in self._last), strict=True)
        nothing = "" if self._steady else None
        return {
            "digest": [f"{digest:016x}" for digest in self._digest.tolist()],
            "scenario": [str(spec.scenario) for spec in specs],
            "seed": [spec.seed for spec in specs],
            "decision": [_DECISIONS[code] or nothing for code in self._decision.tolist()],
            "outcome": [str(outcome_of(*verdict)) if step else nothing for step, *verdict in last],
        }

    def season(self, index: int, finished_before: int) -> dict[str, Any]:
        """Return the `season` entry of `info` for the game at `index`.

        It holds the latest result if more than `finished_before` seasons have ended. Otherwise the
        dict is empty, or with `steady_info` holds a result of zeros.
        """
        if self.finished[index] > finished_before:
            return {"season": dict(season_results(self._seats[index : index + 1])[-1])}
        return {"season": dict(_NO_SEASON)} if self._steady else {}
