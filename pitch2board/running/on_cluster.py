"""Playing episodes on a Dask cluster. If a worker is lost, another goes on from the journal."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock

from pitch2board.basics.errors import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.planning.jobs import Failure, Job
from pitch2board.referee.supervisor import Ledger, Supervisor
from pitch2board.running.playing import play_episode


def play_on_worker(job: Job, supervisor: Supervisor) -> Failure | None:
    if not (folder := job.episodes[0].path.parent).is_dir():
        raise InputError(f"the worker cannot see {folder}; put the run on shared storage")
    # Scripts spend nothing, so they are spared locking the ledger at every decision.
    return play_episode(job, None if job.entrant.card.kind == "scripted" else supervisor)


class ClusterSupervisor(Supervisor):
    """Keeps its ledger in a file of the run folder, which is all that the machines share."""

    def __init__(self, folder: RunFolder, ledger: Ledger) -> None:
        self._folder = RunFolder(folder.path.absolute())
        self._path = self._folder.locks / f"{time.time_ns()}.ledger"
        _store(ledger, self._path)

    def read(self) -> Ledger:
        # The file is replaced whole, so a reader needs no lock, and can hold up no worker.
        try:
            return Ledger(**json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return Ledger(stopped=True)  # a later command has taken over

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with FileLock(self._folder.locks / "ledger"):
            yield (ledger := replace(before := self.read()))
            if ledger != before and self._path.exists():
                _store(ledger, self._path)

    def ensure_running(self, paid: bool = True) -> None:
        # A cluster must not go on spending for a command that has been killed. Workers look one
        # at a time, or one's look would pass for the command's claim.
        with self._opened() as ledger:
            ledger.stopped |= not self._folder.is_claimed()
        super().ensure_running(paid)


def _store(ledger: Ledger, path: Path) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(asdict(ledger)))
    partial.replace(path)
