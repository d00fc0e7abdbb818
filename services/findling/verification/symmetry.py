"""The turns at which a symmetric view may fit a place as well as it does now."""

import math

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats
from findling.shared.geometry import project
from findling.verification.overlays import Overlay

RAYS, RINGS = 120, 14
SYMMETRIC = 0.85  # A view that correlates this well with itself turned may fit either way.
MOST_TURNS = 4
BLUR = 0.03  # Of the view's length. Thin lines would miss each other by a fraction of a pixel.
RIM = 60.0  # The grey levels that an outline is worth.

_SPOKES = np.linspace(0.5 / RINGS, 1, RINGS)[:, None] * np.exp(2j * math.pi * np.arange(RAYS) / RAYS)
_SHARES = np.sqrt(np.abs(_SPOKES[:, :1]))  # Of the area, for each ring.


def own_turns(one: Overlay) -> Floats:
    """The turns, in degrees, that leave the view nearly as it is. None, unless it has more than the one."""
    solid = np.maximum(one.cover, one.weights)
    mean = (one.view * solid).sum(axis=(1, 2), keepdims=True) / (solid.sum() + 1e-6)
    planes = [*((one.view - mean) * solid), RIM * solid]
    spectrum = _spectrum(np.array([cv2.GaussianBlur(p, (0, 0), BLUR * max(p.shape)) for p in planes]), one)
    alike = _correlation(spectrum, spectrum)
    alike /= alike[0] + 1e-9
    dips = np.flatnonzero(alike < SYMMETRIC)
    # Without a dip it is round. Otherwise the slopes of the first peak do not count.
    rays = np.arange(RAYS) if not len(dips) else _peaks(alike)
    rays = rays[alike[rays] > SYMMETRIC]
    return rays * (360 / RAYS) if len(rays) > 1 else np.zeros(0)


def likely_turns(one: Overlay, turns: Floats) -> Floats:
    """Of a symmetric view's `turns`, those at which its small differences fit the scene best."""
    solid = np.maximum(one.cover, one.weights > 0)
    ground = (one.seen * (1 - solid)).sum(axis=(1, 2), keepdims=True) / ((1 - solid).sum() + 1e-6)
    seen, view = one.seen - ground, (one.seen - one.errors - ground) * solid
    fit = _correlation(_spectrum(seen, one), _spectrum(view, one))
    if len(turns) == RAYS:  # A notch makes a narrow peak, and a centre that is a little off a wide one.
        fit = fit - np.mean([np.roll(fit, shift) for shift in range(-6, 7)], axis=0)
        turns = _peaks(fit) * (360 / RAYS)
    return turns[np.argsort(-fit[np.rint(turns * RAYS / 360).astype(int)], kind="stable")[:MOST_TURNS]]


def _spectrum(planes: Floats, one: Overlay) -> Array:
    """(planes, RINGS, frequencies) round the rings about the figure's centre."""
    x, y = project(np.linalg.inv(one.to_figure), np.zeros((1, 2)))[0] - 0.5
    places = (complex(x, y) + max(planes.shape[1:]) / 2 * _SPOKES).astype(np.complex64)[..., None]
    rings = [cv2.remap(p, places.view(np.float32), None, cv2.INTER_LINEAR) for p in planes.astype(np.float32)]
    spectrum = np.fft.rfft(rings * _SHARES)
    spectrum[..., 0] /= 2  # Rings that are all alike say little.
    return spectrum


def _correlation(first: Array, second: Array) -> Floats:
    return np.fft.irfft((first * second.conj()).sum(axis=(0, 1)), RAYS)


def _peaks(values: Floats) -> Array:
    return np.flatnonzero((values >= np.roll(values, 1)) & (values > np.roll(values, -1)))
