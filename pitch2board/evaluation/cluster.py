"""Sending episodes to a Dask cluster. A journal lets any worker go on from where one was lost."""

import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pitch2board.basics.errors import InputError
from pitch2board.evaluation.jobs import Failure, Job, Pending, Submit, play_episode
from pitch2board.referee.supervisor import SharedSupervisor

_CONNECT_SECONDS = 20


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

    def under(self, supervisor: SharedSupervisor) -> Submit:
        def submit(job: Job) -> Pending:
            # Scripts spend nothing, so they are spared the ledger's lock at every decision.
            shared = None if job.entrant.card.kind == "scripted" else supervisor
            return self.submit(_play, job, shared)

        return submit

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        import cloudpickle

        packed = cloudpickle.dumps((function, arguments))
        return self._executor.submit(_call, str(Path.cwd()), version("pitch2board"), packed)


def _call(folder: str, wanted_version: str, packed: bytes) -> Any:
    """On a worker. The task is unpacked once a user's module can be found, as it is at home."""
    if version("pitch2board") != wanted_version:
        raise InputError(f"it has pitch2board {version('pitch2board')}, not {wanted_version}")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    function, arguments = pickle.loads(packed)
    return function(*arguments)


def _play(job: Job, supervisor: SharedSupervisor | None) -> Failure | None:
    if not job.path.parent.is_dir():
        raise InputError(f"it cannot see {job.path.parent}; put the run on shared storage")
    return play_episode(job, supervisor)
