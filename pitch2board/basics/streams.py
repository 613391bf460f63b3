"""Writing to standard error and to files in ways that survive a closed pipe or a full disk."""

import os
import sys
from pathlib import Path
from typing import IO, Any


def silence(stream: IO[Any]) -> None:
    """Redirect `stream` to the null device, so that later writes and the flush at exit succeed."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class SafeStderr:
    """Standard error, with write errors ignored so that a closed pipe cannot stop a paid run."""

    def write(self, text: str) -> int:
        try:
            sys.stderr.write(text)
            sys.stderr.flush()
        except OSError:
            silence(sys.stderr)
        return len(text)

    def flush(self) -> None:
        """Do nothing, since `write` has already flushed."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


def write_whole(path: Path, data: bytes) -> None:
    """Write `data` to `path` atomically: a crash or a full disk leaves the old file intact."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(data)
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name[:100]}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
