"""Compiles a numba function and all the functions that it calls as one program.

Left alone, numba optimises each function together with its callees, so a low-level one is optimised
again for every caller above it. Linking once halves the time to compile. This uses private parts of
numba, so `pyproject.toml` bounds its version.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from llvmlite import binding as llvm
from numba import extending, types
from numba.core import codegen, compiler, compiler_machinery, config, ir, typed_passes
from numba.core.registry import cpu_target
from pydantic import BaseModel

_INLINED: set[Callable[..., Any]] = set()


class _Part(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's unoptimised LLVM code, with links to the functions that it calls."""

    source: Callable[..., Any]

    def add_ir_module(self, module: Any) -> None:
        """Mark arguments that hold rules as `noalias`, so LLVM knows that no write changes them."""
        hints = get_type_hints(self.source).items()
        rules = {f"arg.{name}" for name, hint in hints if isinstance(hint, type(BaseModel))}
        for function in module.functions:
            if self.source in _INLINED and not function.is_declaration:
                function.attributes.add("alwaysinline")
            for argument in function.args:
                if argument.name in rules:
                    argument.add_attribute("noalias")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Program(_Part):
    """A top-level function's LLVM code, which is linked with all its callees and then optimised."""

    _get_module_for_linking = codegen.JITCodeLibrary._get_module_for_linking

    def finalize(self) -> None:
        self._own = {function.name for function in self.get_defined_functions()}
        reached = self._linking_libraries
        for library in reached:
            if type(library) is _Part:
                reached += [each for each in library._linking_libraries if each not in reached]
        # numba's own libraries are linked last, as they give only the functions already called.
        reached.sort(key=lambda library: type(library) is not _Part)
        codegen.JITCodeLibrary.finalize(self)

    def _optimize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.name not in self._own:
                function.linkage = "internal"
        tuning = llvm.create_pipeline_tuning_options(speed_level=config.OPT)
        tuning.slp_vectorization = True
        builder = llvm.create_pass_builder(_machine_of(self.codegen), tuning)
        builder.getModulePassManager().run(self._final_module, builder)


@cache
def _machine_of(generator: Any) -> Any:
    """numba's LLVM target without gather and scatter instructions, which slow our loops down."""
    options: dict[str, Any] = {"opt": config.OPT}
    generator._customize_tm_options(options)
    if (triple := llvm.get_process_triple()).startswith("x86"):
        features = (options["features"], "+prefer-no-gather,+prefer-no-scatter")
        options["features"] = ",".join(filter(None, features))
    return llvm.Target.from_triple(triple).create_target_machine(**options)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _IndexFromZero(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Make array indices unsigned, which drops numba's test for a negative index.

    Kernels never index from the end. With bounds checked, a negative index raises an error.
    """

    _name = "pitch2board_index_from_zero"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, call in list(state.calltypes.items()):
            is_index = isinstance(node, ir.SetItem) or getattr(node, "op", "") == "getitem"
            if is_index and isinstance(call.args[0], types.Array) and call.args[1] == types.intp:
                del state.calltypes[node]
                unsigned = (call.args[0], types.uintp, *call.args[2:])
                state.calltypes[node] = call.replace(args=unsigned)
        return True


class _KernelCompiler(compiler.CompilerBase):  # type: ignore[misc]
    library: type[_Part] = _Part

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.source = state.func_id.func
        state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes.add_pass_after(_IndexFromZero, typed_passes.NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]


class EntryCompiler(_KernelCompiler):
    library = _Program

    def __init__(self, *arguments: Any) -> None:
        flags = next(each for each in arguments if isinstance(each, compiler.Flags))
        # Kernels allocate nothing, so they need no reference counts.
        flags.nrt, flags.no_cfunc_wrapper = False, True
        super().__init__(*arguments)


@cache
def _compiled_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Compile a helper function with numba, once for each tuple of argument types."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.enable_ssa = True
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", False
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, arguments, None, flags, {}, pipeline_class=_KernelCompiler
    )


def register(function: Callable[..., Any], body: Callable[..., Any], inline: bool) -> None:
    """Make compiled code that calls `function` run `body`."""

    def signature(*arguments: Any) -> Any:
        return _compiled_kernel(body, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _compiled_kernel(body, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    if inline:
        _INLINED.add(body)
    signature.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    extending.type_callable(function)(lambda context: signature)
    extending.lower_builtin(function, types.VarArg(types.Any))(call)
