"""The contract of an indexer: what an engine keeps of each picture of a collection, and how it looks there.

Indexers are registered under the entry point group `findling.indexing`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.context import Context
from findling.shared.model import Model
from findling.shared.stages import Implementation
from findling.shared.views import EnrolledView

_SIDE_STEPS = 2048  # Places along a picture's side.


class Leads(NamedTuple):
    """Places that may show the object."""

    pictures: Ints
    views: Ints
    poses: Floats
    """(n, 3, 3) from the view's pixels into the picture."""
    merits: Floats
    """Log-odds above those of a chance likeness. They must not depend on the other pictures."""

    def only(self, rows: Array | slice) -> "Leads":
        return Leads._make(column[rows] for column in self)

    @classmethod
    def none(cls) -> "Leads":
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 3, 3)), np.zeros(0))


class Indexer(Implementation, Protocol):
    def compress(self, product: Any, size: tuple[int, int], budget: float) -> Bytes:
        """Rows of equal length for a picture of this size. A `budget` of 1 suits half a megapixel."""

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Sequence[Model]:
        """Probes for one object: of its whole views, then of any parts. Each has its own ranking."""

    def shortlist(self, table: Model, probe: Model, context: Context) -> Leads:
        """The likeliest places among many pictures.

        The table has their "rows" one after the other, and each picture's "counts" and "sizes".
        """


def owners_of(table: Model, rows: Ints) -> Ints:
    """The picture that each of these rows is of."""
    return np.searchsorted(np.cumsum(table.arrays["counts"]), rows, side="right")


def pack_frames(points: Floats, size: tuple[int, int], scales: Floats, angles: Floats) -> Bytes:
    """Four bytes for each place, scale and angle. Scales are from 1/1000 of the picture's mean side up."""
    x, y = np.clip(points / size * _SIDE_STEPS, 0, _SIDE_STEPS - 1).astype(np.uint32).T
    level = np.clip(np.rint(4 * np.log2(1000 * scales / np.sqrt(size[0] * size[1]))), 0, 31)
    turn = np.rint(angles * (16 / np.pi)) % 32
    packed = x << 21 | y << 10 | level.astype(np.uint32) << 5 | turn.astype(np.uint32)
    rows: Bytes = packed.astype("<u4")[:, None].view(np.uint8)
    return rows


def unpack_frames(rows: Bytes, sizes: Ints) -> tuple[Array, Array]:
    """Each place, and each scale times its direction, as complex numbers."""
    packed, (widths, heights) = np.ascontiguousarray(rows).view("<u4")[:, 0], sizes.T.astype(np.float32)
    x, y = ((packed >> 21) + 0.5) * widths, (((packed >> 10) & 2047) + 0.5) * heights
    steps = np.arange(32)
    scales = np.exp2(steps / 4)[(packed >> 5) & 31] * np.sqrt(widths * heights) / 1000
    frames = scales * np.exp(1j * np.pi / 16 * steps)[packed & 31]
    return ((x + 1j * y) / _SIDE_STEPS).astype(np.complex64), frames.astype(np.complex64)
