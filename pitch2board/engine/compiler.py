"""How Python functions become machine code, and where that code is cached.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Every package that holds a kernel, or a constant or record that a kernel reads, lowest first.
COMPILED_PACKAGES = ("settings", "engine", "game/core", "policies/core")

# Kernels allocate nothing, so they need no reference counts; scratch space is in the records.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile `function` into the kernels that call it. Called from Python, it is interpreted."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def entry(function: F) -> F:
    """A kernel that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder(function.__module__.rpartition(".")[0]))
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


@cache
def cache_folder(home: str) -> Path:
    """Named for the source of the package `home` and of those below it.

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
    return Path(root) / source.hexdigest()[:16]
