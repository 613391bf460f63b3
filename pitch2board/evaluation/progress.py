"""What a person sees on standard error while episodes are played."""

import time

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from pitch2board.settings.printable import printable

_LOG_INTERVAL_SECONDS = 30


class Display:
    """A live bar on a terminal; in a log, a line now and then."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("episodes"),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            TextColumn("left {task.description}", markup=False),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)
        self._logged = time.monotonic()

    def __enter__(self) -> "Display":
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def advance(self, total: int) -> None:
        self._bar.update(self._task, total=total, advance=1)
        self.update(total)

    def update(self, total: int, note: str | None = None) -> None:
        self._bar.update(self._task, total=total, description=note)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_INTERVAL_SECONDS:
            self._logged, task = time.monotonic(), self._bar.tasks[0]
            self.say(f"{task.completed:.0f} of {total} episodes {task.description}".strip())
