"""An entry and all the kernels that it reaches are optimised once, as one program.

numba would optimise and assemble each kernel with all of its callees, and so each of those again
for every caller above it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from llvmlite import binding as llvm
from numba import types
from numba.core import codegen, compiler, compiler_machinery, config, ir, typed_passes
from numba.core.registry import cpu_target
from pydantic import BaseModel

INLINED: set[Callable[..., Any]] = set()


class _Part(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A kernel's code as numba wrote it, and the parts that it calls."""

    source: Callable[..., Any]

    def add_ir_module(self, module: Any) -> None:
        """Say what LLVM cannot tell: that writing to the world leaves the rules alone."""
        hints = get_type_hints(self.source).items()
        rules = {f"arg.{name}" for name, hint in hints if isinstance(hint, type(BaseModel))}
        for function in module.functions:
            if self.source in INLINED and not function.is_declaration:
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
    _get_module_for_linking = codegen.JITCodeLibrary._get_module_for_linking

    def finalize(self) -> None:
        self._own = {function.name for function in self.get_defined_functions()}
        reached = self._linking_libraries
        for library in reached:
            if type(library) is _Part:
                reached += [each for each in library._linking_libraries if each not in reached]
        # numba's own come last, since only what is already called is taken from them.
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
    """numba's target, but for one habit: to gather players' fields into vectors is slower."""
    options: dict[str, Any] = {"opt": config.OPT}
    generator._customize_tm_options(options)
    if (triple := llvm.get_process_triple()).startswith("x86"):
        features = (options["features"], "+prefer-no-gather,+prefer-no-scatter")
        options["features"] = ",".join(filter(None, features))
    return llvm.Target.from_triple(triple).create_target_machine(**options)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _IndexFromZero(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """No index counts from the end, so none is tested for it. With bounds checked, one raises."""

    _name = "pitch2board_index_from_zero"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for node, call in list(state.calltypes.items()):
            is_index = isinstance(node, ir.SetItem) or getattr(node, "op", "") == "getitem"
            if is_index and isinstance(call.args[0], types.Array) and call.args[1] == types.intp:
                del state.calltypes[node]
                state.calltypes[node] = call.replace(
                    args=(call.args[0], types.uintp, *call.args[2:])
                )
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


@cache
def compiled_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """numba's `CompileResult`, once for each set of types, whoever the caller is."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.enable_ssa = True
    flags.nrt, flags.error_model, flags.forceinline = False, "numpy", False
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(
        *contexts, function, arguments, None, flags, {}, pipeline_class=_KernelCompiler
    )
