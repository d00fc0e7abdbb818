"""Colour, texture and shape features that a turn or a change of scale leaves alone (MEMORI II).

All come from sums over pixels, so a group of regions is described by adding up its regions' rows.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Bytes, Floats, Ints
from findling.shared.jit import kernel
from findling.shared.views import View

LIGHTS, CHROMAS, CONTRASTS = 7, 7, 6  # Bins: brightness, each axis of chroma, and local contrast.
COLOURS = LIGHTS * CHROMAS**2
# The colours, the contrasts, and padding to whole vector registers. It is compiled into the kernels of
# recogniser.py and trees.py: after a change, touch those files too.
BINS = 352
TEXTURE_SHARE = 0.25  # Of a histogram's mass.
HALF_CHROMA = 0.3  # Chroma bins are finer below this, where most colours are.
HALF_TRUST = 15.0  # At this contrast a pixel counts half: on an edge, colour is a blend that scale alters.
BACKDROP, SOFTNESS = 128, 0.6  # The grey that a view is described on, and the blur in pixels.
POWERS = 5  # Of x and of y, in the moments.

# The complex moments c_pq that make up shape, and what each weighs beside the histograms.
ORDERS = ((1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1), (4, 0))
OUTLINE_WEIGHTS = np.array([0, 2, 0.5, 0.35, 0.25, 0.1, 0.15])
LAYOUT_WEIGHTS = np.array([0.6, 0.6, 0.4, 0.3, 0.3, 0.1, 0.1])

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Sums(NamedTuple):
    """A row for each region, or group of regions."""

    histograms: Floats
    """(n, BINS) colour and texture."""
    moments: Floats
    """(n, 4, POWERS, POWERS) the sums of y^i x^j, times 1, brightness and the two chromas."""

    @classmethod
    def of_regions(cls, pixels: Bytes, labels: Ints, count: int) -> "Sums":
        """Pixels with a negative label belong to no region."""
        pixels = np.array(pixels, order="C")
        ranges = np.asarray(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, _CROSS), np.uint8)
        return cls(*_sums(pixels, ranges, np.array(labels, np.int32, order="C"), count))

    @classmethod
    def of_mask(cls, pixels: Bytes, mask: Bools) -> "Sums":
        return cls.of_regions(pixels, mask.view(np.int8) - 1, 1)

    @classmethod
    def of_view(cls, view: View) -> "Sums":
        """As a scene would show it: a little soft, with a rim that blends into something else."""
        pixels, mask = on_backdrop(view)
        return cls.of_mask(np.asarray(cv2.GaussianBlur(pixels, (0, 0), SOFTNESS), np.uint8), mask)

    @classmethod
    def join(cls, parts: Sequence["Sums"]) -> "Sums":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def areas(self) -> Floats:
        return self.moments[:, 0, 0, 0]


def on_backdrop(view: View) -> tuple[Bytes, Bools]:
    """A view's pixels and mask, on grey and with a margin."""
    mask = np.pad(view.mask, 2)
    pixels = np.full((*mask.shape, 3), BACKDROP, np.uint8)
    pixels[2:-2, 2:-2] = np.where(view.mask[..., None], view.pixels, BACKDROP)
    return pixels, mask


def shapes(moments: Floats) -> Floats:
    """(n, values) how the outline, and each colour channel within it, spread about the centroid."""
    areas = moments[:, 0, 0, 0]
    radii = np.sqrt(areas / math.pi)
    down, across = (_centring(first / areas, radii) for first in (moments[:, 0, 1, 0], moments[:, 0, 0, 1]))
    central = (down @ moments @ across.swapaxes(-1, -2)).reshape(-1, 4, POWERS**2) / areas[:, None, None]
    outline, colours = central[:, :1], central[:, 1:]
    spreads = np.concatenate([outline, colours - colours[..., :1] * outline], axis=1) @ _COMPLEX
    # A turn changes only the phase of c_pq, and not even that if p = q.
    invariants = np.where([p == q for p, q in ORDERS], spreads.real, np.abs(spreads))
    # Long shapes have large moments of high order, and errors to match.
    invariants /= (2 * spreads[:, :1, 1:2].real + 1e-9) ** (np.sum(ORDERS, axis=1) / 2 - 0.5)
    weighted: Floats = invariants * [OUTLINE_WEIGHTS, *3 * [LAYOUT_WEIGHTS]]
    return weighted.reshape(-1, 4 * len(ORDERS)).astype(np.float32)


def _centring(origins: Floats, units: Floats) -> Floats:
    """(n, 1, POWERS, POWERS) matrices that take the powers of x to those of (x - origin) / unit."""
    i, j = np.indices((POWERS, POWERS))
    origins, units = origins[:, None, None, None], units[:, None, None, None]
    matrices: Floats = _BINOMIALS * (-origins) ** np.maximum(i - j, 0) / units**i
    return matrices


def _complex_moment(p: int, q: int) -> Array:
    """The coefficients of y^i x^j in (x + iy)^p (x - iy)^q."""
    terms = np.zeros((POWERS, POWERS), np.complex128)
    for a, b in np.ndindex(p + 1, q + 1):
        terms[a + b, p + q - a - b] += math.comb(p, a) * math.comb(q, b) * 1j**a * (-1j) ** b
    return terms.ravel()


_BINOMIALS = np.array([[math.comb(i, j) for j in range(POWERS)] for i in range(POWERS)])
_COMPLEX = np.column_stack([_complex_moment(p, q) for p, q in ORDERS])


def _bin_table(places: Floats, bins: int) -> Floats:
    """Places from 0 to 1 in units of bins, each with a next bin to share with."""
    return np.minimum(places * (bins - 1), bins - 1.001).astype(np.float32)


# Looked up by a sum of channels, which is a small whole number.
_LEVELS, _SIGNED = np.arange(766) / 3, np.arange(-510, 511) / 510
_LIGHT_BIN = _bin_table(_LEVELS / 255, LIGHTS)
_CHROMA_BIN = _bin_table(0.5 + (1 + HALF_CHROMA) / 2 * _SIGNED / (np.abs(_SIGNED) + HALF_CHROMA), CHROMAS)
_CONTRAST_BIN = _bin_table(np.log2(1 + _LEVELS / 1.5) / 7.5, CONTRASTS)
_TRUST = (1 / (1 + (_LEVELS / HALF_TRUST) ** 2)).astype(np.float32)


@kernel
def _sums(pixels: Bytes, ranges: Bytes, labels: Ints, count: int) -> tuple[Floats, Floats]:
    histograms, moments = np.zeros((count, BINS)), np.zeros((count, 4, POWERS, POWERS))
    height, width = labels.shape
    run = np.zeros((4, POWERS))  # The moments in x of the pixels since the label last changed.
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if region < 0:
                continue
            red, green, blue = np.int64(pixels[y, x, 0]), np.int64(pixels[y, x, 1]), np.int64(pixels[y, x, 2])
            light, redness, yellowness = red + green + blue, 2 * (red - green), red + green - 2 * blue
            contrast = np.int64(ranges[y, x, 0]) + np.int64(ranges[y, x, 1]) + np.int64(ranges[y, x, 2])
            _vote(histograms, region, light, redness, yellowness, contrast)
            power = 1.0
            for j in range(POWERS):
                run[0, j] += power
                run[1, j] += power * (light / 765)
                run[2, j] += power * (redness / 510)
                run[3, j] += power * (yellowness / 510)
                power *= x
            if x + 1 == width or labels[y, x + 1] != region:
                _end_run(moments, region, run, y)
    return histograms.astype(np.float32), moments


@kernel
def _vote(
    histograms: Floats,
    region: int,
    light: np.int64,
    redness: np.int64,
    yellowness: np.int64,
    contrast: np.int64,
) -> None:
    """Share a pixel among the bins around it, so that a slight change of colour moves little mass."""
    u, v, w = _LIGHT_BIN[light], _CHROMA_BIN[redness + 510], _CHROMA_BIN[yellowness + 510]
    first, trust = (int(u) * CHROMAS + int(v)) * CHROMAS + int(w), _TRUST[contrast]
    u, v, w = u - int(u), v - int(v), w - int(w)
    for i in range(2):
        for j in range(2):
            mass = (1 - TEXTURE_SHARE) * trust * (u if i else 1 - u) * (v if j else 1 - v)
            cell = first + (i * CHROMAS + j) * CHROMAS
            histograms[region, cell] += mass * (1 - w)
            histograms[region, cell + 1] += mass * w
    t = _CONTRAST_BIN[contrast]
    histograms[region, COLOURS + int(t)] += TEXTURE_SHARE * trust * (int(t) + 1 - t)
    histograms[region, COLOURS + int(t) + 1] += TEXTURE_SHARE * trust * (t - int(t))


@kernel
def _end_run(moments: Floats, region: int, run: Floats, y: int) -> None:
    for channel in range(4):
        for j in range(POWERS):
            term, run[channel, j] = run[channel, j], 0
            for i in range(POWERS):
                moments[region, channel, i, j] += term
                term *= y
