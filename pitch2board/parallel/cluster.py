"""Sending tasks to a Dask cluster."""

import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pitch2board.basics.errors import InputError

QUEUED_ON_A_CLUSTER = 1024  # tasks submitted at once, unless the user says otherwise
_CONNECT_SECONDS = 20
# On older Pythons, Dask's profiler can freeze a worker whose tasks start threads, as model calls
# do: https://github.com/python/cpython/issues/106883
_FIRST_PYTHON_SAFE_TO_PROFILE = (3, 11, 12)


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs the dask extra: pip install '.[dask]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield Cluster(client.get_executor(pure=False))


class Cluster:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        import cloudpickle

        packed = cloudpickle.dumps((function, arguments))
        return self._executor.submit(_call, str(Path.cwd()), version("pitch2board"), packed)


def _call(folder: str, wanted_version: str, packed: bytes) -> Any:
    """Run a task on a worker. The user's `folder` goes on the path first, for their own modules."""
    if (found := version("pitch2board")) != wanted_version:
        raise InputError(f"the worker has pitch2board {found}, not {wanted_version}")
    if sys.version_info < _FIRST_PYTHON_SAFE_TO_PROFILE:
        _stop_profiling()
    if folder not in sys.path:
        sys.path.insert(0, folder)
    function, arguments = pickle.loads(packed)
    return function(*arguments)


def _stop_profiling() -> None:
    from distributed import get_worker

    worker = get_worker()
    if profiler := worker.periodic_callbacks.get("profile"):
        worker.loop.add_callback(profiler.stop)
