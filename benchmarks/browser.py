"""Times the viewer on a large run, and the browser game with many players, for docs/browser.md."""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import psutil

from benchmarks.harness import show
from benchmarks.timings import seconds
from pitch2board import evaluate, explain
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.values import values_path

AGENTS, PLAYERS, MOVES, STARTS = 100, 20, 10, 7


def _large_run(out: Path) -> None:
    """Write a large run to `out` by copying 32 explained episodes of `random` under many labels."""
    evaluate(policy="agent0=random", tier="manager", out=out, quiet=True)
    manifest, folder = explain(out, futures=1, quiet=True).manifest, RunFolder(out)
    played = [episode for episode in manifest.episodes if episode.agent == "agent0"]
    for label in (f"agent{number}" for number in range(1, AGENTS - 1)):
        manifest.agents[label] = manifest.agents["agent0"].model_copy(update={"label": label})
        for episode in played:
            manifest.episodes.append(twin := episode.model_copy(update={"agent": label}))
            source, target = folder.journal_of(episode), folder.journal_of(twin)
            target.write_text(source.read_text().replace('"agent0"', f'"{label}"'))
            shutil.copy(values_path(source), values_path(target))
    folder.write_manifest(manifest)


@contextmanager
def _app(*arguments: object) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "pitch2board", *map(str, arguments), "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().strip(), psutil.Process(process.pid)
        finally:
            process.terminate()


def _found(pattern: str, text: str) -> str:
    return str(re.findall(pattern, text)[0])


def _seconds_to_the_first_page(run: Path) -> float:
    started = time.perf_counter()
    with _app("view", run) as (address, _):
        httpx.get(address, timeout=600).raise_for_status()
        return time.perf_counter() - started


def _viewer(run: Path) -> Iterator[list[str]]:
    unread = _seconds_to_the_first_page(run)  # nothing has read the copied journals yet
    times = sorted(_seconds_to_the_first_page(run) for _ in range(STARTS))
    spread = f"{statistics.median(times):.1f} s ({times[0]:.1f} to {times[-1]:.1f})"
    yield [f"From the command to the first page, median of {STARTS}", spread]
    yield ["The same, if no command has read the run before", f"{unread:.1f} s"]
    with _app("view", run) as (address, process):
        client = httpx.Client(base_url=address, timeout=600)
        text = client.get("/").raise_for_status().text
        links = (r'"(agent/\w+)', r'"(episode/\w+)', r'"(decision/[\w:]+)')
        others = ("/decisions", "/decisions?search=signed&kind=market", "/tables", "/figures")
        for link in (*links, *others):
            path, began = link if link[0] == "/" else _found(link, text), time.perf_counter()
            text = client.get(path).raise_for_status().text
            name = re.sub(r"/\w*\d[\w:]*$", "", path)
            yield [f"The page {name}, first time", f"{time.perf_counter() - began:.2f} s"]
        yield ["The viewer's memory", f"{process.memory_info().rss / 1e6:.0f} MB"]


def _player(address: str, name: int) -> list[float]:
    client = httpx.Client(base_url=address, timeout=600, follow_redirects=True)
    key = _found(r'name="key" value="(\w+)', client.get("/").text)
    own = client.post("/join", data={"key": key, "name": f"player {name}"}).raise_for_status().url
    moves = ({"turn": f"0.{step}", "action": "Continue"} for step in range(MOVES))
    times = [seconds(partial(client.post, own, data=move)) for move in moves]
    assert f'value="0.{MOVES}"' in client.get(own).text
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _large_run(run := Path(folder, "run"))
        rows = list(_viewer(run))
        page = Path(folder, "report.html")
        subprocess.run(
            [sys.executable, "-m", "pitch2board", "report", run, "--out", page], check=True
        )
        rows.append(["The single file", f"{page.stat().st_size / 1e6:.1f} MB"])
        with _app("play", "model", "--web", "--out", Path(folder, "study")) as (address, _):
            with ThreadPoolExecutor(PLAYERS) as pool:
                played = pool.map(partial(_player, address), range(PLAYERS))
            median = statistics.median(time for times in played for time in times)
        rows.append([f"A move, with {PLAYERS} players who never pause", f"{median:.2f} s"])
    show("The browser", ["Measure", "Result"], rows)
