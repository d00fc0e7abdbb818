"""The one way in which Findling compiles a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while infinities still compare as they should.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn", "nnan"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk.

    Kernels are serial and release the GIL, so threads supply the parallelism. numba notices an edit
    only in a kernel's own file: kernels call no kernel of another file.
    """
    # Inlined, a helper has one machine code. Otherwise the process that compiles calls another copy than
    # later ones, which rounds differently.
    compile = numba.njit(nogil=True, cache=True, fastmath=_FAST_MATH, error_model="numpy", forceinline=True)
    return cast(Function, compile(function))
