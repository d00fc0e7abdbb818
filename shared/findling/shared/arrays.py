"""Array types, and the check that stands between an array and a kernel."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from findling.shared.errors import InputError

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]


def expect(name: str, array: Array, kind: DTypeLike, shape: tuple[int | None, ...]) -> None:
    """Raise unless `array` has this kind of element and this shape, where None is any length.

    Compiled kernels check no bounds, so the data model checks its arrays as it is built.
    """
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or not np.issubdtype(array.dtype, kind):
        wanted = f"{getattr(kind, '__name__', kind)} {shape}".replace("None", "any")
        raise InputError(f"{name} must be {wanted}, not {array.dtype} {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} must be finite")


def read_only(array: Array) -> Array:
    """A view that cannot be written, since numba compiles a kernel again for each of the two kinds."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
