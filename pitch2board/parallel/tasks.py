"""Running many independent tasks: in this process, in worker processes, or on a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from pitch2board.basics.errors import InputError
from pitch2board.basics.vocabulary import MAX_CONCURRENCY
from pitch2board.parallel.cluster import QUEUED_ON_A_CLUSTER, connected
from pitch2board.parallel.pools import ProcessPool, process_limit

T = TypeVar("T")
_FEWEST_TASKS_FOR_PROCESSES = 6  # of about a second each; fewer end before workers would start


class Workers(NamedTuple):
    submit: Callable[..., Future[Any]]
    width: int
    """How many tasks to keep submitted, so that no worker is idle."""

    def in_order(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Yield `function(*task)` for each task, in the order of `tasks`."""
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
    """Workers for about `tasks` seconds of work, as the flags `--jobs` and `--scheduler` ask."""
    check_jobs(jobs)
    count = min(jobs or MAX_CONCURRENCY, process_limit())
    if scheduler:
        with connected(scheduler) as cluster:
            yield Workers(cluster.submit, jobs or QUEUED_ON_A_CLUSTER)
    elif count == 1 or tasks < (2 if jobs else _FEWEST_TASKS_FOR_PROCESSES):
        yield Workers(_run_here, 1)
    else:
        with ProcessPool(count) as pool:
            yield Workers(pool.submit, 2 * count)


def _run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*arguments))
    except InputError as error:
        future.set_exception(error)
    return future
