"""Glyphs as they print: at one resolution, weight and blur."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.reading.glyphs import Glyph
from findling.shared.arrays import Floats
from findling.shared.geometry import scaling, translation, warp

MARGIN = 0.2  # In a line's units, around all the ink.
MASTER = 48  # Pixels to a line's unit, at which glyphs are made bolder or lighter.
MARK = 0.085  # The area, in a line's units, below which a glyph that is not tall is a mark.
SMOOTHING = 0.7  # Pixels of blur on glyphs and strips alike, so that a fraction of a pixel matters little.


class Print(NamedTuple):
    resolution: int
    """Pixels to a line's unit. It divides `MASTER`."""
    blur: float = 0.0
    """In a line's units."""
    weight: int = 0
    """Pixels of `MASTER` that strokes gain on each side."""


class Alphabet:
    """Glyphs on a common canvas, with x = 0 in its middle."""

    def __init__(self, glyphs: Sequence[Glyph]) -> None:
        self.glyphs = glyphs
        boxes = np.array([glyph.box for glyph in glyphs])
        self.widths, self.tops, self.bottoms = boxes[:, 2], boxes[:, 1], boxes[:, 1] + boxes[:, 3]
        # In twelfths, the canvas is whole pixels at every resolution.
        self.top = math.floor(12 * (self.tops.min() - MARGIN)) / 12
        self.height = math.ceil(12 * (self.bottoms.max() + MARGIN)) / 12 - self.top
        self.half = math.ceil(12 * (self.widths.max() / 2 + MARGIN)) / 12
        self._masters = [self._master(glyph) for glyph in glyphs]
        self._types: dict[Print, Type] = {}

    def __getitem__(self, print: Print) -> "Type":
        if print not in self._types:
            self._types[print] = Type(self, print, np.array([_printed(m, print) for m in self._masters]))
        return self._types[print]

    @cached_property
    def spans(self) -> list[tuple[float, float]]:
        """The commonest tops and bottoms, of glyphs and of words: what a chain's own may be."""
        spans = np.column_stack([self.tops, self.bottoms])[self.bottoms - self.tops > 0.5]
        near = np.abs(spans[:, None] - spans).max(axis=2) < 0.12
        chosen = [(0.0, 1.0)]
        common = spans[
            [row for row in np.argsort(-near.sum(axis=1), kind="stable") if near[row].mean() > 0.1]
        ]
        for top, bottom in [*common.tolist(), (spans[:, 0].min(), np.quantile(spans[:, 1], 0.95))]:
            if np.abs(np.subtract(chosen, (top, bottom))).max(axis=1).min() > 0.15:
                chosen.append((top, bottom))
        return chosen

    def _master(self, glyph: Glyph) -> Floats:
        x, y, width, height = (MASTER * side for side in glyph.box)
        size = min(glyph.ink.shape[1], math.ceil(width)), min(glyph.ink.shape[0], math.ceil(height))
        ink = cv2.resize(glyph.ink, size, interpolation=cv2.INTER_AREA)
        place = translation(x + MASTER * self.half, y - MASTER * self.top)
        canvas = round(2 * MASTER * self.half), round(MASTER * self.height)
        return warp(ink, place @ scaling(width / size[0], height / size[1]), canvas)


class Type:
    def __init__(self, alphabet: Alphabet, print: Print, inks: Floats) -> None:
        self.alphabet, self.print = alphabet, print
        self.inks: Floats = inks / np.float32(np.median(inks.max(axis=(1, 2))) + 1e-6)
        """(glyphs, rows, columns). Strokes peak at about 1."""
        self.energies: Floats = (self.inks**2).sum(axis=(1, 2)) + np.float32(1e-6)
        self.by_column = np.ascontiguousarray(self.inks.transpose(2, 1, 0)).reshape(-1, len(inks))
        """(columns x rows, glyphs), as a window of a strip lies in memory."""
        self.widths = alphabet.widths * print.resolution
        heights = alphabet.bottoms - alphabet.tops
        self.is_mark = (heights * alphabet.widths < MARK) & (heights < 0.5)


def _printed(master: Floats, print: Print) -> Floats:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(print.weight) + 1,) * 2)
    weighted = cv2.dilate(master, disc) if print.weight >= 0 else cv2.erode(master, disc)
    zoom = print.resolution / MASTER
    small = cv2.resize(weighted, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    sigma = math.hypot(SMOOTHING, print.blur * print.resolution)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT), np.float32)
