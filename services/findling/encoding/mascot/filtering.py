"""The filtered images F_i (MASCOT 2.3), computed only at the places that subsampling keeps."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from findling.shared.arrays import Bytes, Floats
from findling.shared.context import Context, batches

_BATCH = 1024  # Subimages at a time, which fit in the cache.


def brightness(pixels: Bytes) -> Floats:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def filtered_images(grey: Floats, primitives: Floats, m: int, context: Context) -> Floats:
    """(n, rows, columns): each primitive's response about the middle of every m x m cell."""
    size = math.isqrt(len(primitives))
    before = (size - m) // 2
    framed = np.pad(grey, (before, size - 1 - before), "edge")
    subimages = sliding_window_view(framed, (size, size))[::m, ::m]
    rows, columns = subimages.shape[:2]
    bands = context.spread(
        lambda band: primitives.T @ subimages[band].reshape(-1, size * size).T,
        batches(rows, max(1, _BATCH // columns)),
    )
    return np.hstack(bands).reshape(-1, rows, columns)


def places(shape: tuple[int, ...], m: int) -> Floats:
    """(rows, columns, 2) the x and y of each coefficient of filtered images of this shape."""
    return (np.indices(shape, np.float32)[::-1].transpose(1, 2, 0) + np.float32(0.5)) * m
