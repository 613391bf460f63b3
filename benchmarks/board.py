"""Measures a board's server under load, and what fresh worlds cost in sharpness."""

import asyncio
import itertools
import random
import socket
import tempfile
import time
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil

from benchmarks.harness import play, show
from benchmarks.long_runs import p2b, resident_bytes
from pitch2board.apps.board.folder import Board, invite
from pitch2board.apps.board.wire import VERSION_HEADER
from pitch2board.runs.tracks import load_track

ENTRANTS, EPISODES, THINKING_SECONDS, MOVES = 50, 8, 10, 3
FLOOD_CONNECTIONS = 200
_REPLY = "Let me think about the squad. " * 60


class _Entrant:
    def __init__(self, session: aiohttp.ClientSession, token: str) -> None:
        self._session, self.attempt = session, ""
        self._headers = {VERSION_HEADER: version("pitch2board"), "authorization": f"Bearer {token}"}

    async def send(self, path: str, body: Any = None) -> tuple[int, Any]:
        method, url = "GET" if body is None else "POST", f"/api/attempts{self.attempt}{path}"
        async with self._session.request(method, url, json=body, headers=self._headers) as reply:
            return reply.status, await (reply.json() if reply.ok else reply.text())

    async def begin(self) -> None:
        agent = {"label": "load", "fingerprint": "0" * 16}
        _, status = await self.send("", {"key": "k", "edition": "classic", "agent": agent})
        self.attempt = f"/{status['id']}"
        for episode in range(EPISODES):
            await self.send(f"/{episode}")

    async def waits(self, episode: int, first: int, dice: random.Random) -> list[float]:
        """Play `MOVES` moves from step `first`, and return how long each took to be answered."""
        seconds, call = [], {"type": "call", "reply": _REPLY}
        await asyncio.sleep(dice.uniform(0, THINKING_SECONDS))
        for step in range(first, first + MOVES):
            await asyncio.sleep(THINKING_SECONDS * (step > first))
            move = {
                "step": step,
                "action": {"action": "Continue"},
                "notes": [call | {"step": step}],
            }
            started = time.perf_counter()
            status, reply = await self.send(f"/{episode}/moves", move)
            if status != 200:
                raise RuntimeError(reply)
            seconds.append(time.perf_counter() - started)
        return seconds

    async def flood(self, statuses: Counter[int]) -> None:
        """Ask for the costliest reply that there is, again and again."""
        for episode in itertools.cycle(range(EPISODES)):
            statuses[(await self.send(f"/{episode}?past=1"))[0]] += 1


async def _rows(url: str, tokens: list[str], server: Any) -> list[list[str]]:
    rows, dice = [], random.Random(0)
    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as session:
        flooder, *entrants = (_Entrant(session, token) for token in tokens)
        await asyncio.gather(*(each.begin() for each in (flooder, *entrants)))
        for turn, connections in enumerate((0, FLOOD_CONNECTIONS)):
            statuses = Counter[int]()
            floods = [asyncio.create_task(flooder.flood(statuses)) for _ in range(connections)]
            games = itertools.product(entrants, range(EPISODES))
            playing = asyncio.gather(*(e.waits(n, turn * MOVES, dice) for e, n in games))
            peak = 0
            while not playing.done():
                peak = max(peak, resident_bytes(server))
                await asyncio.sleep(1)
            for flood in floods:
                flood.cancel()
            times = (f"{x:.3f} s" for x in np.percentile(playing.result(), [50, 95]))
            refused = f"{statuses[429]:,} of {statuses.total():,}" if connections else ""
            rows.append([str(connections), *times, f"{peak / 1e6:,.0f} MB", refused])
    return rows


def load() -> None:
    with tempfile.TemporaryDirectory() as folder:
        track = load_track("model", {"tier": "manager", "seeds": "1-2"})
        board = Board.create(Path(folder, "board"), track, "Load", 72)
        tokens = [invite(board, f"Lab {number}", 1) for number in range(ENTRANTS + 1)]
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with p2b("board", "serve", board.path, "--port", port) as server:
            try:
                while server.poll() is None and not (board.path / "baselines").exists():
                    time.sleep(0.2)
                rows = asyncio.run(_rows(f"http://127.0.0.1:{port}", tokens, server))
            finally:
                for process in (own := psutil.Process(server.pid), *own.children(recursive=True)):
                    process.kill()
    columns = ["Flooding connections", "Median move", "95% under", "Memory", "Flood refused"]
    note = (
        f"{ENTRANTS} entrants with {EPISODES} Manager episodes each, in the 120-club world, that "
    )
    note += f"answer every {THINKING_SECONDS} s. Memory includes the process that builds the site."
    show("A board under load", columns, rows, note)


def sharpness() -> None:
    rows = []
    for tier in ("coach", "manager"):
        scores = {x: play(x, 25, tier)["expected_score"] for x in ("greedy", "expert", "passive")}
        first, second = (scores[name] - scores["greedy"] for name in ("expert", "passive"))
        paired, one, other = (
            gaps.groupby("scenario").var().mean() for gaps in (first - second, first, second)
        )
        errors = [(variance / 32) ** 0.5 for variance in (paired, one + other)]
        rows.append([tier, *(f"{error:.2f}" for error in errors), f"{(one + other) / paired:.2f}"])
    columns = ["Tier", "On shared worlds", "On fresh worlds", "Times the episodes needed"]
    note = "The standard error of expert less passive with 32 episodes each, from 100 worlds."
    show("The cost of fresh worlds", columns, rows, note)


PARTS = {"board-load": load, "board-sharpness": sharpness}
