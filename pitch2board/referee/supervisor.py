"""What the episodes of one command share: what has been spent, and when to stop."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from pitch2board.journal.folder import RunFolder

POLL_SECONDS = 0.2  # how often anything that waits looks up
_LOCK = threading.Lock()  # one for all, so that a supervisor can be copied


class StoppedError(Exception):
    """The run was told to stop. The episode is safe in its journal."""


@dataclass
class Ledger:
    spent_usd: float = 0.0
    """By the whole run, earlier commands included."""
    max_cost: float | None = None
    decisions: int = 0
    """Taken by paid agents, in this command."""
    stopped: bool = False
    warnings: list[str] = field(default_factory=list)
    """Each once, for the user. The list is replaced, never changed."""

    @property
    def capped(self) -> bool:
        return self.max_cost is not None and self.spent_usd >= self.max_cost


class Supervisor:
    """For the threads of one process."""

    def __init__(self, ledger: Ledger | None = None) -> None:
        self._ledger = ledger or Ledger()

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with _LOCK:
            yield self._ledger

    @property
    def ledger(self) -> Ledger:
        with self._opened() as ledger:
            return replace(ledger)

    def add(self, usd: float = 0.0, decisions: int = 0) -> None:
        with self._opened() as ledger:
            ledger.spent_usd += usd
            ledger.decisions += decisions

    def warn(self, message: str) -> None:
        with self._opened() as ledger:
            ledger.warnings = list(dict.fromkeys([*ledger.warnings, message]))

    def stop(self) -> None:
        with self._opened() as ledger:
            ledger.stopped = True

    def ensure_running(self, paid: bool = True) -> None:
        """Call before anything that takes time. What is free goes on past the cap."""
        ledger = self.ledger
        if ledger.stopped or (paid and ledger.capped):
            raise StoppedError

    def pause(self, seconds: float) -> None:
        """Wait before something that is paid for."""
        until = time.monotonic() + seconds
        self.ensure_running()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            self.ensure_running()


class SharedSupervisor(Supervisor):
    """For workers on many machines. Its ledger is a file in the run folder."""

    def __init__(self, folder: RunFolder, ledger: Ledger) -> None:
        self._folder = RunFolder(folder.path.absolute())
        self._path = self._folder.locks / f"{time.time_ns()}.ledger"
        _store(ledger, self._path)

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with FileLock(self._folder.locks / "ledger"):
            try:
                before = Ledger(**json.loads(self._path.read_bytes()))
            except FileNotFoundError:
                yield Ledger(stopped=True)  # a later command has taken over
                return
            yield (ledger := replace(before))
            if ledger != before:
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
