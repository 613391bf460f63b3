"""What a person sees on standard error while episodes are played."""

import datetime
import time
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from pitch2board.game.referee.budget import Spending
from pitch2board.output import SafeStderr, cost_text, printable

_LOG_INTERVAL_SECONDS = 30


class Display:
    """Shows progress: a live bar on a terminal, or a line every 30 seconds in a log."""

    def __init__(self, quiet: bool = False, unit: str = "episodes") -> None:
        self.unit = unit
        stderr: Any = SafeStderr()
        self._console = Console(
            file=stderr, quiet=quiet, markup=False, highlight=False, emoji=False
        )
        self._bar = Progress(
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            redirect_stderr=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=None)
        self._started = self._logged = time.monotonic()
        self._ended, self._spending, self._paid_decisions = 0, Spending(), 0

    def __enter__(self) -> "Display":
        self._started = time.monotonic()
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if (spending := self._spending).counted_usd:
            self.say(
                f"The known cost is {cost_text(spending.spent_usd, spending.possible_usd)} in all."
            )

    def say(self, *lines: str) -> None:
        for line in lines:
            self._console.print(printable(line), soft_wrap=True)

    def advance(self, episodes: int) -> None:
        """Count one more episode as finished, of `episodes` in all, and update the display."""
        self._ended += 1
        self.show(episodes, self._spending, self._paid_decisions)

    def show(self, episodes: int, spending: Spending, paid_decisions: int) -> None:
        """Show new warnings, the progress, the money spent and the time left.

        Episodes that call models are slow and end together, so their progress counts decisions.
        """
        for warning in spending.warnings[len(self._spending.warnings) :]:
            self.say(f"Warning: {warning}")
        self._spending, self._paid_decisions = spending, paid_decisions
        share = (
            spending.decisions / paid_decisions if paid_decisions else self._ended / (episodes or 1)
        )
        parts = [f"{self._ended} of {episodes} {self.unit}"]
        if spending.counted_usd or spending.max_cost is not None:
            cap = "" if spending.max_cost is None else f" of ${spending.max_cost:,.2f}"
            parts.append(f"${spending.spent_usd:,.2f}{cap} spent")
            parts += (
                [f"perhaps ${spending.possible_usd:,.2f} more"] if spending.possible_usd else []
            )
        if 0 < share < 1:
            left = (time.monotonic() - self._started) * (1 - share) / share
            parts.append(f"about {datetime.timedelta(seconds=round(left))} left")
        text = ", ".join(parts)
        self._bar.update(self._task, total=1.0, completed=min(share, 1.0), description=text)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_INTERVAL_SECONDS:
            self._logged = time.monotonic()
            self.say(text)
