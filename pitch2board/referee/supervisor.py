"""What the episodes of one command share: what has been spent, and when to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pitch2board.parallel.pools import POLL_SECONDS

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
    """Keeps the ledger for all of a command's episodes. Any thread may call it."""

    def __init__(self, ledger: Ledger | None = None) -> None:
        self._ledger = ledger or Ledger()

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with _LOCK:
            yield self._ledger

    def read(self) -> Ledger:
        """A copy of the ledger as it stands now."""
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
        ledger = self.read()
        if ledger.stopped or (paid and ledger.capped):
            raise StoppedError

    def pause(self, seconds: float) -> None:
        """Wait before something that is paid for."""
        until = time.monotonic() + seconds
        self.ensure_running()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            self.ensure_running()
