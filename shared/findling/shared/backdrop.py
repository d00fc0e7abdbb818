"""Cutting an object from a plain backdrop.

Cutting wrongly loses part of the object, while not cutting only adds some backdrop. So a backdrop
must prove itself: it is smooth, it runs all round the border, and the object stands out from it.
"""

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Bytes, Floats

WORKING_SIDE = 1024  # A larger picture is cut at this size.
TOLERANCE = 8.0  # Grey levels that a backdrop may stray from its model, before noise is allowed for.
NOISIEST = 5.0  # A border that typically strays further is texture.
PLAIN_SHARE = 0.97  # Of the border. More of anything else means that the object reaches it.
CONTRAST = 2.5  # In tolerances. A piece that nowhere stands out this much is a stain or JPEG ringing.
SPECK = 0.005  # A piece with less than this share of the largest one's area is dust.


def cut_backdrop(pixels: Bytes) -> Bools | None:
    """What stands on the picture's plain backdrop, holes included. None if it has no such backdrop."""
    height, width = pixels.shape[:2]
    shrink = min(1.0, WORKING_SIDE / max(height, width))
    size = round(width * shrink), round(height * shrink)
    if min(size) < 3:
        return None
    deviation = _deviation(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
    if deviation is None:
        return None
    pieces = _solid_pieces(deviation)
    if not pieces.any():
        return None
    cut: Bools = cv2.resize(pieces, (width, height), interpolation=cv2.INTER_LINEAR) > 127
    return cut


def _deviation(pixels: Array) -> Floats | None:
    """How far each pixel is from the backdrop, in tolerances, if the border is plain."""
    height, width = pixels.shape[:2]
    on_border = np.pad(np.zeros((height - 2, width - 2), np.bool_), 1, constant_values=True)
    rows, columns = np.nonzero(on_border)
    terms, colours = _terms(columns / width, rows / height), pixels[rows, columns].astype(np.float32)
    shading, errors = _fit_shading(terms, colours)
    noise = float(np.median(errors))
    tolerance = TOLERANCE + 3 * noise
    if noise > NOISIEST or np.mean(errors <= tolerance) < PLAIN_SHARE:
        return None
    y, x = np.indices((height, width), np.float32)
    red, green, blue = cv2.split(np.abs(pixels - _terms(x / width, y / height) @ shading))
    deviation: Floats = np.maximum(np.maximum(red, green), blue) / tolerance
    return deviation


def _terms(x: Floats, y: Floats) -> Floats:
    """A tilt and a vignette: all of a backdrop's shading that its border can tell."""
    return np.stack([np.ones_like(x), x, y, (x - 0.5) ** 2 + (y - 0.5) ** 2], axis=-1, dtype=np.float32)


def _fit_shading(terms: Floats, colours: Floats) -> tuple[Floats, Floats]:
    """Trimmed least squares: the weights of the terms, and how far each colour is from the fit."""
    errors = np.abs(colours - np.median(colours, axis=0)).max(axis=1)
    for _ in range(3):
        kept = errors <= np.quantile(errors, 0.9)
        shading = np.linalg.lstsq(terms[kept], colours[kept])[0]
        errors = np.abs(colours - terms @ shading).max(axis=1)
    return shading, errors


def _solid_pieces(deviation: Floats) -> Bytes:
    """255 on all that the backdrop cannot reach from the border, less stains and dust."""
    # An edge lies halfway up its step, so beside a strong one, blur and ringing are still backdrop.
    step = cv2.dilate(deviation, np.ones((3, 3), np.uint8))
    reached = np.pad((deviation > np.maximum(1, step / 4)).view(np.uint8), 1)
    cv2.floodFill(reached, None, (0, 0), (2,))
    count, labels, stats, _ = cv2.connectedComponentsWithStats((reached[1:-1, 1:-1] != 2).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA] * (np.bincount(labels[deviation > CONTRAST], minlength=count) > 0)
    areas[0] = 0
    pieces: Bytes = np.where(areas > SPECK * areas.max(), 255, 0).astype(np.uint8)[labels]
    return pieces
