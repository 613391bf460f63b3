"""Measures how `p2b` survives kills and failing requests, and how it scales to large runs.

Model calls go to the tests' fake provider.
"""

import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import show
from tests.fake_provider import FakeProvider, Raw, plays

HERE = Path(__file__).resolve().parents[1]
KILLS, IN_FLIGHT = 50, 8
CALL_SECONDS, CONCURRENT = 0.2, 64
_TIMED_CALLS = range(500, 2000)  # while every episode is in play
_VARYING = {"seconds", "faults"}


def p2b(*arguments: object, checkout: Path = HERE, **variables: str) -> "subprocess.Popen[bytes]":
    """Start `p2b` in a subprocess whose environment has none of this machine's API keys."""
    kept = ("PATH", "HOME", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    env = {name: os.environ[name] for name in kept if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-m", "pitch2board", *map(str, arguments)],
        env=env | {"LITELLM_MODE": "PRODUCTION"} | variables,
        cwd=checkout,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def resident_bytes(process: "subprocess.Popen[bytes]") -> int:
    with suppress(psutil.Error):
        own = psutil.Process(process.pid)
        return sum(each.memory_info().rss for each in (own, *own.children(recursive=True)))
    return 0


def measured(*arguments: object, **where: Any) -> tuple[float, float]:
    """Run `p2b`, and return its wall time in seconds and its processes' peak total memory in MB."""
    started, process, peak = time.perf_counter(), p2b(*arguments, **where), 0
    while process.poll() is None:
        peak = max(peak, resident_bytes(process))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return time.perf_counter() - started, peak / 1e6


def report_of(run: Path) -> Any:
    measured("report", run, "--out", path := run.with_suffix(".json"))
    return json.loads(
        path.read_bytes(), object_hook=lambda row: {k: row[k] for k in row.keys() - _VARYING}
    )


def troubles(provider: Any, folder: Path) -> list[list[str]]:
    command: tuple[object, ...] = (
        "evaluate",
        "--model",
        "openai/fake",
        "--api-base",
        provider.url,
        "--price",
        "1,2",
    )
    command += ("--world", "compact", "--seeds", "1-3", "--out")
    measured(*command, folder / "clean")
    calls, clean, dice = len(provider.requests), report_of(folder / "clean"), random.Random(0)

    provider.requests.clear()
    for _ in range(KILLS):
        process = p2b(*command, folder / "killed")
        moment = len(provider.requests) + dice.randint(1, calls // KILLS)
        while len(provider.requests) < moment and process.poll() is None:
            time.sleep(0.001)
        time.sleep(dice.uniform(0, 0.02))
        process.kill()
        if process.wait() == 0:
            raise RuntimeError("the run ended before it could be killed")
    measured(*command, folder / "killed")
    same, again = report_of(folder / "killed") == clean, len(provider.requests) - calls
    killed = f"{again} of {calls:,} calls paid again, with up to {IN_FLIGHT} in flight at each kill"

    provider.requests.clear()
    faults = [Raw(429, headers={"Retry-After": "0.1"}), Raw(500), Raw(503, b"<html>"), Raw(0)]
    faults += [Raw(200, b"{"), Raw(200, {"choices": []}), Raw(408)]
    provider.script = lambda request: dice.choice(faults) if dice.random() < 0.3 else plays(request)
    measured(*command, folder / "failing", "--jobs", 24)
    failed = (
        f"{1 - calls / len(provider.requests):.0%} of {len(provider.requests):,} requests failed"
    )
    return [
        [f"SIGKILL at {KILLS} random moments", f"{_sameness(same)}; {killed}"],
        ["Failing requests", f"{_sameness(report_of(folder / 'failing') == clean)}; {failed}"],
    ]


def _sameness(same: bool) -> str:
    return "the same report" if same else "ANOTHER REPORT"


def throughput(
    provider: Any, folder: Path, checkout: Path = HERE, scaffold: str = "stateless"
) -> tuple[float, float]:
    """Run many episodes at once on a slow fake model, and return calls per second and peak MB."""
    times = []

    def slow(request: Any) -> str:
        times.append(time.perf_counter())
        time.sleep(CALL_SECONDS)
        return '{"action": "Continue"}'

    provider.script = slow
    grid = ("--tier", "manager", "--seeds", f"1-{CONCURRENT // 4}", "--out", folder / "wide")
    measured("evaluate", "--policy", "greedy", *grid, checkout=checkout)
    model = ("--model", "openai/fake", "--api-base", provider.url, "--scaffold", scaffold)
    with p2b("evaluate", *model, *grid, "--jobs", CONCURRENT, checkout=checkout) as process:
        peak = 0
        while len(times) <= _TIMED_CALLS.stop and process.poll() is None:
            peak = max(peak, resident_bytes(process))
            time.sleep(0.5)
        process.terminate()
    return len(_TIMED_CALLS) / (times[_TIMED_CALLS.stop] - times[_TIMED_CALLS.start]), peak / 1e6


def scaling(folder: Path) -> list[list[str]]:
    rows = []
    for episodes, name in itertools.product((320, 3200), ("evaluate", "report")):
        run = folder / str(episodes)
        grid = ("--policy", "passive", "--tier", "coach", "--world", "compact", "--seeds")
        arguments = (*grid, f"1-{episodes // 8}", "--out", run) if name == "evaluate" else (run,)
        seconds, megabytes = measured(name, *arguments)
        rows.append([f"{name}, {episodes:,} episodes", f"{seconds:.1f} s; {megabytes:.0f} MB"])
    return rows


def own_scaffolds() -> None:
    """Print the calls a second of a user's scaffolds, taking turns with `stateless`."""
    names = ("stateless", "tools", f"{HERE}/examples/scaffold_with_memory.py:Scholar")
    rates: dict[str, list[float]] = {name: [] for name in names}
    for _, name in itertools.product(range(3), names):
        with tempfile.TemporaryDirectory() as folder, FakeProvider() as provider:
            rates[name].append(throughput(provider, Path(folder), scaffold=name)[0])
    medians = {name.rpartition(":")[2]: statistics.median(own) for name, own in rates.items()}
    rows = [[x, f"{rate:.0f}", f"{rate / medians['stateless']:.0%}"] for x, rate in medians.items()]
    note = f"{CONCURRENT} episodes at {CALL_SECONDS} s a call; the median of three turns."
    show("Calls a second", ["Scaffold", "Calls", "Of stateless"], rows, note)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, FakeProvider() as provider:
        folder = Path(name)
        rows = [*troubles(provider, folder), *scaling(folder)]
    show("Long runs", ["Trial", "Result"], rows, "Memory is the peak over all its processes.")
