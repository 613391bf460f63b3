"""How Python functions become machine code.

Kernels keep to `+ - * /`, comparisons and integer operations, which give the same bits on every
processor. `exp`, `log`, `pow` and `fastmath` do not, and are never used.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import extending, types

from pitch2board.engine.code_cache import keep_compiled
from pitch2board.engine.linking import INLINED, EntryCompiler, compiled_kernel

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts; scratch space is in the records.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "nogil": True}


def kernel(function: F, body: Callable[..., Any] | None = None) -> F:
    """Compile `function` into the kernels that call it. Called from Python, it is interpreted.

    A `body` is compiled in its place.
    """

    def signature(*arguments: Any) -> Any:
        return compiled_kernel(body or function, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = compiled_kernel(body or function, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    signature.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    extending.type_callable(function)(lambda context: signature)
    extending.lower_builtin(function, types.VarArg(types.Any))(call)
    return function


def inlined(function: F) -> F:
    """A kernel in an inner loop, where the call would cost more than the work."""
    INLINED.add(function)
    return kernel(function)


def entry(function: F) -> F:
    """A kernel that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(pipeline_class=EntryCompiler, forceinline=False, **_OPTIONS)(function)
    keep_compiled(dispatcher)
    return cast(F, dispatcher)
