"""Similar image features (MASCOT 3.1, equation 4)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats, Ints
from findling.shared.context import batches
from findling.shared.jit import kernel

_BATCH = 1024  # Scene points at a time, whose cosines fit in the cache.
_RUN = 64  # Cosines that are passed over at once if none is high enough.


class Labels(NamedTuple):
    """Each says: the jet at this place in the scene is similar to that of this node. Sorted by node."""

    node: Ints
    place: Array


class SearchImage(NamedTuple):
    places: Array
    """(M,) complex."""
    blocks: Sequence[Floats]
    """Their unit jets in order, as the columns of several matrices."""

    @classmethod
    def of(cls, places: Array, jets: Floats) -> "SearchImage":
        return cls(
            places, [np.array(jets[rows].T, np.float32, order="C") for rows in batches(len(jets), _BATCH)]
        )


def label(jets: Floats, image: SearchImage, min_cosine: float, most: int) -> Labels:
    """For each node's jet, the `most` places with the highest cosines, from `min_cosine` up."""
    shape = len(jets), min(most, len(image.places))
    cosines, rows = np.full(shape, min_cosine, np.float32), np.full(shape, -1, np.intp)
    start = 0
    for block in image.blocks:
        _keep_best(jets @ block, start, cosines, rows)
        start += block.shape[1]
    node, rank = np.nonzero(rows >= 0)
    return Labels(np.ascontiguousarray(node), image.places[rows[node, rank]])


@kernel
def _keep_best(offered: Floats, start: int, cosines: Floats, rows: Ints) -> None:
    """Merge the cosines of the scene's rows from `start` on into each node's best, highest first."""
    last = cosines.shape[1] - 1
    for node in range(len(offered)):
        for first in range(0, offered.shape[1], _RUN):
            run, lowest, any_higher = offered[node, first : first + _RUN], cosines[node, last], False
            for k in range(len(run)):
                any_higher |= run[k] > lowest
            for k in range(len(run) if any_higher else 0):
                if run[k] > cosines[node, last]:
                    rank = last
                    while rank and cosines[node, rank - 1] < run[k]:
                        cosines[node, rank], rows[node, rank] = cosines[node, rank - 1], rows[node, rank - 1]
                        rank -= 1
                    cosines[node, rank], rows[node, rank] = run[k], start + first + k
