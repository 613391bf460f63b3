"""Worker processes on this machine. All of the package's parallel work starts them here."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from multiprocessing import current_process, resource_tracker
from typing import Any, cast

import loky

from pitch2board.basics.garbage import collect_seldom

POLL_SECONDS = 0.2  # how often a wait is broken off, to check for a stop or to show progress


def granted_cores() -> int:
    """The cores that this process may use, given its CPU affinity and its container's quota."""
    return int(loky.cpu_count())


def process_limit() -> int:
    """How many processes should share CPU-bound work. 1 means that the caller does the work."""
    return granted_cores() if may_start_processes() else 1


def may_start_processes() -> bool:
    """False in a daemonic process, such as a worker of `multiprocessing.Pool`."""
    return not current_process().daemon


class ProcessPool(Executor):
    """loky's pool, which needs no `__main__` guard and can run a class from a notebook.

    Shutting it down kills the workers. If a task crashes a worker, later tasks get a new pool.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._pool: Any = None

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        with _interrupt_held_back():
            if self._pool:
                with suppress(loky.BrokenProcessPool):
                    return cast("Future[Any]", self._pool.submit(function, *arguments, **named))
            self.shutdown()
            self._pool = loky.ProcessPoolExecutor(
                self._workers, initializer=follow_parent, initargs=(os.getpid(),)
            )
            return cast("Future[Any]", self._pool.submit(function, *arguments, **named))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


@contextmanager
def _interrupt_held_back() -> Iterator[None]:
    """Block Ctrl-C in this thread, so that a worker started here is deaf to it from its birth."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting the tracker later would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_parent(parent: int) -> None:
    """Set a worker up to leave Ctrl-C to its parent, and to exit when the parent dies."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
