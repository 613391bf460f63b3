"""File locks that keep two processes from writing to the same journal or run folder."""

import errno
import os
import sys
import time
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

_POLL_SECONDS = 0.05


def locked(lock_file: Path, wait_seconds: float) -> AbstractContextManager[object]:
    """Lock `lock_file` until the returned context is left. Raises `Timeout` if it stays locked."""
    try:
        return FileLock(lock_file, thread_local=False, fallback_to_soft=False).acquire(wait_seconds)
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
    # Without flock, a file's existence is the lock. It needs a name of its own, since the usual
    # lock file stays behind when it is released.
    return SoftFileLock(f"{lock_file}.held", thread_local=False).acquire(wait_seconds)


def held(lock_file: Path, guarded: Path, wait_seconds: float) -> ExitStack:
    """Lock both `lock_file` and the path `guarded`, until the returned stack is closed.

    Raises `Timeout` if either stays locked by another holder for `wait_seconds`. A lock file works
    across machines, but users sometimes delete it, so the guarded path is locked too.
    """
    with ExitStack() as stack:
        stack.enter_context(locked(lock_file, wait_seconds))
        if sys.platform != "win32":  # on Windows, an open lock file cannot be deleted anyway
            descriptor = os.open(guarded, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            until = time.monotonic() + wait_seconds
            while not _try_lock(descriptor):
                if time.monotonic() >= until:
                    raise Timeout(str(guarded))
                time.sleep(_POLL_SECONDS)
        return stack.pop_all()


def _try_lock(descriptor: int) -> bool:
    import fcntl

    with suppress(OSError):  # a network file system may lack flock; the lock file still holds
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
