"""The decorators that turn Python functions into machine code.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core.compiler import Compiler

from pitch2board.jit.code_cache import cached
from pitch2board.patches import apply_patch

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "nogil": True, "forceinline": False}
# Kernels that numba has not been told of yet: the function, its body, and whether to inline it.
_UNREGISTERED: list[tuple[Callable[..., Any], Callable[..., Any], bool]] = []


def kernel(function: F, body: Callable[..., Any] | None = None) -> F:
    """Let entries and other kernels call `function`. Called from Python, it is interpreted.

    If `body` is given, compiled code runs `body` in place of `function`.
    """
    _UNREGISTERED.append((function, body or function, False))
    return function


def inlined(function: F) -> F:
    """Like `kernel`, but copied into its callers: for inner loops, where a call costs too much."""
    _UNREGISTERED.append((function, function, True))
    return function


def entry(function: F) -> F:
    """Compile a kernel that Python calls. Its code is cached on disk, and releases the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(F, cached(partial(numba.njit, pipeline_class=pipeline, **_OPTIONS), function))


def pipeline(*arguments: Any) -> Any:
    """numba calls this to start compiling an entry. Loading from the cache needs none of it."""
    pipeline_class, register = _linker()
    while _UNREGISTERED:
        register(*_UNREGISTERED.pop())
    return pipeline_class(*arguments)


@cache
def _linker() -> tuple[Any, Callable[..., None]]:
    return apply_patch("numba_linking") or (Compiler, _register_plainly)


def _register_plainly(function: Callable[..., Any], body: Callable[..., Any], inline: bool) -> None:
    options = _OPTIONS | {"forceinline": inline}
    extending.overload(function, jit_options=options, strict=False)(lambda *arguments: body)
