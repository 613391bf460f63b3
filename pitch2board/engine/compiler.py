"""How Python functions become machine code, and where that code is cached.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock, Timeout
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Every package that holds a kernel, or a constant or record that a kernel reads, lowest first.
COMPILED_PACKAGES = ("settings", "engine", "game/core", "policies/core", "envs/core")
# Kernels allocate nothing, so they need no reference counts; scratch space is in the records.
# numba compiles a callee once for each set of its callers' options, so all share one set.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}
_QUIET_WAIT_SECONDS = 3


def kernel(function: F) -> F:
    """Compile `function` into the kernels that call it. Called from Python, it is interpreted."""
    return cast(F, register_jitable(forceinline=False, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A kernel in an inner loop, where the call would cost more than the work."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry(function: F) -> F:
    """A kernel that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    folder = cache_folder(function.__module__.rpartition(".")[0])
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher = numba.njit(cache=folder is not None, forceinline=False, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    dispatcher.compile = partial(_compile_alone, dispatcher.compile, folder)
    return cast(F, dispatcher)


@cache
def cache_folder(home: str) -> Path | None:
    """Named for the source of the package `home` and of those below it; None if it is read-only.

    numba alone would miss an edit to a callee in another file.
    """
    package = Path(__file__).resolve().parents[1]
    source = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for name in COMPILED_PACKAGES:
        for path in sorted((package / name).glob("*.py")):
            source.update(path.read_bytes())
        if home == f"pitch2board.{name.replace('/', '.')}":
            break
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("pitch2board")
    folder = Path(root) / source.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _compile_alone(load_or_compile: Callable[[Any], Any], folder: Path | None, types: Any) -> Any:
    """One process compiles; the others wait, and then find the code in the cache."""
    with global_compiler_lock, ExitStack() as stack:
        if folder:
            lock = FileLock(folder / "compiling", is_singleton=True)
            try:
                stack.enter_context(lock.acquire(timeout=_QUIET_WAIT_SECONDS))
            except Timeout:
                _say_once("Waiting for another process to compile the engine.")
                stack.enter_context(lock)
        stack.enter_context(event.install_listener("numba:compile", _Notice(folder is not None)))
        return load_or_compile(types)


class _Notice(event.Listener):  # type: ignore[misc]
    def __init__(self, cached: bool) -> None:
        self._remark = "This happens once" if cached else "To keep the result, set NUMBA_CACHE_DIR"

    def on_start(self, event: Any) -> None:
        _say_once(f"Compiling the engine, which takes up to a minute. {self._remark}.")

    def on_end(self, event: Any) -> None:
        pass


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pitch2board").warning(message)
