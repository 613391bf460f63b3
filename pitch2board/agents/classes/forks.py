"""Child processes for users' classes. Each runs one function at a time, on its main thread.

On Linux they are forked from a server that has imported the slow libraries, so one starts at once
and shares their memory. The server never runs a user's code, which might not survive a fork.
"""

import gc
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing import current_process
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from pitch2board.workers import ProcessPool, follow_parent

_START = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import _serve; _serve()"
_SERVERS: dict[tuple[int, str], tuple["subprocess.Popen[bytes]", socket.socket]] = {}
_STARTING = threading.Lock()


class ProcessEndedError(Exception):
    """The process crashed or was killed."""


class OwnProcess:
    """A worker process, which first imports or calls `preload` (`module` or `module:function`)."""

    def __init__(self, preload: str) -> None:
        self._pool = None if sys.platform == "linux" else ProcessPool(1)
        if not self._pool:
            self._connection, theirs = Pipe()
            with theirs, _STARTING:
                socket.send_fds(_server_for(preload), [b"."], [theirs.fileno()])
            self.call(_become, dict(os.environ), Path.cwd(), bytes(current_process().authkey))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments)` from the process. The function must not raise."""
        try:
            if self._pool:
                return self._pool.submit(function, *arguments).result()
            self._connection.send((function, arguments))
            return self._connection.recv()
        except (EOFError, OSError, BrokenExecutor):
            raise ProcessEndedError from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        else:
            self._connection.close()


def _server_for(preload: str) -> socket.socket:
    key = os.getpid(), preload
    if key not in _SERVERS or _SERVERS[key][0].poll() is not None:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-c", _START, str(theirs.fileno()), preload, *sys.path]
            # In a session of its own, so that Ctrl-C is left to the command.
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        _SERVERS[key] = process, ours
    return _SERVERS[key][1]


def _serve() -> None:
    """Run the fork server: fork a process for each connection received, until the parent exits."""
    requests, server = socket.socket(fileno=int(sys.argv[1])), os.getpid()
    if callable(preload := pkgutil.resolve_name(sys.argv[2])):
        preload()
    del sys.argv[1:]
    gc.freeze()  # or each fork's collector would copy the shared pages
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that ended forks need no waiting for
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        if os.fork() == 0:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            follow_parent(server)
            return _work(Connection(descriptors[0]))
        os.close(descriptors[0])
    os._exit(0)


def _work(connection: Connection) -> None:
    os.set_inheritable(connection.fileno(), False)
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = connection.recv()
            result = function(*arguments)
            with suppress(OSError):
                sys.stdout.flush()
            connection.send(result)


def _become(environment: dict[str, str], folder: Path, key: bytes) -> None:
    """In a new fork, adopt the parent's current environment, folder and `multiprocessing` key."""
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    current_process().authkey = key
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # or every fork would draw the same numbers
