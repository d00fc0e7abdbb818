"""What a model's arrays must be, as a table.

Models arrive in messages and files, and kernels check no bounds. So each learner declares its arrays:

    LAYOUT = Layout({
        "names": texts("objects"),
        "owners": indices("views", into="objects"),
        "sizes": numbers(np.int64, "views", 2, least=1),
    })

An axis is a length or a name. A name stands for the same length wherever it occurs.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from findling.shared.arrays import LARGEST, Array, is_placement, is_within
from findling.shared.errors import InputError

Axis: TypeAlias = int | str
Lengths: TypeAlias = Mapping[str, int]


class Entry(NamedTuple):
    dtype: DTypeLike
    """Exactly, since numba would compile every kernel again for another."""
    axes: tuple[Axis | None, ...]
    """None leaves a length to `holds`."""
    holds: Callable[[Array, Lengths], bool] = lambda array, lengths: True
    promise: str = ""
    """What `holds` asks for, in words that follow "must"."""


@dataclass(frozen=True, eq=False)
class Layout:
    entries: Mapping[str, Entry]
    may_be_empty: Collection[str] = ()
    """The named axes that may have no length."""

    def checked(self, arrays: Mapping[str, Array]) -> Mapping[str, Array]:
        """`arrays`, or an `InputError`. `model.opened(layout.checked)` checks a model only once."""
        lengths: dict[str, int] = {}
        for name, entry in self.entries.items():
            require(name in arrays, f"it lacks {name!r}")
            _check_form(name, arrays[name], entry, lengths)
        for axis, length in lengths.items():
            require(length > 0 or axis in self.may_be_empty, f"it has no {axis}")
        for name, entry in self.entries.items():
            require(entry.holds(arrays[name], lengths), f"{name!r} must {entry.promise}")
        return arrays


def require(condition: object, complaint: str) -> None:
    """For what a table cannot say: how the values of one array bear on another."""
    if not condition:
        raise InputError(f"the model is unsound: {complaint}")


def texts(*axes: Axis) -> Entry:
    return Entry(np.str_, axes)


def raw(dtype: DTypeLike, *axes: Axis) -> Entry:
    """Booleans or integers that may have any value, and so are not read."""
    return Entry(dtype, axes)


def numbers(dtype: DTypeLike, *axes: Axis, least: float = -LARGEST, most: float = LARGEST) -> Entry:
    return Entry(dtype, axes, lambda a, _: is_within(a, least, most), f"be from {least:g} to {most:g}")


def indices(*axes: Axis, into: str, dtype: DTypeLike = np.int64, least: int = 0) -> Entry:
    """Positions along the axis `into`. A `least` of -1 allows for "none"."""
    return Entry(dtype, axes, lambda a, n: is_within(a, least, n[into] - 1), f"point to {into} that exist")


def starts(parts: str, *, into: str, shortest: int = 1) -> Entry:
    """Where each of the `parts` starts along the axis `into`, and where the last ends."""

    def holds(array: Array, n: Lengths) -> bool:
        spans = len(array) == n[parts] + 1 and array[0] == 0 and array[-1] == n[into]
        return bool(spans and is_within(array, 0, n[into]) and is_within(np.diff(array), shortest, n[into]))

    return Entry(np.int64, (None,), holds, f"divide the {into} among the {parts}")


def placements(*axes: Axis) -> Entry:
    """3x3 transforms that have an inverse."""
    return Entry(
        np.float64, (*axes, 3, 3), lambda a, _: is_placement(a), "be affine, unmirrored and not flat"
    )


def _check_form(name: str, array: Array, entry: Entry, lengths: dict[str, int]) -> None:
    """Check its type and shape, and note the lengths of the axes that it is the first to have."""
    dtype = np.dtype(entry.dtype)
    typed = array.dtype == dtype or (array.dtype.kind == dtype.kind == "U" and array.dtype.isnative)
    require(typed, f"{name!r} must be {dtype.name}, not {array.dtype}")
    require(array.ndim == len(entry.axes), f"{name!r} must have {len(entry.axes)} axes, not {array.ndim}")
    for axis, length in zip(entry.axes, array.shape, strict=True):
        wanted = lengths.setdefault(axis, length) if isinstance(axis, str) else axis
        require(wanted in (None, length), f"{name!r} is {array.shape}, with {length} in place of {wanted}")
