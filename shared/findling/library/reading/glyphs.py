"""From the views of a catalog to glyphs: what each says, where its ink is, and where it sits on a line.

A line's units are the height of its capitals. Their tops are at y = 0, and the baseline is at y = 1.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ImageFont

from findling.shared.arrays import Bools, Floats
from findling.shared.errors import InputError
from findling.shared.geometry import Box, project, scaling, translation
from findling.shared.views import View

MOST_GLYPHS = 2000
PLAIN = 30  # Grey levels. Views that vary less have their ink in their masks alone.
ALIGNED = 0.03  # Of a capital's height. Pictures whose capitals all stand this level share a baseline.
RESCALED = 0.17  # A capital whose height is this far off was pictured at another scale.
WIDEST = 4  # Capitals' heights, either way.


@dataclass(frozen=True, eq=False)
class Glyph:
    view: View
    text: str
    ink: Floats
    """(rows, columns) from 0 to 1, cut to the ink."""
    box: Box
    """Of the ink, in a line's units, with its middle at x = 0."""
    placement: Floats
    """3x3, from the picture that the user gave to a line's units."""
    bearings: tuple[float, float] | None
    """The room that it keeps to its left and right, if a font said."""
    wanted: bool = True
    """If not, it is known only so that it is not taken for another."""


def text_of(name: str) -> str:
    """What an object's name stands for. U+002F is a slash, which no file can be called."""
    code = re.fullmatch(r"[Uu]\+((?:10|0?[0-9A-Fa-f])?[0-9A-Fa-f]{4})", name)
    return chr(int(code[1], 16)) if code else name


def glyphs_of(views: Sequence[View]) -> list[Glyph]:
    if not 0 < len(views) <= MOST_GLYPHS:
        raise InputError(f"reading takes from 1 to {MOST_GLYPHS:,} views of glyphs, not {len(views):,}")
    views = sorted(views, key=lambda view: (view.object, view.name))
    inks, boxes = zip(*map(_trimmed, views, _inks(views)), strict=True)
    texts = [text_of(view.object) for view in views]
    tops, heights = np.array(boxes)[:, 1], np.array(boxes)[:, 3]
    capitals = np.array([len(text) == 1 and text in "0123456789ABCDEFGHIKLMNOPRSTUVWXYZ" for text in texts])
    tall = capitals if capitals.any() else heights >= np.median(heights)
    height, baseline = float(np.median(heights[tall])), float(np.median((tops + heights)[tall]))
    # A display's 1, 4 and 7 are short, but level with the others at the top or in the middle.
    strays = [np.abs(tops + share * heights - baseline + (1 - share) * height) for share in (0, 0.5, 1)]
    is_framed = np.quantile(np.min(strays, axis=0)[tall], 0.9) <= ALIGNED * height
    glyphs = []
    for view, text, ink, box, is_capital in zip(views, texts, inks, boxes, capitals, strict=True):
        is_rescaled = is_capital and not is_framed and abs(box.height / height - 1) > RESCALED
        unit = box.height if is_rescaled else height
        middle = (
            1 + (box.center[1] - baseline) / unit if is_framed else _usual_middle(text, box.height / unit)
        )
        placement = (
            translation(0, middle) @ scaling(1 / unit, 1 / unit) @ translation(*np.negative(box.center))
        )
        placed = Box.around(project(placement, box.corners))
        if max(placed.width, placed.height, abs(middle)) > WIDEST:
            raise InputError(f"{view.object}/{view.name} is too large for a glyph, beside the others")
        glyphs.append(Glyph(view, text, ink, placed, placement, _bearings(view.name, unit)))
    return glyphs


def _inks(views: Sequence[View]) -> list[Floats]:
    """Each view's ink. Whether that is dark or light is decided for all, since a bare stroke cannot tell."""
    greys = [_grey(view) for view in views]
    pooled = np.concatenate([grey[view.mask] for grey, view in zip(greys, views, strict=True)])
    dark, light = np.quantile(pooled, (0.01, 0.999)).tolist() if len(pooled) > 1 else (0, 0)
    if light - dark < PLAIN:
        return [view.mask.astype(np.float32) for view in views]
    # The rim of a cut view is ink, and that of a plain crop is backdrop.
    votes = [
        (grey[_rim(view)].mean() < (dark + light) / 2) != _is_crop(view, grey)
        for grey, view in zip(greys, views, strict=True)
    ]
    paper, sign = (light, -1) if np.mean(votes) >= 0.5 else (dark, 1)
    inks = []
    for grey, view in zip(greys, views, strict=True):
        depth = sign * (grey - paper)
        if _is_crop(view, grey):  # It shows its own paper, in its own light.
            depth -= np.quantile(depth, 0.25)
        inks.append(np.clip(depth / max(np.quantile(depth[view.mask], 0.95), 1), 0, 1) * view.mask)
    return inks


def _grey(view: View) -> Floats:
    """Smoothed within the mask, so that halftones count as their mean."""
    weight = view.mask.astype(np.float32)
    grey = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2GRAY) * weight
    sigma = max(view.size) / 60
    smooth: Floats = cv2.GaussianBlur(grey, (0, 0), sigma) / (cv2.GaussianBlur(weight, (0, 0), sigma) + 1e-6)
    return smooth


def _is_crop(view: View, grey: Floats) -> bool:
    return bool(view.mask.all() and np.ptp(grey) > 2 * PLAIN)


def _rim(view: View) -> Bools:
    inner = cv2.erode(view.mask.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=(0,))
    rim: Bools = view.mask & (inner == 0)
    return rim


def _trimmed(view: View, ink: Floats) -> tuple[Floats, Box]:
    """The ink less its margins, and its box in the picture that the user gave."""
    x, y, width, height = cv2.boundingRect((ink > 0.35).view(np.uint8))
    if not width:
        raise InputError(f"{view.object}/{view.name} shows no ink like that of the other glyphs")
    given = Box.around(project(np.linalg.inv(view.placement), Box(x, y, width, height).corners))
    return ink[y : y + height, x : x + width].astype(np.float32), given


def _usual_middle(text: str, height: float) -> float:
    """How far down a line the middle of a glyph of this height is, going by an ordinary font."""
    if len(text) > 1 or text.isdigit() or not text.isascii() or not text.isprintable():
        return 0.5
    if text in "JQ":  # Their tails differ from font to font.
        return height / 2
    font = ImageFont.load_default(100)
    assert isinstance(font, ImageFont.FreeTypeFont)
    mask, (_, offset) = font.getmask2(text, anchor="ls")
    _, top, _, bottom = 1 - (offset + np.array(mask.getbbox() or 4 * [0])) / font.getbbox("H", anchor="ls")[1]
    return 1 - height / 2 if abs(bottom - 1) < 0.04 else float(top + bottom) / 2


def _bearings(view: str, unit: float) -> tuple[float, float] | None:
    given = re.fullmatch(r"bearings (-?\d{1,4}) (-?\d{1,4})", view)
    return (int(given[1]) / unit, int(given[2]) / unit) if given else None
