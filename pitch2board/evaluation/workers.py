"""Where work that costs only time is done: here, in processes, or on a cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import loky

from pitch2board.basics.errors import InputError
from pitch2board.basics.garbage import collect_seldom
from pitch2board.evaluation.cluster import connected
from pitch2board.referee.supervisor import POLL_SECONDS
from pitch2board.scaffolds.models.settings import MAX_CONCURRENCY

T = TypeVar("T")
QUEUED_ON_A_CLUSTER = 1024
_FEWEST_TASKS_FOR_PROCESSES = 6  # of about a second each; fewer are done before they would start


class Workers(NamedTuple):
    submit: Callable[..., Future[Any]]
    width: int
    """How many tasks to have handed in at once."""

    def in_order(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        running: deque[Future[T]] = deque()
        for arguments in tasks:
            running.append(self.submit(function, *arguments))
            if len(running) == self.width:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not 1 <= jobs <= MAX_CONCURRENCY:
        raise InputError(f"jobs must be from 1 to {MAX_CONCURRENCY}, not {jobs}")


@contextmanager
def working(jobs: int | None, scheduler: str | None, tasks: int) -> Iterator[Workers]:
    check_jobs(jobs)
    count = min(jobs or loky.cpu_count(), loky.cpu_count())
    if scheduler:
        with connected(scheduler) as cluster:
            yield Workers(cluster.submit, jobs or QUEUED_ON_A_CLUSTER)
    elif count == 1 or tasks < (2 if jobs else _FEWEST_TASKS_FOR_PROCESSES):
        yield Workers(_at_once, 1)
    else:
        pool = processes(count)
        try:
            yield Workers(pool.submit, 2 * count)
        finally:
            pool.shutdown(kill_workers=True)  # type: ignore[call-arg]


def _at_once(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*arguments))
    except InputError as error:
        future.set_exception(error)
    return future


def processes(count: int) -> Executor:
    pool: Executor = loky.ProcessPoolExecutor(count, initializer=follow, initargs=(os.getpid(),))
    return pool


def follow(parent: int) -> None:
    """In a worker: leave interrupts to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
