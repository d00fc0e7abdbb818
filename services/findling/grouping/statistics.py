"""What is known of a region, as sums: a group's statistics are the sum of its regions'."""

import math
from functools import cache

import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats, Ints
from findling.shared.jit import kernel

# A colour's bin is a brightness and a tint. A pixel is shared among the nearest bins, so that a change
# of light moves a histogram smoothly.
BRIGHTNESSES = np.array([25, 70, 135, 220])
TINTS = np.concatenate(
    [[0]]
    + [
        radius * np.exp(2j * math.pi * (np.arange(hues) + 0.5 * ring) / hues)
        for ring, (radius, hues) in enumerate([(0.27, 7), (0.53, 11), (0.8, 13)])
    ]
)
BINS = len(BRIGHTNESSES) * len(TINTS)
SHARED_AMONG = 6

# The columns of a region's moments. Its wall is its borders' lengths times their strengths, which run
# from 0 to 1; the graph fills that in, and the scene's own edge has none.
MOMENTS = 8
AREA, SUM_X, SUM_Y, SUM_XX, SUM_XY, SUM_YY, PERIMETER, WALL = range(MOMENTS)


def region_statistics(pixels: Bytes, labels: Ints, count: int) -> tuple[Floats, Floats]:
    """(count, BINS) colour histograms and (count, MOMENTS) moments. A negative label is no region."""
    return _accumulate(np.array(pixels, order="C"), np.array(labels, np.int32, order="C"), count, *_palette())


def group_corners(labels: Ints, members: Bools) -> Ints:
    """The left, top, right and bottom of each group, from (groups, regions) `members`."""
    corners = region_corners(np.array(labels, np.int32, order="C"), members.shape[1])
    inside = (corners[group] for group in members)
    return np.array([[*part[:, :2].min(axis=0), *part[:, 2:].max(axis=0)] for part in inside], np.int64)


@kernel
def region_corners(labels: Ints, count: int) -> Ints:
    corners = np.zeros((count, 4), np.int64)
    corners[:, :2] = labels.size
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            r = labels[y, x]
            corners[r, 0], corners[r, 1] = min(corners[r, 0], x), min(corners[r, 1], y)
            corners[r, 2], corners[r, 3] = max(corners[r, 2], x + 1), y + 1
    return corners


@cache
def _palette() -> tuple[Ints, Floats]:
    """For each of 32 x 32 x 32 colours, its bins and its share in each."""
    red, green, blue = np.indices((32, 32, 32), np.float32).reshape(3, -1) * 8 + 4
    brightest = np.maximum(np.maximum(red, green), blue)
    # The offset keeps the noise of dark pixels from reading as colour.
    tint = ((red - (green + blue) / 2) + 0.866j * (green - blue)) / (brightest + 30)
    tint = tint / np.sqrt(np.abs(tint) + 0.03)  # Pale tints tell more than their distance suggests.
    distances = np.abs(tint[:, None] - TINTS.astype(np.complex64))
    tints = np.argpartition(distances, 3, axis=1)[:, :3]
    near = np.exp(-((np.take_along_axis(distances, tints, 1) / 0.19) ** 2))
    level = np.interp(brightest, BRIGHTNESSES, range(len(BRIGHTNESSES)))[:, None]
    lower = np.minimum(level.astype(np.intp), len(BRIGHTNESSES) - 2)
    bins = np.hstack([lower * len(TINTS) + tints, (lower + 1) * len(TINTS) + tints])
    shares = np.hstack([(1 - (level - lower)) * near, (level - lower) * near])
    return bins.astype(np.uint8), (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _accumulate(pixels: Bytes, labels: Ints, count: int, bins: Ints, shares: Floats) -> tuple[Floats, Floats]:
    histograms, moments = np.zeros((count, BINS), np.float32), np.zeros((count, MOMENTS))
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if region < 0:
                continue
            colour = (pixels[y, x, 0] >> 3) << 10 | (pixels[y, x, 1] >> 3) << 5 | pixels[y, x, 2] >> 3
            for k in range(SHARED_AMONG):
                histograms[region, bins[colour, k]] += shares[colour, k]
            sides = int(x == 0 or labels[y, x - 1] != region) + int(
                x == width - 1 or labels[y, x + 1] != region
            )
            sides += int(y == 0 or labels[y - 1, x] != region) + int(
                y == height - 1 or labels[y + 1, x] != region
            )
            for column, value in enumerate((1, x, y, x * x, x * y, y * y, sides)):
                moments[region, column] += value
    return histograms, moments
