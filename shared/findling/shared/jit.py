"""The one way in which Findling compiles a loop.

Left to itself, numba optimises each helper and makes its machine code, and does both again in every caller
up to the top. Here that is done once, in the kernel that Python calls, which more than halves the time.
"""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import parse_assembly
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Enough freedom to vectorise sums, while infinities still compare as they should.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn", "nnan"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk.

    Kernels are serial and release the GIL, so threads supply the parallelism. numba notices an edit
    only in a kernel's own file: kernels call no kernel of another file.
    """
    compiled = numba.njit(nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    compiled._cache = _Cache(function)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        return compiled(*arguments, **named)

    as_helper = _OPTIONS | {"pipeline_class": _HelperCompiler}
    overload(call, jit_options=as_helper, strict=False)(lambda *_, **__: function)
    return cast(Function, call)


class _KernelCode(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # Each function has a global for Python's sake. Let unused ones go, or loading imports their modules.
        _relink(self._final_module.global_variables, {"common"}, "linkonce_any")
        super()._optimize_final_module()
        _relink(self._final_module.global_variables, {"linkonce_any"}, "common")
        # Or it would call whichever copy of a helper was loaded first, and copies round differently.
        _relink(self._final_module.functions, {"linkonce_odr"}, "internal")
        # Nothing links to it, so the cache need keep only its names beside the machine code.
        names = [one.name for one in _defined(self._final_module.functions, {"external"})]
        self._shared_module = parse_assembly("".join(f'define void @"{n}"() {{ ret void }}' for n in names))


class _HelperCode(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """Not at all. Its callers are given it as it is, and no machine code is made of it here."""
        self._shared_module = self._final_module.clone()
        _relink(self._shared_module.functions, {"external"}, "linkonce_odr")
        _relink(self._final_module.functions, {"external", "linkonce_odr"}, "available_externally")


def _relink(symbols: Iterable[Any], old: set[str], new: str) -> None:
    for symbol in _defined(symbols, old):
        symbol.linkage = new


def _defined(symbols: Iterable[Any], linkages: set[str]) -> list[Any]:
    """Those that an LLVM module defines with one of these linkages."""
    return [symbol for symbol in symbols if not symbol.is_declaration and symbol.linkage.name in linkages]


class _KernelCompiler(Compiler):  # type: ignore[misc]
    code: type[JITCodeLibrary] = _KernelCode

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _HelperCompiler(_KernelCompiler):
    code = _HelperCode


class _Cache(FunctionCache):  # type: ignore[misc]
    """As `cache=True`, which however begins by loading all that numba needs only to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
