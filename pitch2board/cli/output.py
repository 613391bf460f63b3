"""Exit statuses, and where results and complaints go."""

import sys
from pathlib import Path

from pitch2board.settings.errors import InputError
from pitch2board.settings.printable import single_line

CHECK_FAILED, BAD_INPUT, UNFINISHED = 1, 2, 3


def complain(message: str) -> None:
    print(f"p2b: {single_line(message)}", file=sys.stderr)


def emit(text: str, out: Path | None = None) -> None:
    """A result, as UTF-8 whatever the locale: to a file, or else to standard output."""
    if out is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
        return
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
