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

LARGEST = 1e15  # Of any number that a stage takes. Sums of its squares still fit in a float32.


def expect(name: str, array: Array, kind: DTypeLike, shape: tuple[int | None, ...]) -> None:
    """Raise unless `array` has this kind of element and this shape, where None is any length.

    Compiled kernels check no bounds, so the data model checks its arrays as it is built.
    """
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if not fits or not np.issubdtype(array.dtype, kind):
        wanted = f"{getattr(kind, '__name__', kind)} {shape}".replace("None", "any")
        raise InputError(f"{name} must be {wanted}, not {array.dtype} {array.shape}")
    if array.dtype.kind == "f" and not is_within(array, -LARGEST, LARGEST):
        raise InputError(f"{name} must be finite, and at most {LARGEST:g} in size")


def is_within(array: Array, least: float, most: float) -> bool:
    """Whether all values, and both parts of complex ones, are in this range. NaN never is."""
    if array.dtype.kind == "c":
        return is_within(array.real, least, most) and is_within(array.imag, least, most)
    if array.dtype == np.float16:  # numpy is slow to compare these.
        array = array.astype(np.float32)
    return not array.size or (least <= array.min().item() and array.max().item() <= most)


def is_placement(transforms: Floats) -> bool:
    """Whether (..., 3, 3) transforms are all affine, unmirrored, and far enough from flat to invert."""
    if not is_within(transforms, -1e9, 1e9) or not np.allclose(transforms[..., 2, :], (0, 0, 1), 0, 1e-12):
        return False
    stretch = np.square(transforms[..., :2, :2]).sum(axis=(-1, -2))
    return bool((np.linalg.det(transforms) > 1e-6 * stretch + 1e-12).all())


def read_only(array: Array) -> Array:
    """A view that cannot be written, since numba compiles a kernel again for each of the two kinds."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
