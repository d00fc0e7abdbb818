"""Polar signatures, in which a turn is a shift: they tell which view a shape shows, and at what angle.

This is MEMORI's log-polar comparison, with the scale taken from the area instead of from a second shift.
"""

import math

import cv2
import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats
from findling.shared.geometry import rotation
from findling.shared.jit import kernel

RAYS = 24
RINGS = np.array([0.25, 0.55, 0.8, 1.05, 1.35, 1.75])  # In radii of the disc with the shape's area.
OUTLINE_WEIGHT = 0.7  # Against the pattern inside.
PLAIN = 10.0  # A pattern of fewer grey levels than this counts for little.

TURNS = np.array([rotation(-360 * ray / RAYS) for ray in range(RAYS)])

_SHIFTS = (np.arange(RAYS)[:, None] + np.arange(RAYS)) % RAYS
_SAMPLES = np.exp(2j * math.pi * np.arange(RAYS) / RAYS)[:, None] * RINGS
_CHANNELS = np.array([[0.3, 0.5, 0.2, 0], [0.7, -0.7, 0, 0], [0.4, 0.4, -0.8, 0], [0, 0, 0, 1]], np.float32)


def signature(pixels: Bytes, mask: Bools, frame: Floats) -> Floats:
    """(RAYS, values) for the shape under `mask`, whose `disc_frame` is `frame`."""
    layer = cv2.copyTo(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), mask.view(np.uint8))
    centre, radius = complex(frame[0, 2] - 0.5, frame[1, 2] - 0.5), frame[0, 0]
    while radius > 7 and min(layer.shape[:2]) > 1:
        layer, centre, radius = cv2.pyrDown(layer), centre / 2, radius / 2
    places = (centre + radius * _SAMPLES).astype(np.complex64)[..., None].view(np.float32)
    return _normalised(cv2.remap(layer, places, None, cv2.INTER_LINEAR) @ _CHANNELS.T)


@kernel
def _normalised(samples: Floats) -> Floats:
    """The cover and the colour's departure from its mean, each weighted by the ring that it stands for."""
    cover = samples[:, :, 3] / 255
    out = np.empty(samples.shape, np.float32)
    weights = np.sqrt(RINGS / (RINGS.sum() * RAYS))
    out[:, :, 3] = OUTLINE_WEIGHT * 2.5 * cover * weights
    for channel in range(3):
        mean = (samples[:, :, channel] * RINGS).sum() / ((cover * RINGS).sum() + 1e-6)
        out[:, :, channel] = (samples[:, :, channel] - mean * cover) * weights
    out[:, :, :3] /= math.sqrt((out[:, :, :3] ** 2).sum() + PLAIN**2 / 3)
    return out.reshape(RAYS, -1)


def distances(shape: Floats, views: Floats) -> Floats:
    """(views, RAYS) squared distances from a signature to each of `views` under each of `TURNS`."""
    turned, flat = shape[_SHIFTS].reshape(RAYS, -1), views.reshape(len(views), -1)
    squares: Floats = (
        np.einsum("ij,ij->i", flat, flat)[:, None] + turned[0] @ turned[0] - 2 * (flat @ turned.T)
    )
    return squares
