"""What the episodes of one command share: when to stop, and what has been spent."""

import threading

from pitch2board.journal.lines import Call, Decision, Line


class StoppedError(Exception):
    """The run was told to stop. The episode is safe in its journal."""


class Supervisor:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self.decisions = 0
        self.spent_usd = 0.0
        self._lock = threading.Lock()

    def saw(self, line: Line) -> None:
        with self._lock:
            self.decisions += isinstance(line, Decision)
            if isinstance(line, Call):
                self.spent_usd += line.cost_usd or 0.0

    def checkpoint(self) -> None:
        """Call before anything that costs money or time."""
        if self.stop.is_set():
            raise StoppedError

    def pause(self, seconds: float) -> None:
        self.stop.wait(seconds)
        self.checkpoint()
