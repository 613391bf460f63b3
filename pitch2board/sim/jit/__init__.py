"""The decorators that compile Python functions (*kernels*) to machine code with numba.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from pitch2board.sim.jit.code_cache import keep_code_of
from pitch2board.sim.jit.records import Table, copy_into, wipe

# All that a file of kernels needs.
__all__ = ["Table", "copy_into", "entry", "inlined", "kernel", "wipe"]

F = TypeVar("F", bound=Callable[..., Any])

# Kernels that numba has not been told of yet: the function, its body, and whether to inline it.
_UNREGISTERED: list[tuple[Callable[..., Any], Callable[..., Any], bool]] = []


def kernel(function: F, body: Callable[..., Any] | None = None) -> F:
    """Let compiled code call `function`. Called from Python, it is interpreted as usual.

    If `body` is given, compiled code runs `body` in place of `function`.
    """
    _UNREGISTERED.append((function, body or function, False))
    return function


def inlined(function: F) -> F:
    """Let compiled code call `function`, inlined: for inner loops, where a call costs too much."""
    _UNREGISTERED.append((function, function, True))
    return function


def entry(function: F) -> F:
    """Compile a function for Python to call. Its code is cached on disk, and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(
        function, pipeline_class=pipeline, error_model="numpy", nogil=True, forceinline=False
    )
    keep_code_of(dispatcher)
    return cast(F, dispatcher)


def pipeline(*arguments: Any) -> Any:
    """Return our numba compiler, after registering new helper functions. numba calls this."""
    from pitch2board.sim.jit.linking import EntryCompiler, register

    while _UNREGISTERED:
        register(*_UNREGISTERED.pop())
    return EntryCompiler(*arguments)
