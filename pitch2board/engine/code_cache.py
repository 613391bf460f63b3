"""Where compiled code is kept. A damaged, full or read-only cache costs time, and nothing else."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from filelock import FileLock, Timeout
from numba.core import caching, event, serialize
from numba.core.compiler_lock import global_compiler_lock

# Every kernel, and every constant or record that one reads, from the lowest layer up.
COMPILED = (
    "basics/vocabulary.py",
    "settings/rules.py",
    "settings/fog_rules.py",
    "engine",
    "game/core",
    "policies/core",
    "envs/core",
)
_QUIET_WAIT_SECONDS = 3


def keep_compiled(dispatcher: Any) -> None:
    """Give one of numba's functions this cache in place of its own."""
    folder = cache_folder(dispatcher.py_func.__module__.rpartition(".")[0])
    dispatcher._cache, load_or_compile = _Cache(dispatcher.py_func), dispatcher.compile
    dispatcher.compile = lambda types: _compile_alone(load_or_compile, folder, types)


@cache
def cache_folder(home: str) -> Path:
    """Named for the source of the package `home` and of those below it.

    numba alone would miss an edit to a callee in another file.
    """
    package = Path(__file__).resolve().parents[1]
    source = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in COMPILED:
        for path in sorted((package / name).glob("*.py")) or [package / name]:
            source.update(path.read_bytes())
        if home == f"pitch2board.{name.replace('/', '.')}":
            break
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pitch2board")
    return Path(root).absolute() / source.hexdigest()[:16]


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """numba's own refuse a read-only folder, and tie it to the installation's path."""

    def __init__(self, function: Any) -> None:
        self._folder = cache_folder(function.__module__.rpartition(".")[0])

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "entry"


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """With a checksum, since damaged machine code would crash the process, or worse."""

    _locator_classes = (_Locator,)

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        data = serialize.dumps(super().reduce(compiled))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, data = stored
        whole = hashlib.sha256(data).digest() == checksum
        return super().rebuild(context, pickle.loads(data)) if whole else None


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Storage

    def load_overload(self, types: Any, context: Any) -> Any:
        try:
            return super().load_overload(types, context)
        except Exception:  # unpickling can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, types: Any, compiled: Any) -> None:
        try:
            super().save_overload(types, compiled)
        except Exception:  # it reads the index first, which may be damaged and read-only
            _say_once(
                f"The compiled code cannot be kept in {self.cache_path}; "
                "set NUMBA_CACHE_DIR to a folder that can be written."
            )


def _compile_alone(load_or_compile: Callable[[Any], Any], folder: Path, types: Any) -> Any:
    """One process compiles; the others wait, and then find the code in the cache."""
    with global_compiler_lock, ExitStack() as stack:
        lock = FileLock(folder / "compiling", is_singleton=True)
        with suppress(OSError):  # where nothing can be written, there is nothing to wait for
            try:
                stack.enter_context(lock.acquire(timeout=_QUIET_WAIT_SECONDS))
            except Timeout:
                _say_once("Waiting for another process to compile the engine.")
                stack.enter_context(lock)
        stack.enter_context(event.install_listener("numba:compile", _Notice()))
        return load_or_compile(types)


class _Notice(event.Listener):  # type: ignore[misc]
    def on_start(self, event: Any) -> None:
        _say_once("Compiling the engine, which takes up to a minute. This happens once.")

    def on_end(self, event: Any) -> None:
        pass


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pitch2board").warning(message)
