"""The colours that tell an object from its surroundings (Bertinetto et al., "Staple", 2016)."""

import cv2
import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats, Ints
from findling.shared.jit import kernel

SHADES, HUES = 6, 24  # Few shades, so that a change of light seldom moves a colour to another bin.
_BINS = SHADES * HUES * HUES
UNSEEN = 1e-4  # The share that every colour is given of both, so that one never seen is no evidence.


class Colours:
    def __init__(self, window: Bytes, inside: Bools, around: Bools) -> None:
        """`inside` and `around` mark the object and its surroundings, in this window and in later ones."""
        self._parts = inside, around
        self._shares = np.zeros((2, _BINS), np.float32)
        self.learn(window, 1.0)

    def learn(self, window: Bytes, share: float) -> None:
        bins = _bins(window)
        counts = np.array([np.bincount(bins[part], minlength=_BINS) for part in self._parts], np.float32)
        self._shares += share * (counts / counts.sum(axis=1, keepdims=True) - self._shares)
        own, other = self._shares
        self._belief = (own + UNSEEN) / (own + other + 2 * UNSEEN)

    def belief(self, window: Bytes) -> Floats:
        """For each pixel, the probability that it is the object's, by its colour alone."""
        belief: Floats = self._belief.take(_bins(window))
        return belief


def box_means(values: Floats, shape: tuple[int, int]) -> Floats:
    """The mean under a box of (rows, columns), wherever that fits."""
    rows, columns = shape
    sums = cv2.integral(values, sdepth=cv2.CV_32F)
    boxed = sums[rows:, columns:] - sums[:-rows, columns:] - sums[rows:, :-columns] + sums[:-rows, :-columns]
    return np.asarray(boxed / (rows * columns), np.float32)


@kernel
def _bins(window: Bytes) -> Ints:
    bins = np.empty(window.shape[:2], np.intp)
    for y in range(window.shape[0]):
        for x in range(window.shape[1]):
            red, green, blue = float(window[y, x, 0]), float(window[y, x, 1]), float(window[y, x, 2])
            light = red + green + blue
            # Greys lie in the middle of a bin.
            warmth = int(HUES / 2 + 0.5 + 0.7 * HUES * (red - blue) / (light + 40))
            verdure = int(HUES / 2 + 0.5 + 0.5 * HUES * (2 * green - red - blue) / (light + 40))
            hue = min(max(warmth, 0), HUES - 1) * HUES + min(max(verdure, 0), HUES - 1)
            bins[y, x] = int(light * (SHADES / 766)) * HUES * HUES + hue
    return bins
