"""A line drawing as an example.

A sketch's view has its lines in white, one pixel wide, and the area that they enclose as its mask.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Bytes, Floats
from findling.shared.errors import InputError
from findling.shared.extent import box_window, read_mask
from findling.shared.geometry import scaling, translation
from findling.shared.pictures import Picture, Source
from findling.shared.views import View

VERSION = "1"
"""Changes whenever a view would, so that sketches traced with an older one are traced again."""

LONGEST_SIDE, SHORTEST_SIDE = 240, 12  # In pixels, of a view's longer side.
FAINTEST_INK = 20  # In grey levels from the paper.
SPECK = 0.06  # A mark that is shorter than this share of the longest is dirt.
WIDEST_LINE = 0.12  # As a share of the drawing's longer side. Of wider ink, only the rim counts.
WIDEST_GAP = 0.12  # The same, for a gap in an outline that is still meant to be closed.
LEAST_GRIP = 0.02  # See `_grip`. A line or a corner has less, and a 1:10 rectangle more.
# The length of all lines, in the drawing's longer sides. Less is an arc, and more is a texture.
FEWEST_LINES, MOST_LINES = 1.5, 16


class Lines(NamedTuple):
    points: Floats
    """(n, 2) x and y, a pixel apart."""
    normals: Floats
    """(n, 2) of unit length, and of either sign."""


def sketch_view(
    object: str,
    name: str,
    picture: Picture,
    *,
    mask: Source | None = None,
    box: Sequence[float] | None = None,
) -> View:
    """The view of a drawing in any ink on any paper, or of the part of it within `mask` and `box`."""
    shape = picture.pixels.shape[:2]
    window = np.s_[0:, 0:] if box is None else box_window(box, shape)
    ink = _ink(picture.pixels[window], None if picture.alpha is None else picture.alpha[window])
    ink = _without_specks(ink if mask is None else ink & read_mask(mask, shape, window))
    left, top, width, height = cv2.boundingRect(ink.view(np.uint8))
    if max(width, height) < SHORTEST_SIDE:
        raise InputError(
            f"the sketch is too small: {width}x{height}, where it needs a side of {SHORTEST_SIDE}"
        )
    shrink = min(1, LONGEST_SIDE / max(width, height))
    size = math.ceil(width * shrink), math.ceil(height * shrink)
    cut = ink[top : top + height, left : left + width] * np.uint8(255)
    lines = _thinned(_hollowed(cv2.resize(cut, size, interpolation=cv2.INTER_AREA) > 0))
    shift = translation(-left - window[1].start, -top - window[0].start)
    placement = scaling(size[0] / width, size[1] / height) @ shift
    view = View(object, name, np.dstack(3 * [lines * np.uint8(255)]), _enclosed(lines), placement, True)
    _check_specific(view)
    return view


def lines_of(view: View) -> Lines:
    """A sketch's lines, with their directions smoothed past the tremor of a hand."""
    drawn, side = view.pixels[..., 0] > 0, max(view.size)
    smooth = cv2.GaussianBlur(np.pad(drawn, 8).astype(np.float32), (0, 0), max(1, side / 160))
    slopes = cv2.Scharr(smooth, -1, 1, 0) + 1j * cv2.Scharr(smooth, -1, 0, 1)
    doubled = np.dstack([(slopes**2).real, (slopes**2).imag])
    cos, sin = cv2.GaussianBlur(doubled, (0, 0), max(1, side / 70))[8:-8, 8:-8][drawn].T
    angles = np.arctan2(sin, cos) / 2
    return Lines(np.argwhere(drawn)[:, ::-1] + 0.5, np.column_stack([np.cos(angles), np.sin(angles)]))


def _ink(pixels: Bytes, alpha: Bytes | None) -> Bools:
    if alpha is not None and np.mean(alpha > alpha.max() // 2) < 0.5:
        strength: Array = alpha
    else:
        strength = _from_paper(pixels, None if alpha is None else alpha > alpha.max() // 2)
    if strength.max() < FAINTEST_INK:
        raise InputError("the sketch is blank: it has no line to look for")
    level, _ = cv2.threshold(strength, 0, 255, cv2.THRESH_OTSU)
    ink: Bools = strength > max(level, FAINTEST_INK / 2)
    return ink


def _from_paper(pixels: Bytes, opaque: Bools | None) -> Bytes:
    """How far each pixel is from the paper, which in a photo is shaded."""
    colour = np.median(pixels[::3, ::3], axis=(0, 1)) if opaque is None else np.median(pixels[opaque], axis=0)
    pixels = pixels if opaque is None else np.where(opaque[..., None], pixels, colour.astype(np.uint8))
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    plain = np.median(border, axis=0).astype(np.uint8)
    if np.mean(np.abs(border.astype(int) - plain) < FAINTEST_INK / 4) > 0.97:
        paper: Array = np.full_like(pixels, plain)
    else:
        small = cv2.resize(pixels, (128, 128), interpolation=cv2.INTER_NEAREST)
        framed = cv2.copyMakeBorder(small, 16, 16, 16, 16, cv2.BORDER_REFLECT)
        paper = cv2.resize(cv2.medianBlur(framed, 21)[16:-16, 16:-16], pixels.shape[1::-1])
    farthest: Bytes = np.maximum.reduce(cv2.split(cv2.absdiff(np.ascontiguousarray(pixels), paper)))
    return farthest


def _without_specks(ink: Bools) -> Bools:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(ink.view(np.uint8))
    lengths = stats[:, 2:4].max(axis=1)
    lengths[0] = 0
    kept: Bools = (lengths > SPECK * lengths.max())[labels]
    return kept


def _hollowed(ink: Bools) -> Bools:
    """The ink, less the inside of filled shapes."""
    framed = np.pad(ink, 1).view(np.uint8)
    filled = cv2.morphologyEx(framed, cv2.MORPH_OPEN, _disc(WIDEST_LINE * max(ink.shape)))
    if 2 * np.count_nonzero(filled) > np.count_nonzero(ink):  # A silhouette, whose thin limbs are no lines.
        filled = framed
    hollow: Bools = ink & (cv2.erode(filled, _disc(5), borderValue=(0,))[1:-1, 1:-1] == 0)
    return hollow


def _thinned(ink: Bools) -> Bools:
    """The middle of each line (Guo and Hall, 1989)."""
    weights = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]])
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.bool_)
    crossings = np.sum([~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n)], axis=0)
    pairs = np.sum([[nw | n, ne | e, se | s, sw | w], [n | ne, e | se, s | sw, w | nw]], axis=1).min(axis=0)
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    passes = simple & ~((s | sw | ~nw) & w), simple & ~((n | ne | ~se) & e)
    count = -1
    while count != (count := int(np.count_nonzero(ink))):
        for removable in passes:
            ink = (
                ink
                & ~removable[cv2.filter2D(ink.view(np.uint8), -1, weights, borderType=cv2.BORDER_CONSTANT)]
            )
    return ink


def _enclosed(lines: Bools) -> Bools:
    """All that a disc as wide as a gap cannot reach from outside."""
    disc = _disc(WIDEST_GAP * max(lines.shape))
    margin = len(disc)
    blocked = cv2.dilate(np.pad(lines, margin).view(np.uint8), disc)
    cv2.floodFill(blocked, None, (0, 0), (2,))
    outside = cv2.dilate((blocked == 2).view(np.uint8), disc)
    inside: Bools = outside[margin:-margin, margin:-margin] == 0
    return inside


def _disc(width: float) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, 2 * [max(3, round(width) | 1)])


def _check_specific(view: View) -> None:
    lines = lines_of(view)
    if len(lines.points) > MOST_LINES * max(view.size):
        raise InputError("the sketch is unspecific: its lines are so dense that any clutter would match them")
    if len(lines.points) < FEWEST_LINES * max(view.size) or _grip(lines) < LEAST_GRIP:
        raise InputError(
            "the sketch is unspecific: a line, a corner or an arc would match almost anything; "
            "draw the whole outline"
        )


def _grip(lines: Lines) -> float:
    """The least mean square by which a unit shift or growth moves the lines off themselves."""
    offsets = lines.points - lines.points.mean(axis=0)
    growth = (offsets * lines.normals).sum(axis=1) / max(math.sqrt(2 * np.mean(offsets**2)), 1)
    motions = np.column_stack([lines.normals, growth])
    return float(np.linalg.eigvalsh(motions.T @ motions / len(motions))[0])
