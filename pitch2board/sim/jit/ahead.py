"""Compiles the simulation's numba functions before they are needed, on several cores."""

import logging
import pkgutil
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from pitch2board.inputs import InputError
from pitch2board.output import SafeStderr, counted
from pitch2board.sim.jit import code_cache
from pitch2board.sim.jit.records import Table, dtype_of
from pitch2board.workers import ProcessPool, process_limit

_MOST_WORKERS = 6  # the entry `advance` takes as long as any five others together
_NUMBERS = {int: "i8", float: "f8", bool: "?", np.int16: "i2", np.int32: "i4"}


@cache
def compile_ahead(*entries: Any) -> None:
    """Compile those of the given numba functions whose machine code is not yet cached on disk.

    List the slowest first, and each function after those that it calls.
    """
    if not any(map(is_missing, entries)):
        return
    # While another process uses the cores, this one takes its entries in turn. Each has its own
    # lock, so it waits only for those that it needs.
    with code_cache.alone(code_cache.code_folder(), "all", wait=False) as is_first:
        if missing := list(filter(is_missing, entries)):
            cores = min(process_limit(), len(missing), _MOST_WORKERS) if is_first else 1
            _compile(missing, cores)


def compile_and_keep(*entries: Any) -> None:
    """Compile the given numba functions into the disk cache, replacing any corrupt code there.

    Raises `InputError` if the cache cannot be written, or numba is switched off.
    """
    if numba.config.DISABLE_JIT:
        raise InputError("nothing is compiled while NUMBA_DISABLE_JIT is set")
    compile_ahead(*entries)
    for entry in entries:
        entry.compile(types := signature_of(entry))
        if not code_cache.is_kept(entry, types):
            raise InputError(code_cache.unwritable(code_cache.cache_root()))


@cache
def signature_of(entry: Any) -> tuple[Any, ...]:
    """The numba types of the arguments of an `@entry` function, read from its annotations."""
    hints = get_type_hints(entry.py_func)
    return tuple(_type_of(hint) for name, hint in hints.items() if name != "return")


def _type_of(hint: Any, dimensions: int = 0) -> Any:
    if get_origin(hint) is Table:
        return _type_of(get_args(hint)[0], dimensions + 1)
    item = numba.from_dtype(np.dtype(_NUMBERS[hint]) if hint in _NUMBERS else dtype_of(hint))
    return types.Array(item, dimensions, "C") if dimensions else item


def is_missing(entry: Any) -> bool:
    """Whether a function still needs compiling. Always false if NUMBA_DISABLE_JIT is set."""
    if numba.config.DISABLE_JIT:
        return False
    return not (entry.overloads or code_cache.is_kept(entry, signature_of(entry)))


def _compile(missing: Sequence[Any], cores: int) -> None:
    log = logging.getLogger("pitch2board")
    parts = counted(len(missing), "part")
    log.warning(f"Compiling {parts} of the engine, on {counted(cores, 'core')}.")
    code_cache.ANNOUNCED.update(missing)
    console = Console(file=cast(Any, SafeStderr()))
    columns = BarColumn(bar_width=20), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stderr=False)
    task = bar.add_task("", total=len(missing))
    with bar if console.is_terminal and log.isEnabledFor(logging.WARNING) else nullcontext():
        for _ in _compiling(missing, cores):
            bar.update(task, completed=len(missing) - sum(map(is_missing, missing)))


def _compiling(missing: Sequence[Any], cores: int) -> Iterator[object]:
    """Compile the numba functions in `missing`, and yield each time that one is done."""
    if cores > 1:
        with suppress(OSError), ProcessPool(cores) as pool:
            names = (f"{entry.__module__}:{entry.__name__}" for entry in missing)
            yield from as_completed([pool.submit(_compile_in_worker, name) for name in names])
    # An entry at which a worker failed is compiled again here, where the user can see the error.
    for entry in filter(is_missing, missing):
        yield entry.compile(signature_of(entry))


def _compile_in_worker(name: str) -> None:
    logging.disable()  # the parent process reports the progress
    entry = pkgutil.resolve_name(name)
    entry.compile(signature_of(entry))
