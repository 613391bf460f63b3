"""Code that the RL environments share: rewards, advantages, scripted actions and `info` dicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pitch2board.envs.options import Options
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.episode import Episode
from pitch2board.game.futures.values import PENALTY, Family, Valuer, advantages
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.simulation import Appraisal, Simulation, outcome_of, season_results
from pitch2board.journal.lines import Decision, SeasonResult
from pitch2board.policies.builtin import script_named
from pitch2board.sim.jit.records import Table, as_array
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import WAITING, Command, Game, Seat
from pitch2board.sim.spec import EpisodeSpec, key_of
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
    """A game that records the RL reward at each step, where an evaluation records its own score.

    The two use different random draws, so that training never sees those of `p2b evaluate`.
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
    """Estimate by `futures` rollouts the league points that an action gains over the default one.

    The default is `greedy`'s line-up or renewal, or else doing nothing. `commands` is None for an
    unparsable reply. `guarded` penalises invalid actions, and `priced` counts fees and wages.
    """
    penalty = options.unreadable_penalty
    if guarded:
        usual = penalty if "unreadable_penalty" in options.model_fields_set else PENALTY
        return advantages(simulation, [commands], futures, usual, priced)[0]
    chosen, penalty = (to_command(CONTINUE), penalty) if commands is None else (commands, 0.0)
    return Valuer(futures, Family.TRAINING, priced).totals(simulation, [chosen])[0] - penalty


def script_command(policy: str, simulation: Simulation, rules: Rules, *seat: int) -> Table[Command]:
    """Return the named built-in policy's action, or a no-op if the club has nothing to decide.

    Its randomness is seeded by the world's state and, in a shared league, by the agent's index.
    """
    name = "passive" if simulation.decision == WAITING else policy
    seed = key_of("rollout", f"{simulation.game.world.digest:016x}", *seat)
    return script_named(name, rules, seed)(simulation)


def info_columns(
    games: Table[Game], seats: Table[Seat], specs: Sequence[EpisodeSpec], steady: bool
) -> dict[str, list[Any]]:
    """Return the fields of each step's `info` dict, as a list of one value per agent for each key.

    The agents (`seats`) have a game each, or all share one. `steady` replaces None with `""`.
    """
    seat, nothing = as_array(seats), "" if steady else None
    digests = np.broadcast_to(as_array(games)["world"]["digest"], len(seat))
    fields = seat["step"], seat["verdict"]["verb"], seat["verdict"]["refusal"]
    last = zip(*(field.tolist() for field in fields), strict=True)
    return {
        "digest": [f"{digest:016x}" for digest in digests.tolist()],
        "scenario": [str(spec.scenario) for spec in specs],
        "seed": [spec.seed for spec in specs],
        "decision": [_DECISIONS[code] or nothing for code in seat["decision"].tolist()],
        "outcome": [str(outcome_of(*verdict)) if step else nothing for step, *verdict in last],
    }


def season_info(seats: Table[Seat], finished_before: int, steady: bool) -> dict[str, Any]:
    """Return `{"season": result}` for the `info` dict if a season has ended since the last step.

    Otherwise return `{}` or, with `steady`, a result of zeros so that the keys never change.
    """
    if as_array(seats)["finished"][0] > finished_before:
        return {"season": dict(season_results(seats)[-1])}
    return {"season": dict(_NO_SEASON)} if steady else {}
