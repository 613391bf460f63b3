"""Measures speed and memory for docs/performance.md. Run it on an idle machine."""

import copy
import itertools
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numba
import numpy as np
import psutil

from benchmarks.harness import show
from benchmarks.timings import act_seconds, season_seconds, seconds, vector_seconds
from pitch2board import Episode
from pitch2board.envs import ClubVectorEnv
from pitch2board.game.actions import CONTINUE, to_command
from pitch2board.game.agent import reference
from pitch2board.sim.engine.football import DIVISION_SIZE, ROUNDS
from pitch2board.sim.seat.luck import match_worth
from pitch2board.training import Advantage, practice_decisions

MATCHES_A_NATION = DIVISION_SIZE * ROUNDS
TRIALS = 5
P2B = (sys.executable, "-m", "pitch2board")
FIRST_STEP = "import pitch2board; pitch2board.Episode().act({'action': 'Continue'})"
Row = tuple[str, str, str]


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(seconds(work) for _ in range(repeats))


def best(measure: Callable[[], float]) -> float:
    """Return the lowest of several timings, since other work on the machine only ever adds time."""
    return min(measure() for _ in range(TRIALS))


def process_seconds(*command: object, **variables: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return seconds(
            lambda: subprocess.run(
                list(map(str, command)),
                cwd=folder,
                env=os.environ | variables,
                check=True,
                capture_output=True,
            )
        )


def median_season_seconds(tier: str) -> float:
    return statistics.median(season_seconds(tier, seed)[0] for seed in range(11))


def replay_seconds(matches: int, replays: int) -> float:
    times = []
    for seed in range(matches):
        simulation = Episode("coach", seed=seed, world="compact").simulation
        games = simulation.having_taken(to_command(CONTINUE)).games
        times.append(seconds(partial(match_worth, games, replays)) / replays)
    return statistics.median(times)


def print_interpreted() -> None:
    """Print the seconds taken to create an episode, play one round and replay one match.

    It is meant to run in a process in which numba's compiler is switched off.
    """
    simulation = Episode("coach").simulation
    one_round = seconds(lambda: simulation.step(reference(simulation)))
    print(seconds(Episode), one_round, replay_seconds(1, 8))


def group_seconds() -> list[float]:
    """Return the seconds taken to reward eight replies, for each matchday of a Manager's season.

    The first season is timed, because it has the most seasons still to simulate.
    """
    plans = itertools.product(("Balanced", "Attacking", "Defensive", "Counter"), ("4-4-2", "4-3-3"))
    replies = [
        json.dumps({"action": "SetTactics", "params": {"play_style": style, "formation": shape}})
        for style, shape in plans
    ]
    rows = itertools.islice(practice_decisions(kinds="matchday", seeds=0), ROUNDS)
    groups = [partial(Advantage().of, row["situation"], replies) for row in rows]
    groups[0]()  # compiles, or loads the cache
    return list(map(seconds, groups))


def cart_pole_rate(worlds: int = 64) -> float:
    env = gymnasium.make_vec("CartPole-v1", worlds)
    env.reset(seed=0)
    actions = np.zeros(worlds, int)
    return worlds / median_seconds(lambda: env.step(actions), 1000)


def _row(name: str, value: float, unit: str, baseline: str = "") -> Row:
    digits = ",.0f" if value >= 100 else ".3g"
    return name, f"{value:{digits}} {unit}", baseline


def _engine_rows() -> Iterator[Row]:
    code = "from benchmarks.speed import print_interpreted; print_interpreted()"
    switched_off = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=switched_off)
    slow_reset, slow_round, slow_replay = map(float, printed.split())
    for tier in ("coach", "manager"):
        time_taken = best(partial(median_season_seconds, tier))
        note = f"{3 * MATCHES_A_NATION / time_taken:,.0f} matches a second"
        note += (
            f"; interpreted, {slow_round:.0f} s for one of its 38 rounds" if tier == "coach" else ""
        )
        yield _row(f"A 120-club season as {tier.title()}", 1e3 * time_taken, "ms", note)
    note = f"interpreted, {1e3 * slow_replay:.0f} ms"
    yield _row("One replay of a match", 1e6 * best(partial(replay_seconds, 21, 1024)), "µs", note)
    seeds = itertools.count()
    reset = best(partial(median_seconds, lambda: Episode("coach", seed=next(seeds)), 21))
    note = f"interpreted, {slow_reset:.1f} s"
    yield _row("A 120-club world, up to its first match", 1e3 * reset, "ms", note)
    reset = best(partial(median_seconds, lambda: Episode("manager", seed=next(seeds)), 21))
    yield _row("A 120-club world, up to its first market day", 1e3 * reset, "ms")


def _interface_rows() -> Iterator[Row]:
    for world, nations in (("compact", 1), ("medium", 3)):
        rate = 1 / best(partial(vector_seconds, world, 1))
        note = f"{rate * nations * DIVISION_SIZE:,.0f} matches a second"
        note += f"; CartPole, {cart_pole_rate():,.0f} steps" if nations == 1 else ""
        yield _row(f"Vector Coach decisions, {world}", rate, "a second", note)
    for tier in ("coach", "manager"):
        name = f"Episode.act as {tier.title()}, beyond the simulation"
        yield _row(name, 1e3 * best(partial(act_seconds, tier)), "ms")
    groups = sorted(group_seconds())
    note = f"the slowest of {len(groups)}, {groups[-1]:.2f} s"
    yield _row("Rewarding eight replies on a matchday", statistics.median(groups), "s", note)
    episode = Episode()
    copying = median_seconds(lambda: copy.deepcopy(episode), 201)
    yield _row("Copying an episode", 1e3 * copying, "ms")


def _process_rows() -> Iterator[Row]:
    track = (*P2B, "evaluate", "model", "--policy", "expert")
    process_seconds(*track, "--seeds", 1)  # compiles the expert
    yield _row("p2b evaluate model --policy expert, two cores", process_seconds(*track), "s")
    for name, command in (
        ("p2b --help", (*P2B, "--help")),
        ("A new process, to its first step", (sys.executable, "-c", FIRST_STEP)),
    ):
        times = [process_seconds(*command) for _ in range(5)]
        yield _row(name, statistics.median(times), "s")
    with tempfile.TemporaryDirectory() as empty:
        cold = process_seconds(sys.executable, "-c", FIRST_STEP, NUMBA_CACHE_DIR=empty)
        rest = process_seconds(*P2B, "compile", NUMBA_CACHE_DIR=empty)
    yield _row("The same from an empty cache, two cores", cold, "s")
    yield _row("p2b compile for all the rest, two cores", rest, "s")


def hardware() -> str:
    cpus = Path("/proc/cpuinfo")
    names = [x for x in cpus.read_text().splitlines() if "model name" in x] if cpus.exists() else []
    name = names[0].partition(": ")[2] if names else platform.machine()
    return (
        f"{name}, {os.cpu_count()} cores, {platform.system()}; "
        f"Python {platform.python_version()}, numba {numba.__version__}"
    )


def main() -> None:
    season_seconds("manager", 0), replay_seconds(1, 1)  # compiles, or loads the cache
    rows = [*_engine_rows(), *_interface_rows(), *_process_rows()]
    by_season = np.median([season_seconds("manager", seed, 10) for seed in range(9)], axis=0)
    note = (
        f"{hardware()}. Wall time on one core unless stated: the best of five trials, each a "
        "median over seeds or steps; the track and the compile are run once. Seasons are played by "
        "greedy. Vectors are 64 worlds on masked random full actions, with resets. As Manager, "
        f"season 1 takes {1e3 * by_season[0]:.0f} ms and season 10 {1e3 * by_season[9]:.0f} ms."
    )
    show("Speed", ["Measure", "Result", "Beside it"], rows, note)


def memory(steps: int = 1_000_000, worlds: int = 256) -> None:
    env: Any = ClubVectorEnv(worlds, tier="coach", world="compact")
    env.reset(seed=0)
    rows = []
    for quarter in range(1, 5):
        for _ in range(steps // 4 // worlds + 1):
            env.step(env.sample_action())
        resident = psutil.Process().memory_info().rss
        rows.append([f"{quarter * steps // 4:,}", f"{resident / 1e6:.0f} MB"])
    show(f"Memory of {worlds} worlds", ["Steps", "Whole process"], rows)
