"""Where compiled code is kept. A damaged, full or read-only cache costs time, and nothing else."""

import gc
import hashlib
import logging
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from filelock import BaseFileLock, FileLock, Timeout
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
ANNOUNCED: set[Any] = set()  # the entries of whose compiling the user has been told


def keep_compiled(dispatcher: Any) -> None:
    """Give one of numba's functions this cache in place of its own."""
    dispatcher._cache, load_or_compile = _Cache(dispatcher.py_func), dispatcher.compile
    dispatcher.compile = lambda types: _compile_alone(dispatcher, load_or_compile, types)


def is_kept(dispatcher: Any, types: Any) -> bool:
    """For this processor. The code itself is not read."""
    store = dispatcher._cache
    with suppress(Exception):  # unpickling can raise anything
        key = store._index_key(types, dispatcher.targetctx.codegen())
        return key in store._cache_file._load_index()
    return False


def cache_root() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pitch2board")
    return Path(root).absolute()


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
    return cache_root() / source.hexdigest()[:16]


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


def lock_of(dispatcher: Any, name: str | None = None) -> BaseFileLock:
    """Its own, or else another in its folder."""
    path = Path(dispatcher._cache.cache_path) / f"{name or dispatcher.py_func.__name__}.compiling"
    return FileLock(path, is_singleton=True)


@contextmanager
def alone(lock: BaseFileLock) -> Iterator[bool]:
    """One process compiles; the others wait, and then find the code in the cache.

    False where nothing can be written, and so there is nothing to wait for.
    """
    with ExitStack() as stack:
        with suppress(OSError):
            try:
                stack.enter_context(lock.acquire(timeout=_QUIET_WAIT_SECONDS))
            except Timeout:
                _say_once("Waiting for another process to compile the engine.")
                stack.enter_context(lock)
        yield lock.is_locked


def _compile_alone(dispatcher: Any, load_or_compile: Callable[[Any], Any], types: Any) -> Any:
    notice = event.install_listener("numba:compile", _Notice(dispatcher))
    with global_compiler_lock, alone(lock_of(dispatcher)), _unhindered(), notice:
        return load_or_compile(types)


@contextmanager
def _unhindered() -> Iterator[None]:
    """numba spells out all of a record's fields for each variable, and leaves little garbage."""
    record, collecting = numba.types.Record, gc.isenabled()
    spelled_out, record.__repr__ = record.__repr__, lambda self: self.name
    gc.disable()
    try:
        yield
    finally:
        record.__repr__ = spelled_out
        if collecting:
            gc.enable()


class _Notice(event.Listener):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, event: Any) -> None:
        if self._dispatcher not in ANNOUNCED:
            _say_once(
                f"Compiling the engine's {self._dispatcher.py_func.__name__}, for its first use."
            )

    def on_end(self, event: Any) -> None:
        pass


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pitch2board").warning(message)
