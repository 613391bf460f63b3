"""The disk cache of compiled code. If it is corrupt, full or read-only, code is compiled again.

It replaces private parts of numba's cache, so `pyproject.toml` bounds numba's version.
"""

import gc
import hashlib
import logging
import os
import pickle
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import numba
import platformdirs
from filelock import FileLock, Timeout
from numba.core import caching, serialize
from numba.core.compiler_lock import global_compiler_lock

# A docstring or a comment. Ordinary strings are captured, so that a # inside one is kept.
_PROSE = re.compile(r'''""".*?"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#[^\n]*''', re.DOTALL)
_QUIET_WAIT_SECONDS = 3
ANNOUNCED: set[Any] = set()  # entries that the user has already been told are being compiled


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """Tells numba our cache folder, which may be read-only and is shared by installations."""

    def __init__(self) -> None:
        self._folder = code_folder()

    @classmethod
    def from_function(cls, function: Any, file: str) -> Self:
        return cls()

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return "entry"


class _Storage(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores machine code with a checksum, since corrupt code could crash or compute wrongly."""

    _locator_classes = (_Locator,)

    def __init__(self, function: Any) -> None:
        # numba would take a locator that the environment names, and that misses edits to callees.
        named = getattr(numba.config, "CACHE_LOCATOR_CLASSES", "")
        numba.config.CACHE_LOCATOR_CLASSES = ""
        super().__init__(function)
        numba.config.CACHE_LOCATOR_CLASSES = named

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
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, types: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index, which may be damaged and read-only
            super().save_overload(types, compiled)


def keep_code_of(entry: Any) -> None:
    """Make a numba function keep its machine code on disk, and compile in one process at a time."""
    load_or_compile = entry.compile

    def compile(types: Any) -> Any:
        with global_compiler_lock, _compiling_alone(entry, types), _without_overhead():
            return load_or_compile(types)

    entry._cache, entry.compile = _Cache(entry.py_func), compile


def is_kept(entry: Any, types: Any) -> bool:
    """Whether the disk cache has this function's code for these argument types, on this CPU."""
    with suppress(Exception):  # unpickling a damaged index can raise anything
        key = entry._cache._index_key(types, entry.targetctx.codegen())
        return key in entry._cache._cache_file._load_index()
    return False


def cache_root() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pitch2board")
    return Path(root).absolute()


def code_folder() -> Path:
    return cache_root() / _source_hash()


def compiled_sources() -> list[Path]:
    """Return the source files that compiled code depends on, whose hash names its cache folder."""
    sim = Path(__file__).resolve().parents[1]
    return [sim.parent / "vocabulary.py", *sorted(sim.rglob("*.py"))]


@cache
def _source_hash() -> str:
    """Hash the sources without comments and docstrings, so editing those recompiles nothing."""
    code = _PROSE.sub(r"\1", "".join(file.read_text("utf-8") for file in compiled_sources()))
    lines = (numba.__version__, str(numba.config.BOUNDSCHECK), *map(str.rstrip, code.splitlines()))
    return hashlib.sha256("\n".join(filter(None, lines)).encode()).hexdigest()[:16]


@contextmanager
def alone(folder: Path, name: str, wait: bool = True) -> Iterator[bool]:
    """Hold the lock `name`, so that one process compiles and the others then find its code.

    Yields False at once if `folder` cannot be written, if its file system has no locks, or if
    another process has the lock and `wait` is false.
    """
    lock = FileLock(folder / f"{name}.compiling", is_singleton=True, fallback_to_soft=False)
    with ExitStack() as stack:
        with suppress(OSError):
            try:
                stack.enter_context(lock.acquire(timeout=_QUIET_WAIT_SECONDS if wait else 0))
            except Timeout:
                if wait:
                    _say_once("Waiting for another process to compile the engine.")
                    stack.enter_context(lock)
        yield lock.is_locked


@contextmanager
def _compiling_alone(entry: Any, types: Any) -> Iterator[None]:
    folder = code_folder()
    with ExitStack() as lock:
        if missing := not (types in entry.overloads or is_kept(entry, types)):
            lock.enter_context(alone(folder, entry.__name__))
            if not (missing := not is_kept(entry, types)):
                lock.close()  # another process has compiled it, and loading needs no lock
        if missing and entry not in ANNOUNCED:
            _say_once(f"Compiling the engine's {entry.__name__}, for its first use.")
        yield
        if missing and not is_kept(entry, types):
            _say_once(unwritable(folder))


@contextmanager
def _without_overhead() -> Iterator[None]:
    """Speed up compiling: pause garbage collection, and shorten numba's `repr` of record types."""
    record, collecting = numba.types.Record, gc.isenabled()
    spelled_out, record.__repr__ = record.__repr__, lambda self: self.name
    gc.disable()
    try:
        yield
    finally:
        record.__repr__ = spelled_out
        if collecting:
            gc.enable()


def unwritable(folder: Path) -> str:
    return f"Compiled code cannot be kept in {folder}; set NUMBA_CACHE_DIR to a writable folder."


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pitch2board").warning(message)
