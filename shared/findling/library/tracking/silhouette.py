"""Where an object's colours end.

When an object turns, its texture slides one way and takes a correlation filter along, while its
silhouette stays. So the edges of its colours are kept where they first were in the follower's box.
"""

import numpy as np

from findling.library.tracking.cells import CELL
from findling.shared.arrays import Floats

RIM = 4  # Cells around the object in which its edges are sought.
CONTRAST = 0.25, 0.55  # Between the beliefs inside and outside an edge: from no trust in it, to full.
SHIFT_GAIN, SIZE_GAIN = 0.5, 0.15  # The share of an error that one frame corrects.
FURTHEST = 1.5  # In cells. A larger error is more likely a neighbour of like colour.


class Silhouette:
    def __init__(self, belief: Floats) -> None:
        """`belief` is for the pixels of the object's cells and of `RIM` more on each side."""
        self._halves = np.array(belief.shape[::-1]) / (2 * CELL) - RIM
        self._edges, self._trust = _edges(belief)

    def change(self, belief: Floats) -> Floats:
        """What brings the edges back, in the terms of `shape.changed`."""
        edges, trust = _edges(belief)
        errors = np.clip(edges - self._edges, -FURTHEST, FURTHEST) * trust * self._trust
        shift = SHIFT_GAIN * (errors[:, 1] - errors[:, 0]) / 2
        wider, taller = SIZE_GAIN * errors.mean(axis=1) / self._halves
        return np.array([*shift, (wider + taller) / 2, (wider - taller) / 2, 0])


def _edges(belief: Floats) -> tuple[Floats, Floats]:
    """(2, 2) how many cells the left, right, top and bottom edges are from the middle; and their trust."""
    inner = slice(RIM * CELL, -RIM * CELL)
    profiles = belief[inner].mean(axis=0), belief[:, inner].mean(axis=1)
    sides = [_edge(half) for p in profiles for half in (p[: len(p) // 2][::-1], p[len(p) // 2 :])]
    edges, contrasts = np.array(sides).T.reshape(2, 2, 2)
    return edges, np.asarray(np.interp(contrasts, CONTRAST, (0, 1)))


def _edge(outwards: Floats) -> tuple[float, float]:
    inside, outside = outwards[: -RIM * CELL].mean(), outwards[-2 * CELL :].mean()
    gains = np.cumsum(outwards - (0.35 * inside + 0.65 * outside))
    return (int(gains.argmax()) + 1) / CELL, float(inside - outside)
