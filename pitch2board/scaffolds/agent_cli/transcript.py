"""The output of one agent CLI launch: saved with API keys hidden, and parsed for its cost."""

import threading
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pitch2board.basics.printable import single_line
from pitch2board.journal.lines import Launch
from pitch2board.journal.usage import total_tokens
from pitch2board.scaffolds.agent_cli.meters import MeterName
from pitch2board.scaffolds.agent_cli.program import Program
from pitch2board.scaffolds.agent_cli.workspace import Workspace
from pitch2board.scaffolds.keys import without
from pitch2board.scaffolds.models.provider import Provider

_LINE_START = 200  # how many leading characters are searched to tell a line's kind


class Transcript:
    def __init__(self, path: Path, program: Program, provider: Provider) -> None:
        self.path, self.meter = path, program.usage.new_meter()
        self.workspace = Workspace.of(path.name)
        self.remarks: deque[str] = deque(maxlen=3)
        """The CLI's last three output lines that were not JSON events, for error messages."""
        self.failure: OSError | None = None
        self.secrets: dict[str, str] = {}
        self._program, self._provider, self._lock = program, provider, threading.Lock()
        self._offsets = {log: log.stat().st_size for log in self._logs()}

    @classmethod
    def unrecorded(
        cls, folder: Path, launches: Iterable[Launch], program: Program, provider: Provider
    ) -> list[Self]:
        """Load the transcripts in `folder` that are missing from the journal's `launches`.

        Such a transcript is left when the runner is killed during a launch.
        """
        recorded = {launch.transcript for launch in launches}
        paths = (path for path in sorted(folder.glob("[0-9]*.jsonl")) if path.name not in recorded)
        found = [cls(path, program, provider) for path in paths]
        for transcript in found:
            for line in transcript.path.read_text("utf-8", errors="replace").split("\n"):
                transcript.meter.read(line)
        return found

    def hear(self, line: str) -> None:
        if any(mark in line[:_LINE_START] for mark in self._program.omit):
            return
        line = without(self.secrets, line.rstrip("\n"))
        # An event is read again for its usage, which a placeholder such as `assistant` would spoil.
        line = self._provider.storable(line, in_play=self._program.usage is not MeterName.PLAIN)
        with self._lock:
            self.meter.read(line)
            if not line.startswith("{"):
                self.remarks.append(line)
            try:
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(line + "\n")
            except OSError as error:
                self.failure = error

    def hear_usage_log(self) -> None:
        for log in self._logs():
            with log.open("rb") as file:
                file.seek(self._offsets.setdefault(log, 0))
                *lines, _unfinished = file.read().split(b"\n")
            for line in lines:
                self._offsets[log] += len(line) + 1
                if b"usage" in line[:_LINE_START]:
                    self.hear(line.decode(errors="replace"))

    def _logs(self) -> list[Path]:
        pattern = self._program.usage_log
        return sorted(self.workspace.home.glob(pattern)) if pattern else []

    def cost(self) -> float | None:
        """Return the launch's cost so far in dollars, or None if no price is known.

        The user's price is preferred, then the CLI's own figure, then litellm's price list.
        """
        meter, provider = self.meter, self._provider
        if meter.own_cost is not None and not provider.settings.price:
            return meter.own_cost
        if meter.calls and not provider.is_priced:
            return None
        return sum(provider.cost_of(call) or 0.0 for call in [*meter.calls, meter.unlisted])

    def as_launch(
        self, version: str, played: bool, seconds: float = 0.0, exit_status: int | None = None
    ) -> Launch:
        meter, usage = self.meter, total_tokens([*self.meter.calls, self.meter.unlisted])
        usage.cost_usd = None if played and not usage.input_tokens else self.cost()
        usage.seconds = round(seconds, 3)
        error = meter.error or (" ".join(self.remarks) if exit_status else "")
        named_by_us = self.workspace.name if played and not meter.needs_session else None
        return Launch(
            **dict(usage),
            endpoint=self._provider.endpoint,
            transcript=self.path.name,
            cli_version=version,
            session=meter.session or named_by_us,
            calls=len(meter.calls),
            served_model=meter.served_model,
            exit_status=exit_status,
            error=single_line(self._provider.storable(error))[-400:] or None,
        )
