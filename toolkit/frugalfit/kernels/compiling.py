"""The three decorators that compile this package's functions with numba.

None is parallel: numba's fallback threading layer aborts the process when two Python threads
enter it. Kernels release the GIL instead, and callers run them under plain threads.

The disk cache is keyed on this package's source, so a kernel must use no constant, function or
named tuple from outside it.

A first launch waits for compilation, so two of numba's habits are overridden here, through its
internals: making machine code for helpers, and compiling a callee again for each constant.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import binding
from numba import njit, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from frugalfit.kernels.cache import cache_for

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


class _HelperLibrary(JITCodeLibrary):
    """Keeps a function as LLVM IR, which each kernel that calls it optimises as part of itself."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._shared_module = self._final_module
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"  # so that several callers can each bring a copy
        # numba stores each function's environment in a variable, which must still exist.
        variables = self._shared_module.global_variables
        environments = [str(variable) for variable in variables if "NumbaEnv" in variable.name]
        header = str(self._codegen._create_empty_module(self.name))
        self._final_module = binding.parse_assembly("\n".join([header, *environments]))
        super()._finalize_final_module()


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


_HELPER = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}


def kernel(function: F) -> F:
    """Compile a function that Python calls, or that allocates arrays.

    It should not return a tuple of arrays to Python: numba would turn a Ctrl-C during the call
    into a SystemError.
    """
    return _compile(function, _nrt=True)


def helper(function: F) -> F:
    """Compile an inner loop, which only other compiled functions may call.

    It cannot allocate, and so has no atomic reference counts for threads to contest.
    """
    return _compile(function, **_HELPER)


def inline(function: F) -> F:
    """Compile a helper into each of its callers, so that its tiles stay in registers."""
    return _compile(function, forceinline=True, **_HELPER)


def _compile(function: F, **options: Any) -> F:
    dispatcher = njit(function, **options, **_OPTIONS)
    dispatcher._cache = cache_for(function)
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, named: template_for(
        tuple(map(types.unliteral, args)), named
    )
    return dispatcher
