"""Running work in this process, in worker processes or on a Dask cluster."""

import os
import pickle
import signal
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from multiprocessing import current_process, resource_tracker, util
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

import loky

from pitch2board.inputs import InputError
from pitch2board.startup import collect_seldom
from pitch2board.vocabulary import MAX_CONCURRENCY

POLL_SECONDS = 0.2  # how often a wait is broken off, to check for a stop or to show progress

_SECONDS_WORTH_PROCESSES = 6  # less work than this ends before worker processes would start
_QUEUED_ON_A_CLUSTER = 1024  # tasks submitted at once, unless the user says otherwise
_CONNECT_SECONDS = 20
# On older Pythons, Dask's profiler can freeze a worker whose tasks start threads, as model calls
# do: https://github.com/python/cpython/issues/106883
_FIRST_PYTHON_SAFE_TO_PROFILE = (3, 11, 12)

T = TypeVar("T")
_OFFERED: dict[int, object] = {}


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
    """Block Ctrl-C in this thread, so that a process started meanwhile never receives it."""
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


def exit_at_once(status: int) -> NoReturn:
    """End this process without waiting for its threads or its workers, which follow it."""
    vars(util)["_run_finalizers"](0)  # frees a pool's semaphores, or they are reported as leaked
    os._exit(status)


class Workers(NamedTuple):
    """A place to run tasks: this process, a pool or a cluster."""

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


def processes_for(seconds: float, jobs: int | None = None) -> int:
    """Return how many processes should share about `seconds` of CPU work, up to `jobs`."""
    is_brief = seconds < (2 if jobs else _SECONDS_WORTH_PROCESSES)
    return 1 if is_brief else min(jobs or MAX_CONCURRENCY, process_limit())


@contextmanager
def working(jobs: int | None, scheduler: str | None, seconds: float) -> Iterator[Workers]:
    """Yield workers for about `seconds` of CPU work, as `--jobs` and `--scheduler` ask."""
    check_jobs(jobs)
    count = processes_for(seconds, jobs)
    with connected(scheduler, jobs) as cluster, ProcessPool(count) as pool:  # a pool starts on use
        yield cluster or (Workers(pool.submit, 2 * count) if count > 1 else Workers(_run_here, 1))


@contextmanager
def threaded(count: int) -> Iterator[Workers]:
    """Yield `count` threads as workers, for compiled code. With 1, the caller does the work."""
    pool = ThreadPoolExecutor(count)  # its threads start on use
    try:
        # Tasks differ in length, so many are queued while the oldest is awaited.
        yield Workers(pool.submit, 8 * count) if count > 1 else Workers(_run_here, 1)
    finally:
        pool.shutdown(cancel_futures=True)


def _run_here(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*arguments))
    except InputError as error:
        future.set_exception(error)
    return future


@contextmanager
def connected(address: str | None, jobs: int | None = None) -> Iterator[Workers | None]:
    """Yield the workers of the Dask scheduler at `address`, or None if there is no address."""
    if not address:
        yield None
        return
    try:
        import cloudpickle
        import distributed
    except ImportError:
        raise InputError("--scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    executor: Executor = client.get_executor(pure=False)

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        packed = cloudpickle.dumps((function, arguments))
        return executor.submit(_run_on_dask, str(Path.cwd()), version("pitch2board"), packed)

    with client:
        yield Workers(submit, jobs or _QUEUED_ON_A_CLUSTER)


def _run_on_dask(folder: str, wanted_version: str, packed: bytes) -> Any:
    """Run a pickled task. The user's `folder` goes on the path first, for their own modules."""
    from distributed import get_worker

    if (found := version("pitch2board")) != wanted_version:
        raise InputError(f"the worker has pitch2board {found}, not {wanted_version}")
    profiler = get_worker().periodic_callbacks.get("profile")
    if profiler and sys.version_info < _FIRST_PYTHON_SAFE_TO_PROFILE:
        get_worker().loop.add_callback(profiler.stop)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    function, arguments = pickle.loads(packed)
    return function(*arguments)


class _Manager(BaseManager):
    pass


_Manager.register("take", _OFFERED.pop)


def shared(thing: T) -> T:
    """A picklable proxy for the public methods of `thing`, which stays in this process.

    Each calling thread is served by a thread of its own. `thing` is served while a proxy is alive.
    """
    _OFFERED[id(thing)] = thing
    return cast(T, _manager(os.getpid()).take(id(thing)))


@cache
def _manager(process: int) -> Any:
    """Start this process's server of `shared` objects, which only its own workers can reach."""
    # An abstract socket leaves no file behind when a worker is killed.
    address = f"\0p2b-{uuid.uuid4().hex}" if sys.platform == "linux" else None
    server = _Manager(address).get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    manager = _Manager(server.address)
    manager.connect()
    return manager
