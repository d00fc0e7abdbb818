"""Which pixels of an example are the object."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Bytes
from findling.shared.backdrop import cut_backdrop
from findling.shared.errors import InputError
from findling.shared.pictures import Picture, Source, read_picture

VERSION = "1"
"""Changes whenever a mask would, so that views cut with an older one are cut again."""

SHORTEST_SIDE = 8  # In pixels, of the longer side of an object.
FEWEST_PIXELS = 20
FAINTEST_EDGE = 6  # In grey levels. Less is the rounding noise of a blank picture.


def object_mask(picture: Picture, *, mask: Source | None = None, box: Sequence[float] | None = None) -> Bools:
    """(height, width), true on the object.

    The object is what `mask` and the picture's alpha channel both cover. With neither, it is what
    stands on a plain backdrop, or else the whole picture. A `box` of x, y, width and height gives
    the same as cropping to it first. An example that would match anything is refused.
    """
    shape = picture.pixels.shape[:2]
    window = np.s_[:, :] if box is None else box_window(box, shape)
    covers = [] if mask is None else [read_mask(mask, shape, window)]
    if picture.alpha is not None and picture.alpha[window].min() < 255:
        covers.append(_opaque(picture.alpha[window]))
    extent = np.zeros(shape, np.bool_)
    extent[window] = _extent(picture.pixels[window], covers)
    return extent


def _extent(pixels: Bytes, covers: list[Bools]) -> Bools:
    whole = np.ones(pixels.shape[:2], np.bool_)
    extent: Bools = np.logical_and.reduce([whole, *covers])
    if not extent.any():
        raise InputError("the example is empty: its mask, box and opaque pixels have nothing in common")
    if problem := _too_small(extent):
        raise InputError(problem)
    if extent.all() and _blank(pixels):
        raise InputError("the example is blank: it has no edge to look for, not even an outline")
    if covers or (cut := cut_backdrop(pixels)) is None:
        return extent
    if problem := _too_small(cut):
        raise InputError(problem)
    return cut


def box_window(box: Sequence[float], shape: tuple[int, ...]) -> tuple[slice, slice]:
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise InputError(f"a box must be x, y, width and height, not {tuple(box)}")
    x, y, width, height = box
    left, right = (min(max(round(side), 0), shape[1]) for side in (x, x + width))
    top, bottom = (min(max(round(side), 0), shape[0]) for side in (y, y + height))
    if left >= right or top >= bottom:
        numbers = ",".join(f"{number:g}" for number in box)
        raise InputError(f"the box {numbers} covers nothing of the {shape[1]}x{shape[0]} picture")
    return np.s_[top:bottom, left:right]


def read_mask(source: Source, shape: tuple[int, ...], window: tuple[slice, slice] = np.s_[:, :]) -> Bools:
    """The opaque part of a mask with transparency, and the bright part of any other, within `window`.

    A mask has the size of its picture, or of the window.
    """
    mask = read_picture(source)
    height, width = mask.pixels.shape[:2]
    if (height, width) not in (shape, np.broadcast_to(0, shape)[window].shape):
        raise InputError(f"the mask is {width}x{height} pixels, but its picture is {shape[1]}x{shape[0]}")
    levels = mask.pixels.max(axis=2) if mask.alpha is None else mask.alpha
    if not levels.any():
        raise InputError("the mask is empty: it must be white on the object")
    return _upper_half(levels)[window] if levels.shape == shape else _upper_half(levels)


def _opaque(alpha: Bytes) -> Bools:
    if not alpha.any():
        raise InputError("the example is fully transparent")
    return _upper_half(alpha)


def _upper_half(levels: Array) -> Bools:
    """Relative to the highest level, so that masks of 0 and 1 and faint watermarks work."""
    return levels > int(levels.max()) // 2


def _blank(pixels: Bytes) -> bool:
    smooth = cv2.blur(pixels, (2, 2))
    return all(int(plane.max()) - int(plane.min()) < FAINTEST_EDGE for plane in cv2.split(smooth))


def _too_small(extent: Bools) -> str | None:
    _, _, width, height = cv2.boundingRect(extent.view(np.uint8))
    area = np.count_nonzero(extent)
    if max(width, height) >= SHORTEST_SIDE and area >= FEWEST_PIXELS:
        return None
    return (
        f"the example is too small: {area} pixels in {width}x{height}, "
        f"where it needs {FEWEST_PIXELS} and a side of {SHORTEST_SIDE}"
    )
