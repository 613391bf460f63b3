"""The spending on model calls, and the stop signal, shared by all episodes of one `p2b` command."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pitch2board.workers import POLL_SECONDS

_LOCK = threading.Lock()  # not an attribute, so that a budget can be copied


class StoppedError(Exception):
    """The run was stopped or reached its spending cap. The episode can resume from its journal."""


@dataclass
class Spending:
    spent_usd: float = 0.0
    """Dollars spent by the whole run, including earlier commands."""
    max_cost: float | None = None
    possible_usd: float = 0.0
    """Dollars that may have been billed beyond `spent_usd`. The cap counts them too."""
    decisions: int = 0
    """The number of decisions that paid agents have taken during this command."""
    stopped: bool = False
    warnings: list[str] = field(default_factory=list)
    """Warnings for the user, without duplicates. The list is replaced, never changed in place."""

    @property
    def counted_usd(self) -> float:
        return self.spent_usd + self.possible_usd

    @property
    def capped(self) -> bool:
        return self.max_cost is not None and self.counted_usd >= self.max_cost


class Budget:
    """A thread-safe total of dollars spent on models, and a stop flag, shared by episodes."""

    def __init__(self, spending: Spending | None = None) -> None:
        self._spending = spending or Spending()

    @contextmanager
    def _opened(self) -> Iterator[Spending]:
        with _LOCK:
            yield self._spending

    def read(self) -> Spending:
        with self._opened() as spending:
            return replace(spending)

    def add(self, usd: float = 0.0, decisions: int = 0, possible_usd: float = 0.0) -> None:
        with self._opened() as spending:
            spending.spent_usd += usd
            spending.possible_usd += possible_usd
            spending.decisions += decisions

    def warn(self, message: str) -> None:
        with self._opened() as spending:
            spending.warnings = list(dict.fromkeys([*spending.warnings, message]))

    def stop(self) -> None:
        with self._opened() as spending:
            spending.stopped = True

    def ensure_running(self, paid: bool = True) -> None:
        """Raise `StoppedError` if the run was stopped or, for `paid` work, has reached its cap.

        Call this before anything slow.
        """
        spending = self.read()
        if spending.stopped or (paid and spending.capped):
            raise StoppedError

    def pause(self, seconds: float) -> None:
        """Sleep, but raise `StoppedError` as soon as the run is stopped or reaches its cap."""
        until = time.monotonic() + seconds
        self.ensure_running()
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            self.ensure_running()
