"""What a person sees on standard error while episodes are played."""

import datetime
import time
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from pitch2board.basics.printable import cost_text, printable
from pitch2board.basics.streams import SafeStderr
from pitch2board.referee.supervisor import Ledger

_LOG_INTERVAL_SECONDS = 30


class Display:
    """Shows progress: a live bar on a terminal, or a line every 30 seconds in a log."""

    def __init__(self, quiet: bool = False, what: str = "episodes") -> None:
        self._what = what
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
        self._ended, self._ledger, self._paid_decisions = 0, Ledger(), 0

    def __enter__(self) -> "Display":
        self._started = time.monotonic()
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if (ledger := self._ledger).counted_usd:
            self.say(
                f"The known cost is {cost_text(ledger.spent_usd, ledger.possible_usd)} in all."
            )

    def say(self, *lines: str) -> None:
        for line in lines:
            self._console.print(printable(line), soft_wrap=True)

    def advance(self, episodes: int) -> None:
        self._ended += 1
        self.show(episodes, self._ledger, self._paid_decisions)

    def show(self, episodes: int, ledger: Ledger, paid_decisions: int) -> None:
        """Show new warnings, the progress, the money spent and the time left.

        Paid episodes are slow and end together, so their progress is counted in decisions.
        """
        for warning in ledger.warnings[len(self._ledger.warnings) :]:
            self.say(f"Warning: {warning}")
        self._ledger, self._paid_decisions = ledger, paid_decisions
        share = (
            ledger.decisions / paid_decisions if paid_decisions else self._ended / (episodes or 1)
        )
        parts = [f"{self._ended} of {episodes} {self._what}"]
        if ledger.counted_usd or ledger.max_cost is not None:
            cap = "" if ledger.max_cost is None else f" of ${ledger.max_cost:,.2f}"
            parts.append(f"${ledger.spent_usd:,.2f}{cap} spent")
            parts += [f"perhaps ${ledger.possible_usd:,.2f} more"] if ledger.possible_usd else []
        if 0 < share < 1:
            left = (time.monotonic() - self._started) * (1 - share) / share
            parts.append(f"about {datetime.timedelta(seconds=round(left))} left")
        text = ", ".join(parts)
        self._bar.update(self._task, total=1.0, completed=min(share, 1.0), description=text)
        if self._bar.disable and time.monotonic() - self._logged > _LOG_INTERVAL_SECONDS:
            self._logged = time.monotonic()
            self.say(text)
