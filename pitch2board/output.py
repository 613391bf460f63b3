"""Text for people: formatting it, escaping untrusted parts, and surviving a closed pipe."""

import os
import re
import sys
from pathlib import Path
from typing import IO, Any

# Control characters other than the newline, and those that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
LEAST_SHOWN = 0.005  # at two decimals, a smaller cost or value rounds to zero


def printable(text: str) -> str:
    """Return `text` with control characters shown as escapes, so that it is safe to print."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def encodable(text: str) -> str:
    """Return `text` with `?` for each lone surrogate, which JSON allows but UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()


def single_line(text: str) -> str:
    return printable(" ".join(text.split()))


def counted(count: int, noun: str) -> str:
    """Return the count with its noun in singular or plural, such as `1 season` or `3 seasons`."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def cost_text(cost: float | None, possible: float = 0.0) -> str:
    """Format a cost in dollars, and any `possible` unreported extra. Only zero shows as zero."""
    text = "unknown" if cost is None else "<$0.01" if 0 < cost < LEAST_SHOWN else f"${cost:z,.2f}"
    if possible:
        text += f" (and perhaps {cost_text(possible)} more, for requests that reported no usage)"
    return text


def money_text(euros: int | None) -> str:
    """Format an amount such as `€14.04m`, or return "" for None.

    A multiple of 1,000 euros, as every price is, is written exactly. Any other amount is rounded.
    """
    if euros is None:
        return ""
    sign, size = "-" if euros < 0 else "", abs(euros)
    if size < 100_000:
        return f"{sign}€{size:,}"
    return f"{sign}€{size / 1e6:{'.9g' if size % 1000 == 0 else ',.1f' if size >= 1e7 else '.2f'}}m"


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
