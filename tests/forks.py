"""Processes forked from a server that has already loaded the package and its libraries.

A fresh interpreter spends seconds on imports. A fork starts at once, and still has its own id,
signals, limits, folder, variables and streams. A test of importing or of the
interpreter's exit needs a fresh one.
"""

import multiprocessing
import os
import resource
import runpy
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.util import get_temp_dir

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(["tests.preloaded"])
get_temp_dir()  # places the server's socket now, before a test can move the temporary folder


class Fork:
    """Like `subprocess.Popen([sys.executable, *arguments])`, with text pipes for all streams."""

    def __init__(self, arguments, variables, limits):
        (its_input, to_input), (from_output, its_output), (from_errors, its_errors) = (
            os.pipe() for _ in range(3)
        )
        streams = [Connection(number) for number in (its_input, its_output, its_errors)]
        self._process = _SERVER.Process(target=_run, args=(arguments, variables, limits, streams))
        self._process.start()
        for stream in streams:
            stream.close()
        self.pid, self.stdin = self._process.pid, os.fdopen(to_input, "w")
        self.stdout, self.stderr = os.fdopen(from_output), os.fdopen(from_errors)

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.returncode

    def communicate(self, typed=""):
        with ThreadPoolExecutor(2) as readers, self.stdin:
            printed = [readers.submit(stream.read) for stream in (self.stdout, self.stderr)]
            if typed:
                self.stdin.write(typed)
        self.wait()
        return tuple(text.result() for text in printed)

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for stream in (self.stdin, self.stdout, self.stderr):
            stream.close()
        self.wait()


def _run(arguments, variables, limits, streams):
    os.setpgid(0, 0)  # so that a test can signal this process and its children together
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None  # the server has cached its own
    for kind, limit in limits.items():
        resource.setrlimit(kind, limit)
    sys.path[:] = [os.getcwd(), *_PATH]  # noqa: PTH109
    flag, source, *rest = arguments
    sys.argv = [flag, *rest]
    if flag == "-m":
        runpy.run_module(source, run_name="__main__")
    else:
        sys.modules["__main__"] = main = type(sys)("__main__")
        exec(source, vars(main))


_PATH = [folder for folder in sys.path if folder]
