"""Where compiled code is kept. A damaged, full or read-only cache costs time, and nothing else."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import platformdirs
from filelock import FileLock, Timeout

from pitch2board.patches import apply_patch, are_wanted

# The source that machine code is made from, from the lowest layer up: every kernel, and every
# constant or record that a kernel reads.
COMPILED = (
    "patches/numba_linking.py",
    "jit/__init__.py",
    "jit/compiler.py",
    "jit/records.py",
    "basics/vocabulary.py",
    "settings/rules.py",
    "settings/fog_rules.py",
    "engine",
    "game/core",
    "policies/core",
    "envs/core",
)
# A docstring or a comment. Ordinary strings are captured, so that a # inside one is kept.
_PROSE = re.compile(r'''""".*?"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#[^\n]*''', re.DOTALL)
_QUIET_WAIT_SECONDS = 3
ANNOUNCED: set[Any] = set()  # entries that the user has already been told are being compiled
# For each entry in our own cache: is its code there, for these argument types?
IS_KEPT: dict[Any, Callable[[Any], bool]] = {}


def cached(jit: Callable[..., Any], function: Callable[..., Any]) -> Any:
    """`jit(function)`, with its machine code kept on disk."""
    entry, folder = jit(function), folder_of(function)
    if is_kept := apply_patch("numba_cache", entry, folder, partial(_compiling_alone, entry)):
        IS_KEPT[entry] = is_kept
        return entry
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        # In any other folder, numba's cache would miss an edit to a kernel in another file.
        if Path((kept := jit(function, cache=True)).stats.cache_path).is_relative_to(folder):
            return kept
    except RuntimeError:  # numba has found no folder that it can write to
        pass
    finally:
        numba.config.CACHE_DIR = usual
    return entry


def cache_root() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pitch2board")
    return Path(root).absolute()


def folder_of(function: Callable[..., Any]) -> Path:
    """The folder for an entry's code, named by a hash of its package and of the layers below."""
    source = hashlib.sha256(
        f"{numba.__version__} {numba.config.BOUNDSCHECK} {are_wanted()}".encode()
    )
    for name in COMPILED:
        source.update(_code_in(name))
        if function.__module__.startswith(f"pitch2board.{name.replace('/', '.')}."):
            break
    return cache_root() / source.hexdigest()[:16]


@cache
def _code_in(name: str) -> bytes:
    """A file's or a package's source without its prose, so editing a comment compiles nothing."""
    path = Path(__file__).resolve().parents[1] / name
    text = "".join(file.read_text("utf-8") for file in sorted(path.glob("*.py")) or [path])
    lines = map(str.rstrip, _PROSE.sub(r"\1", text).splitlines())
    return "\n".join(filter(None, lines)).encode()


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
    folder = folder_of(entry)
    with ExitStack() as lock:
        if missing := not (types in entry.overloads or IS_KEPT[entry](types)):
            lock.enter_context(alone(folder, entry.__name__))
            if not (missing := not IS_KEPT[entry](types)):
                lock.close()  # another process has compiled it, and loading needs no lock
        if missing and entry not in ANNOUNCED:
            _say_once(f"Compiling the engine's {entry.__name__}, for its first use.")
        yield
        if missing and not IS_KEPT[entry](types):
            _say_once(unwritable(folder))


def unwritable(folder: Path) -> str:
    return f"Compiled code cannot be kept in {folder}; set NUMBA_CACHE_DIR to a writable folder."


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pitch2board").warning(message)
