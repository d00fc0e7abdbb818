"""The object recogniser: the distances d and D from a group of regions to the nearest view (MEMORI II)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats, Ints, read_only
from findling.shared.jit import kernel
from findling.shared.memori.features import BINS, Sums, shapes
from findling.shared.views import View

MASS = 30_000  # What a histogram adds up to, as 16-bit integers.
FAN = 8  # Views in a block, and blocks in a shelf.


class Descriptors(NamedTuple):
    """The normalised features of some views or groups."""

    looks: Ints
    """(n, BINS) colour and texture. Half the L1 distance between two, over MASS, is d: from 0 to 1."""
    shapes: Floats
    """(n, values). D is d plus the L1 distance between these."""

    @classmethod
    def of(cls, sums: Sums) -> "Descriptors":
        return cls(_normalised(sums.histograms), shapes(sums.moments))

    @classmethod
    def of_views(cls, views: Sequence[View]) -> "Descriptors":
        return cls.of(Sums.join([Sums.of_view(view) for view in views]))

    @property
    def vectors(self) -> Floats:
        """(n, values) between which the L1 distance is D."""
        return np.hstack([self.looks / np.float32(2 * MASS), self.shapes], dtype=np.float32)


class Nearest(NamedTuple):
    views: Ints
    distances: Floats


class ObjectRecogniser:
    """Finds the nearest view exactly, yet reads few: it is quickest when like views are in like rows.

    No view of a block can share more with a histogram than the block's bin-wise maximum does.
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.looks, self._shapes = read_only(arrays["looks"]), read_only(arrays["shapes"])
        self._blocks = np.maximum.reduceat(self.looks, np.arange(0, len(self.looks), FAN))
        self._shelves = np.maximum.reduceat(self._blocks, np.arange(0, len(self._blocks), FAN))

    def d(self, histograms: Floats, guesses: Ints | None = None) -> Nearest:
        """Without shape. Good `guesses` at the nearest views save time."""
        return self._nearest(_normalised(histograms), np.empty((len(histograms), 0), np.float32), guesses)

    def D(self, descriptors: Descriptors, guesses: Ints | None = None) -> Nearest:
        """With shape."""
        return self._nearest(*descriptors, guesses)

    def _nearest(self, looks: Ints, shapes: Floats, guesses: Ints | None) -> Nearest:
        views = np.zeros(len(looks), np.int64) if guesses is None else guesses.astype(np.int64)
        distances = _search(looks, shapes, views, self.looks, self._shapes, self._blocks, self._shelves)
        return Nearest(views, distances)


@kernel
def _normalised(histograms: Floats) -> Ints:
    looks = np.empty(histograms.shape, np.int16)
    for row in range(len(looks)):
        total = np.float32(1e-9)
        for cell in range(BINS):
            total += histograms[row, cell]
        for cell in range(BINS):
            looks[row, cell] = np.int16(histograms[row, cell] * (np.float32(MASS) / total) + np.float32(0.5))
    return looks


@kernel
def _search(
    looks: Ints,
    shapes: Floats,
    found: Ints,
    view_looks: Ints,
    view_shapes: Floats,
    blocks: Ints,
    shelves: Ints,
) -> Floats:
    """Improve the guesses in `found`, and return their distances."""
    distances = np.empty(len(looks), np.float32)
    for row in range(len(looks)):
        least = _unshared(looks, row, view_looks, found[row]) + _apart(shapes, row, view_shapes, found[row])
        for shelf in range(len(shelves)):
            if _unshared(looks, row, shelves, shelf) >= least:
                continue
            for block in range(shelf * FAN, min(shelf * FAN + FAN, len(blocks))):
                if _unshared(looks, row, blocks, block) >= least:
                    continue
                for view in range(block * FAN, min(block * FAN + FAN, len(view_looks))):
                    distance = _unshared(looks, row, view_looks, view) + _apart(
                        shapes, row, view_shapes, view
                    )
                    if distance < least:
                        found[row], least = view, distance
        distances[row] = max(least, 0)
    return distances


@kernel
def _unshared(first: Ints, i: int, second: Ints, j: int) -> float:
    shared = np.int16(0)
    for cell in range(BINS):
        shared = np.int16(shared + min(first[i, cell], second[j, cell]))
    return float(1 - shared / MASS)


@kernel
def _apart(first: Floats, i: int, second: Floats, j: int) -> float:
    total = np.float32(0)
    for value in range(first.shape[1]):
        total += abs(first[i, value] - second[j, value])
    return float(total)
