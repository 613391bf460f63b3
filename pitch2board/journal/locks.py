"""Keeping two processes from writing the same thing."""

import os
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_SECONDS = 0.05


def held(lock_file: Path, guarded: Path, wait_seconds: float) -> ExitStack:
    """Both are locked until the result is closed. Raises `Timeout` if either is taken.

    A lock file works across machines, but people delete those. What it guards, they do not.
    """
    with ExitStack() as stack:
        stack.enter_context(FileLock(lock_file, timeout=wait_seconds, thread_local=False))
        if sys.platform != "win32":  # where a file that is open cannot be deleted
            descriptor = os.open(guarded, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            until = time.monotonic() + wait_seconds
            while not _locks(descriptor):
                if time.monotonic() >= until:
                    raise Timeout(str(guarded))
                time.sleep(_POLL_SECONDS)
        return stack.pop_all()


def _locks(descriptor: int) -> bool:
    import fcntl

    with suppress(OSError):  # a network's file system may offer only the lock file
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
