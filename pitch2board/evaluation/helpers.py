"""Models' episodes in helper processes, since one interpreter can send only so many calls.

Each episode in play has a pipe, over which it asks the command's one supervisor.
"""

import gc
import os
import queue
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, cast

from loky.backend import get_context

from pitch2board.evaluation.jobs import Failure, Job, play_episode
from pitch2board.evaluation.workers import follow
from pitch2board.referee.supervisor import Ledger, Supervisor
from pitch2board.scaffolds.models.catalogue import load_litellm


class Helpers:
    """`count` processes, with room for `width` episodes between them."""

    def __init__(self, count: int, width: int, supervisor: Supervisor) -> None:
        self._supervisor, self._processes = supervisor, []
        self._free: queue.SimpleQueue[Connection] = queue.SimpleQueue()
        context = get_context("loky")
        self._pipes, far_ends = zip(*(context.Pipe() for _ in range(width)), strict=True)
        for index in range(count):
            arguments = (far_ends[index::count], os.getpid())
            self._processes.append(context.Process(target=_serve, args=arguments))
            self._processes[-1].start()
        for pipe, far_end in zip(self._pipes, far_ends, strict=True):
            far_end.close()
            self._free.put(pipe)

    def play(self, job: Job) -> Failure | None:
        pipe = self._free.get()
        try:
            return self._relay(pipe, job)
        except (EOFError, OSError):  # the helper has died, and the journal says where
            return play_episode(job, self._supervisor)
        finally:
            self._free.put(pipe)

    def _relay(self, pipe: Connection, job: Job) -> Failure | None:
        pipe.send(job)
        while True:
            match pipe.recv():
                case ("ledger",):
                    pipe.send(self._supervisor.ledger)
                case ("ended", failure):
                    return cast("Failure | None", failure)
                case (method, *arguments):
                    getattr(self._supervisor, method)(*arguments)

    def close(self) -> None:
        """Once no episode is in play."""
        for pipe in self._pipes:
            pipe.close()
        for process in self._processes:
            process.join()


class _Deputy(Supervisor):
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    @property
    def ledger(self) -> Ledger:
        self._tell("ledger")
        try:
            return cast(Ledger, self._pipe.recv())
        except (EOFError, OSError):  # nothing more is paid for a command that has been killed
            return Ledger(stopped=True)

    def add(self, usd: float = 0.0, decisions: int = 0) -> None:
        self._tell("add", usd, decisions)

    def warn(self, message: str) -> None:
        self._tell("warn", message)

    def stop(self) -> None:
        self._tell("stop")

    def _tell(self, *message: Any) -> None:
        with suppress(OSError):
            self._pipe.send(message)


def _serve(pipes: tuple[Connection, ...], parent: int) -> None:
    follow(parent)
    # A scheduler or a closed terminal signals every process. The command saves the calls in flight.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, signal.SIG_IGN)
    load_litellm()
    gc.freeze()  # its objects stay for good
    threads = [threading.Thread(target=_play_from, args=(pipe,)) for pipe in pipes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    os._exit(0)  # an ordinary exit would spend seconds on unloading litellm


def _play_from(pipe: Connection) -> None:
    with suppress(EOFError, OSError), pipe:
        while True:
            pipe.send(("ended", play_episode(pipe.recv(), _Deputy(pipe))))
