"""The Gaussian scale space of a picture, an octave at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Bytes, Floats

LEVELS = 3  # For each octave.
BASE_SIGMA = 1.0
CAMERA_SIGMA = 0.5  # The blur that a picture is taken to have already.
SMALLEST_SIDE = 8

# Red against green, yellow against blue, and the brightness that divides both. The offset keeps the
# noise of dark pixels from reading as colour.
_OPPONENTS = np.array([[1.22, -1.22, 0, 0], [0.71, 0.71, -1.42, 0], [1, 1, 1, 60]], np.float32)


class Octave(NamedTuple):
    step: int
    """Its pixel i lies on the picture's pixel i * step."""
    levels: Floats
    """(LEVELS + 2, rows, columns) brightness; level k is blurred by BASE_SIGMA * 2 ** (k / LEVELS)."""
    chroma: Floats
    """(2, rows / 2, columns / 2) opponent colours, which do not change with brightness."""


def octaves(pixels: Bytes) -> Iterator[Octave]:
    base = _blur(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), CAMERA_SIGMA, BASE_SIGMA)
    colour, step = pixels, 1
    while min(base.shape) >= SMALLEST_SIDE:
        levels = np.empty((LEVELS + 2, *base.shape), np.float32)
        levels[0] = base
        del base  # A plane of a 200-megapixel photo is 800 MB.
        for k in range(1, LEVELS + 2):
            _blur(levels[k - 1], _sigma(k - 1), _sigma(k), out=levels[k])
        colour = np.asarray(cv2.pyrDown(colour))
        yield Octave(step, levels, _chroma(colour))
        base, step = levels[LEVELS, ::2, ::2].copy(), step * 2


def _sigma(level: int) -> float:
    return float(BASE_SIGMA * 2 ** (level / LEVELS))


def _blur(picture: Floats, has: float, wants: float, out: Floats | None = None) -> Floats:
    sigma = math.sqrt(wants**2 - has**2)
    side = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(picture, (side, side), sigma, out, borderType=cv2.BORDER_REPLICATE))


def _chroma(colour: Bytes) -> Floats:
    red_green, yellow_blue, brightness = cv2.split(cv2.transform(colour.astype(np.float32), _OPPONENTS))
    return np.stack([red_green / brightness, yellow_blue / brightness])
