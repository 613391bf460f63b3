"""How Python functions become machine code.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from pitch2board.engine.code_cache import keep_compiled

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts; scratch space is in the records.
# numba compiles a callee once for each set of its callers' options, so all share one set.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}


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
    dispatcher = numba.njit(forceinline=False, **_OPTIONS)(function)
    keep_compiled(dispatcher)
    return cast(F, dispatcher)
