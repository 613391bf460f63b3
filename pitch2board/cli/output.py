"""Exit statuses, and the writing of results and error messages."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pitch2board.basics.errors import InputError
from pitch2board.basics.printable import single_line
from pitch2board.basics.streams import SafeStderr, silence, write_whole

CHECK_FAILED, BAD_INPUT, UNFINISHED = 1, 2, 3


def complain(message: str) -> None:
    print(f"p2b: {single_line(message)}", file=SafeStderr())


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a one-line message and the exit status for unfinished work."""
    try:
        yield
    except KeyboardInterrupt:
        complain("interrupted; the same command resumes")
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            os._exit(UNFINISHED)  # an ordinary exit would wait for the calls in flight
        sys.exit(UNFINISHED)


def emit(text: str, out: Path | None = None) -> None:
    """Write a result to the file `out`, or else to standard output, always as UTF-8."""
    if out is None:
        try:
            sys.stdout.buffer.write(text.encode())
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as `head`, has had enough
            silence(sys.stdout)
        return
    check_writable(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text.encode())
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None


def check_writable(out: Path) -> None:
    from pitch2board.journal.folder import is_part_of_a_run

    if is_part_of_a_run(out):
        raise InputError(f"{out} is part of a run, and would be lost; choose another --out")
