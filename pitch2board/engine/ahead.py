"""Compiling what a command will need before it starts, in a process for each core."""

import logging
import os
import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

import loky
import numba
import numpy as np
from numba import types
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from pitch2board.basics.streams import Remarks
from pitch2board.engine import code_cache
from pitch2board.engine.records import Table, dtype_of

_POLL_SECONDS = 0.1
_MOST_HELPERS = 6  # `advance` takes as long as any five others together
_NUMBERS = {int: np.dtype("i8"), float: np.dtype("f8"), bool: np.dtype("?")}


@cache
def compile_ahead(*entries: Any) -> None:
    """List the slowest first, and an entry after those that it calls."""
    if numba.config.DISABLE_JIT or all(map(_is_ready, entries)):
        return
    with code_cache.alone(code_cache.lock_of(entries[0], "all")) as can_be_kept:
        if missing := [entry for entry in entries if not _is_ready(entry)]:
            cores = min(loky.cpu_count(), len(missing), _MOST_HELPERS) if can_be_kept else 1
            _compile(missing, cores)


@cache
def signature_of(entry: Any) -> tuple[Any, ...]:
    hints = get_type_hints(entry.py_func)
    return tuple(_type_of(hint) for name, hint in hints.items() if name != "return")


def _type_of(hint: Any, dimensions: int = 0) -> Any:
    if get_origin(hint) is Table:
        return _type_of(get_args(hint)[0], dimensions + 1)
    item = numba.from_dtype(_NUMBERS[hint] if hint in _NUMBERS else dtype_of(hint))
    return types.Array(item, dimensions, "C") if dimensions else item


def _is_ready(entry: Any) -> bool:
    return bool(entry.overloads) or code_cache.is_kept(entry, signature_of(entry))


def _compile(missing: Sequence[Any], cores: int) -> None:
    log = logging.getLogger("pitch2board")
    parts, where = "part" + "s" * (len(missing) > 1), "core" + "s" * (cores > 1)
    log.warning(f"Compiling {len(missing)} {parts} of the engine, on {cores} {where}.")
    code_cache.ANNOUNCED.update(missing)
    remarks: Any = Remarks()
    console = Console(file=remarks)
    shown = console.is_terminal and log.isEnabledFor(logging.WARNING)
    columns = BarColumn(bar_width=20), MofNCompleteColumn(), TimeElapsedColumn()
    with ExitStack() as stack:
        bar = Progress(*columns, console=console, transient=True, redirect_stderr=False)
        task = bar.add_task("", total=len(missing))
        if shown:
            stack.enter_context(bar)

        def show() -> None:
            bar.update(task, completed=sum(map(_is_ready, missing)))

        if cores > 1:
            _on_helpers(missing, cores, show)
        # Whatever a helper failed at is done here, where an error can be seen.
        for entry in missing:
            if not _is_ready(entry):
                entry.compile(signature_of(entry))
                show()


def _on_helpers(missing: Sequence[Any], count: int, on_tick: Callable[[], None]) -> None:
    """Plain processes: they need no guard in the user's script, and a daemon may start them."""
    names = [f"{entry.py_func.__module__}:{entry.py_func.__name__}" for entry in missing]
    found = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "NUMBA_CACHE_DIR": str(code_cache.cache_root()),
    }
    with ExitStack() as stack:
        helpers = []
        for _ in range(count):
            with suppress(OSError):
                helper = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *names],
                    env=os.environ | found,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                helpers.append(stack.enter_context(helper))
                stack.callback(helper.kill)
        while any(helper.poll() is None for helper in helpers):
            time.sleep(_POLL_SECONDS)
            on_tick()


def _help(names: Sequence[str]) -> None:
    """Take each entry that no other helper has."""
    for entry in map(pkgutil.resolve_name, names):
        with suppress(TimeoutError), code_cache.lock_of(entry).acquire(blocking=False):
            if not _is_ready(entry):
                entry.compile(signature_of(entry))


if __name__ == "__main__":
    _help(sys.argv[1:])
    os._exit(0)  # an ordinary exit spends seconds on freeing the compiler's objects
