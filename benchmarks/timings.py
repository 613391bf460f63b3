"""Timing functions that work on every release of the package, so that releases can be compared.

Run as a program, it reads `[function name, keywords]` as lines of JSON, and prints each timing.
"""

import copy
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from pitch2board import Episode, evaluate, explain
from pitch2board.envs import ClubVectorEnv
from pitch2board.game.actions import to_command
from pitch2board.policies.builtin import Greedy, script_named
from pitch2board.training import Advantage, practice_decisions

_SCENARIOS = ("crisis", "moneyball", "rebuild", "title")
ROUNDS = 38  # not imported, as its module differs between releases


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def season_seconds(tier: str, seed: int, seasons: int = 1) -> list[float]:
    """Return the seconds that `greedy` takes to play each season, excluding world creation."""
    episode, times = Episode(tier, seed=seed, seasons=seasons), [0.0] * seasons
    simulation, reference = episode.simulation, script_named("greedy", episode.rules)
    while not simulation.done:
        season = simulation.seasons_finished
        times[season] += seconds(lambda: simulation.step(reference(simulation)))
    return times


def act_seconds(tier: str, seed: int = 42) -> float:
    """Return the median seconds by which `Episode.act` is slower than a bare simulation step."""
    episode, extra = Episode(tier, seed=seed, seasons=3), []
    twin, observation = copy.deepcopy(episode).simulation, episode.observe()
    while not observation.done:
        action = Greedy().act(observation)
        commands, given, started = to_command(action), action.as_dict(), time.perf_counter()
        observation = episode.act(given)
        vars(observation)  # version 3 builds a field only when it is read
        middle = time.perf_counter()
        twin.step(commands)
        extra.append(2 * middle - started - time.perf_counter())
    return statistics.median(extra)


def vector_seconds(world: str, threads: int, seed: int = 0, worlds: int = 64) -> float:
    """Return the mean seconds per step per world in a vector environment.

    The timing covers one season and its reset, with random full actions that the masks allow.
    """
    env = ClubVectorEnv(worlds, threads, "same_step", tier="coach", world=world)
    env.reset(seed=seed)
    env.step(env.sample_action())
    season = sum(seconds(partial(env.step, env.sample_action())) for _ in range(ROUNDS))
    env.close()
    return season / ROUNDS / worlds


def first_season_seconds(tier: str, seed: int) -> float:
    return season_seconds(tier, seed)[0]


def explain_seconds(seasons: int, seed: int, jobs: int | None = 1) -> float:
    """Return the seconds that `jobs` cores take to explain `expert` and `greedy` as Manager."""
    world: dict[str, Any] = {"tier": "manager", "scenario": _SCENARIOS[seed % 4], "seeds": [seed]}
    with tempfile.TemporaryDirectory() as run:
        evaluate(policy="expert", seasons=seasons, out=run, jobs=1, quiet=True, **world)
        return seconds(lambda: explain(run, jobs=jobs, quiet=True))


def reward_seconds(seed: int) -> float:
    """Return the mean seconds to reward eight different plans, over a season's matchdays."""
    world: dict[str, Any] = {"scenario": _SCENARIOS[seed % 4], "seeds": [seed], "seasons": 1}
    rows = list(practice_decisions("greedy", kinds=["matchday"], **world))[::4]
    plans = itertools.product(
        ("Counter", "Attacking", "Defensive", "HighPress"), ("4-4-2", "4-3-3")
    )
    replies = [
        json.dumps({"action": "SetTactics", "params": {"play_style": style, "formation": shape}})
        for style, shape in plans
    ]
    return statistics.fmean(seconds(partial(Advantage().of, r["situation"], replies)) for r in rows)


if __name__ == "__main__":
    for line in sys.stdin:
        name, keywords = json.loads(line)
        print(globals()[name](**keywords), flush=True)
