"""Playing models' episodes in worker processes, since one process can send only so many calls.

Each worker plays many episodes at once, and all of them report to the command's one supervisor.
"""

import gc
import itertools
import signal
import threading
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from functools import cache

from pitch2board.parallel.pools import ProcessPool
from pitch2board.parallel.sharing import shared
from pitch2board.planning.jobs import Failure, Job
from pitch2board.referee.supervisor import Supervisor
from pitch2board.running.playing import play_episode
from pitch2board.scaffolds.models.catalogue import load_litellm


class ModelWorkers:
    """`count` worker processes, which are killed when `cleanup` closes."""

    def __init__(self, count: int, supervisor: Supervisor, cleanup: ExitStack) -> None:
        self._supervisor, self._proxy = supervisor, shared(supervisor)
        pools = [cleanup.enter_context(ProcessPool(1)) for _ in range(count)]
        self._players = itertools.cycle([pool.submit(_start, self._proxy) for pool in pools])
        self._thread = threading.local()

    def play(self, job: Job) -> Failure | None:
        """Play an episode in a worker, and wait for its end. A thread always uses one worker."""
        if not hasattr(self._thread, "player"):
            self._thread.player = next(self._players)
        try:
            player: _Player = self._thread.player.result()
            return player.play(job)
        except (EOFError, OSError, BrokenExecutor):  # the worker died; go on from the journal
            return play_episode(job, self._supervisor)


class _Player:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor

    def play(self, job: Job) -> Failure | None:
        return play_episode(job, self._supervisor)


@cache  # holds the proxy, without which the player would no longer be served
def _start(supervisor: Supervisor) -> _Player:
    # A job scheduler or a closed terminal signals every process. Only the command should react,
    # so that the calls in flight are saved.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
    load_litellm()
    gc.freeze()  # litellm's objects are never freed, so the collector can skip them
    return shared(_Player(supervisor))
