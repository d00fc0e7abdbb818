"""Evidence that needs no alignment: whether a place has its object's colours, and how rare those are.

A yellow duck fits loosely in many poses. What counts is that little else in the scene is yellow.
"""

import math

import cv2
import numpy as np

from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.jit import kernel
from findling.verification.judges import AGAINST, FOR
from findling.verification.pyramid import FROM_RGB, TO_RGB, Pyramid

PALETTE = {
    "share in its palette": FOR,
    "colours that tell of it": FOR,
    "colours that tell of nothing else": FOR,
    "its colours all around": AGAINST,
    "share of its palette that is there": FOR,
}
SHADES, TINTS = 6, 16  # Bins of brightness, and of each of the two chroma axes.
BINS = SHADES * TINTS**2
# Gain, gamma and saturation: as it is, darker, brighter, with a harder tone curve, and washed out.
LIGHTS = (*2 * [(1, 1, 1)], (0.75, 1, 1), (1.25, 1, 1), (0.6, 1.3, 1), (1.1, 1.8, 1), (0.7, 0.9, 0.55))
SAMPLES = 4000  # Of an object's cells, and of a scene's pixels.
TELLING, EXCLUSIVE = 4.0, 30.0  # How many times commoner a colour is on the object than in the scene.
TRACE = 0.002  # A bin with this share of an object is half in its palette.

f32 = np.float32


def palette(cells: Bytes) -> Floats:
    """(BINS,) the share of each colour among (Y, Cr, Cb, weight) `cells`, in all the usual lights."""
    some = cells[:4, cells[3] > 0]
    some = some[:, :: 1 + some.shape[1] // SAMPLES] - np.array([[0], [128], [128], [0]], f32)
    rgb = np.clip(TO_RGB @ some[:3] / 255, 0, 1)
    lit = [
        FROM_RGB @ np.minimum(gain * rgb**gamma, 1) * [[1], [vivid], [vivid]] for gain, gamma, vivid in LIGHTS
    ]
    return _shares(255 * np.hstack(lit).astype(f32), np.tile(some[3], len(LIGHTS)))


def greyed(palettes: Floats) -> Floats:
    """As the objects would be in a scene without colour."""
    shades = palettes.reshape(len(palettes), SHADES, -1).sum(axis=2, keepdims=True)
    neutral = _shares(np.zeros((3, 1), f32), np.ones(1))[: TINTS**2]
    grey: Floats = (shades * neutral).reshape(palettes.shape)
    return grey


def commonness(scene: Pyramid) -> Floats:
    """(BINS,) how common each colour is, here and at large: in a crate of oranges, orange still tells."""
    level = np.argmin(np.abs(scene.layout[:, 1] * scene.layout[:, 2] - SAMPLES))
    first, columns, rows = scene.layout[level]
    colours = scene.pixels[first : first + columns * rows].view(np.uint8).reshape(-1, 4)[:, :3]
    here = _shares((colours.astype(f32) - np.array([0, 128, 128], f32)).T.copy(), np.ones(len(colours)))
    common: Floats = np.sqrt((here + f32(0.1 / BINS)) * _AT_LARGE)
    return common


def _shares(colours: Floats, weights: Array) -> Floats:
    counts = np.bincount(_bins(colours), weights, BINS).astype(f32).reshape(SHADES, TINTS, TINTS)
    smooth = cv2.GaussianBlur(counts.transpose(1, 2, 0), (3, 3), 0.65).transpose(2, 0, 1).ravel()
    shares: Floats = smooth / (smooth.sum() + f32(1e-9))
    return shares


def _at_large() -> Floats:
    """Dull colours are the commonest."""
    vividness = np.hypot(*np.meshgrid(*2 * [np.linspace(-1, 1, TINTS)]))
    shares = np.tile(np.exp(-5 * vividness).ravel(), SHADES).astype(f32)
    return shares / f32(shares.sum())


_AT_LARGE = _at_large()


@kernel
def _bins(colours: Floats) -> Ints:
    """Of the columns of Y, Cr and Cb. Tints are chroma over brightness, and lie closer near grey."""
    y, cr, cb, bins = colours[0], colours[1], colours[2], np.empty(colours.shape[1], np.int32)
    half, zero, last = f32(TINTS / 2), f32(0), f32(TINTS - 1)
    for j in range(len(bins)):
        unit = half / (np.sqrt(cr[j] * cr[j] + cb[j] * cb[j]) + f32(0.22) * (y[j] + f32(30)))
        shade = np.int32(min(np.sqrt(max(y[j], zero)) * f32(SHADES / 16), f32(SHADES - 1)))
        u, v = min(max(half + cr[j] * unit, zero), last), min(max(half + cb[j] * unit, zero), last)
        # The remainder keeps a bin in range even if its colour is NaN.
        bins[j] = np.uint32((shade * TINTS + np.int32(u)) * TINTS + np.int32(v)) % np.uint32(BINS)
    return bins


@kernel
def palette_evidence(palettes: Floats, common: Floats, objects: Ints, starts: Ints, cells: Floats) -> Floats:
    """(n, PALETTE) for the candidates of an `Aligned`."""
    out, found = np.empty((len(objects), 5), f32), np.zeros(BINS, f32)
    for i, own in enumerate(objects):
        planes = cells[10 * starts[i] : 10 * starts[i + 1]].reshape(10, -1)
        bins, palette, total, around = _bins(planes[5:8]), palettes[own], f32(1e-6), f32(1e-6)
        held = telling = exclusive = leaking = likeness = f32(0)
        for j, colour in enumerate(bins):
            share, weight, beyond = palette[colour], planes[8, j], f32(planes[3, j] + planes[4, j] == 0)
            tells = share / (share + f32(TELLING) * common[colour])
            total, held = total + weight, held + weight * share / (share + f32(TRACE))
            telling, around, leaking = telling + weight * tells, around + beyond, leaking + beyond * tells
            exclusive += weight * share / (share + f32(EXCLUSIVE) * common[colour])
            found[colour] += weight
        for colour in bins:
            likeness += math.sqrt(found[colour] * palette[colour])
            found[colour] = 0
        out[i, 0], out[i, 1], out[i, 2] = held / total, telling / total, exclusive / total
        out[i, 3], out[i, 4] = (
            (leaking / around + 0.02) / (telling / total + 0.02),
            likeness / math.sqrt(total),
        )
    return out
