"""A line of the scene, made level and evenly inked."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.halvings import Halvings
from findling.library.reading.alphabet import SMOOTHING, Type
from findling.library.reading.chains import FAINTEST
from findling.shared.arrays import Floats
from findling.shared.geometry import Box, project, scaling, translation

PAPER = 0.75  # In a line's units. What is wider and taller than this is paper.
LIGHT = 1.5  # In a line's units: how far along it the strength of the ink is taken as even.
FADES = 0.5  # The share of a line's ink to which it may fade. What is fainter stays so, as do unlit segments.


class Line(NamedTuple):
    pose: Floats
    """3x3, from a line's units into the scene."""
    length: float
    """The line runs from x = 0 to here."""
    light: bool
    """Whether the ink is lighter than the paper."""

    def between(self, start: float, end: float) -> "Line":
        return Line(self.pose @ translation(start, 0), end - start, self.light)

    def reshaped(self, change: Floats) -> "Line":
        """The same stretch of the scene, in new units. `change` takes those to the old ones."""
        start, end = project(np.linalg.inv(change), np.array([[0, 0.5], [self.length, 0.5]]))[:, 0].tolist()
        return Line(self.pose @ change, 0, self.light).between(min(start, end), max(start, end))

    @property
    def corners(self) -> Floats:
        return project(self.pose, Box(0, 0, self.length, 1).corners)


def strip_of(grey: Halvings, line: Line, type: Type) -> Floats:
    """The line's ink: paper is 0, and strokes peak at about 1. A glyph's canvas at column 0 is at x = 0."""
    alphabet, resolution = type.alphabet, type.print.resolution
    size = math.ceil(line.length * resolution) + type.inks.shape[2], type.inks.shape[1]
    doubled = line.pose @ translation(-alphabet.half, alphabet.top) @ scaling(*[0.5 / resolution] * 2)
    sampled = grey.sample(doubled, (2 * size[0], 2 * size[1])).astype(np.float32)
    strip = cv2.resize(sampled if line.light else -sampled, size, interpolation=cv2.INTER_AREA)
    strip = cv2.GaussianBlur(strip, (0, 0), SMOOTHING)
    side = round(PAPER * resolution) | 1
    ink = strip - cv2.blur(
        cv2.morphologyEx(strip, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)), (side, side)
    )
    floor = 2 * np.partition(ink.ravel(), ink.size // 4)[ink.size // 4]  # Noise lifts paper off its darkest.
    body = ink[round(-alphabet.top * resolution) : round((1 - alphabet.top) * resolution)]
    peaks = body.max(axis=0, keepdims=True) - floor
    reach = round(LIGHT * resolution) | 1
    level = cv2.blur(cv2.dilate(peaks, np.ones((1, reach), np.uint8)), (reach, 1))
    usual = np.partition(peaks[0], peaks.size * 4 // 5)[peaks.size * 4 // 5]
    even: Floats = (ink - floor) / np.maximum(level, np.float32(max(FADES * usual, FAINTEST / 2)))
    return np.minimum(even, np.float32(1.3))  # Ink beside the line may be far stronger.
