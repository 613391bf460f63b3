"""Compares the speed of this checkout with another's.

The two are timed alternately, because a shared machine's speed can drift by half.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import long_runs, timings
from benchmarks.harness import show
from benchmarks.speed import hardware
from tests.fake_provider import FakeProvider

Timer = Callable[..., float]


@contextmanager
def timer_in(checkout: Path) -> Iterator[Timer]:
    """Yield a timer that runs a named function of `timings` on the package in `checkout`."""
    command, env = [sys.executable, "-P", timings.__file__], {"PYTHONPATH": str(checkout)}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | env, **pipes) as process:

        def timed(name: str, **keywords: Any) -> float:
            assert process.stdin and process.stdout
            print(json.dumps([name, keywords]), file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield timed


def _row(name: str, turns: list[list[float]], digits: str, ratio: int = 1) -> list[str]:
    """Return a table row with each checkout's median and this checkout's speed-up.

    Each turn is a pair: the other checkout's figure, then this one's. `ratio` is 1 for a duration,
    -1 for a rate, and 0 to show no speed-up.
    """
    low, *_, high = ratios = sorted((theirs / ours) ** ratio for theirs, ours in turns)
    figures = (f"{statistics.median(column):{digits}}" for column in zip(*turns, strict=True))
    times = f"{statistics.median(ratios):.2f} ({low:.2f} to {high:.2f})"
    return [name, *figures, times if ratio else "", str(len(turns))]


def _in_memory(timers: list[Timer]) -> Iterator[list[str]]:
    def turns(count: int, name: str, **keywords: Any) -> list[list[float]]:
        # The first turn loads the compiled code.
        every = range(count + 1)
        return [[1e3 * timed(name, seed=n, **keywords) for timed in timers] for n in every][1:]

    for tier in ("coach", "manager"):
        taken = turns(101, "first_season_seconds", tier=tier)
        yield _row(f"A 120-club season as {tier.title()}, ms", taken, ".1f")
    for tier in ("coach", "manager"):
        taken = turns(15, "act_seconds", tier=tier)
        yield _row(f"Episode.act as {tier.title()}, beyond the simulation, ms", taken, ".2f")
    for seasons in (1, 3):
        taken = turns(4, "explain_seconds", seasons=seasons)
        yield _row(f"Explaining expert and greedy as Manager, horizon {seasons}, ms", taken, ",.0f")
    yield _row("Rewarding eight replies, ms", turns(8, "reward_seconds"), ".0f")
    for world in ("compact", "medium"):
        step = [partial(timed, "vector_seconds", world=world) for timed in timers]
        pairs = [[[1e3 * s(threads=t, seed=n) for t in (1, 2)] for s in step] for n in range(9)]
        alone = [[one for one, _ in turn] for turn in pairs]
        yield _row(f"A world's vector step, {world}, ms", alone, ".3f")
        gains = [[one / two for one, two in turn] for turn in pairs]
        yield _row(f"Two threads over one, {world}", gains, ".2f", 0)


def _cold_seconds(checkout: Path) -> float:
    with tempfile.TemporaryDirectory() as empty:
        command = ("evaluate", "quick", "--out", Path(empty) / "run")
        return long_runs.measured(*command, checkout=checkout, NUMBA_CACHE_DIR=empty)[0]


def _throughput(checkout: Path) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder, FakeProvider() as provider:
        return long_runs.throughput(provider, Path(folder), checkout)


def _commands(checkouts: list[Path]) -> Iterator[list[str]]:
    cold = [list(map(_cold_seconds, checkouts)) for _ in range(3)]
    yield _row("From an empty cache to the report of p2b evaluate quick, s", cold, ".0f")
    wide = [list(map(_throughput, checkouts)) for _ in range(3)]
    name = f"{long_runs.CONCURRENT} episodes at {long_runs.CALL_SECONDS} s a call"
    yield _row(f"{name}, calls a second", [[r for r, _ in turn] for turn in wide], ".0f", -1)
    yield _row("Their peak memory, MB", [[m for _, m in turn] for turn in wide], ",.0f", 0)


def main(other: Path) -> None:
    checkouts = [other.resolve(), long_runs.HERE]
    with timer_in(checkouts[0]) as theirs, timer_in(checkouts[1]) as ours:
        rows = list(_in_memory([theirs, ours]))
    rows += _commands(checkouts)
    columns = ["Measure", "The other", "This", "Times as fast", "Turns"]
    show(
        "Side by side", columns, rows, f"{hardware()}. Medians over turns, and the range of ratios."
    )
