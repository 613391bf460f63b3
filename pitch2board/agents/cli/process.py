"""Running a child process so that none of its processes outlives this one, even after a kill."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import psutil

# A watchdog that kills the child's process group when its own standard input closes, which happens
# however this process ends.
_GUARDIAN = ("/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$0"')
_DRAIN_SECONDS = 10


class Child:
    """A child process that is killed, with its descendants, when its `with` block ends.

    Each line that it prints, on standard output or standard error, is passed to `on_line`.
    """

    def __init__(
        self,
        command: list[str],
        folder: Path,
        env: dict[str, str],
        on_line: Callable[[str], None],
        descriptors: Sequence[int] = (),
    ) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=env,
            pass_fds=descriptors,
            start_new_session=True,
            encoding="utf-8",
            errors="replace",
        )
        self._guardian = subprocess.Popen(
            [*_GUARDIAN, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        self._descendants: set[psutil.Process] = set()
        self._on_line = on_line
        self._readers = [
            threading.Thread(target=self._read, args=(stream,), daemon=True)
            for stream in (self._process.stdout, self._process.stderr)
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._note_descendants()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._guardian.communicate()
        for process in self._descendants:
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        for reader in self._readers:
            reader.join(_DRAIN_SECONDS)

    @property
    def exit_status(self) -> int | None:
        return self._process.returncode

    def has_ended(self, within: float) -> bool:
        self._note_descendants()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.returncode is not None

    def _note_descendants(self) -> None:
        """Remember the child's current descendants, so that each can be killed at the end.

        A descendant that starts its own process group would survive a signal to the child's group.
        """
        if self._process.returncode is None:
            with suppress(psutil.Error):
                self._descendants.update(psutil.Process(self._process.pid).children(recursive=True))

    def _read(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._on_line(line)
