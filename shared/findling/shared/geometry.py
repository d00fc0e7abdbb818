"""Boxes and 3x3 transforms of the plane."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats


class Box(NamedTuple):
    """An upright rectangle, from its top-left corner."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, points: Floats) -> "Box":
        """The smallest box that holds these (n, 2) points."""
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        return cls(left, top, right - left, bottom - top)

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def corners(self) -> Floats:
        """(4, 2), clockwise from the top left."""
        left, top, right, bottom = self.x, self.y, self.x + self.width, self.y + self.height
        return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)

    def clipped(self, width: float, height: float) -> "Box":
        """The part that lies in a picture of this size."""
        return Box.around(np.clip(self.corners, 0, (width, height)))


def box_overlaps(first: Floats, second: Floats) -> Floats:
    """The intersection over union of each of (n, 4) boxes with each of (m, 4)."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
    overlaps: Floats = shared / np.maximum(a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared, 1e-9)
    return overlaps


def translation(x: float, y: float) -> Floats:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def scaling(x: float, y: float) -> Floats:
    return np.array([[x, 0, 0], [0, y, 0], [0, 0, 1]], np.float64)


def rotation(degrees: float) -> Floats:
    """A turn about the origin, counter-clockwise as displayed."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float64)


def project(transform: Floats, points: Floats) -> Floats:
    """Where (..., 3, 3) transforms take (..., n, 2) points."""
    moved = points @ transform[..., :2].swapaxes(-1, -2) + transform[..., None, :, 2]
    projected: Floats = moved[..., :2] / moved[..., 2:]
    return projected


def scale_and_angle(transform: Floats, at: Floats) -> tuple[Floats, Floats]:
    """The scale, and the turn in degrees counter-clockwise, of (..., 3, 3) transforms at (..., 2) points."""
    depth = (transform[..., 2, :2] * at).sum(axis=-1) + transform[..., 2, 2]
    landing = project(transform, at[..., None, :]).swapaxes(-1, -2)
    local = (transform[..., :2, :2] - landing * transform[..., 2:, :2]) / depth[..., None, None]
    a, b, c, d = local[..., 0, 0], local[..., 0, 1], local[..., 1, 0], local[..., 1, 1]
    return np.sqrt(np.abs(a * d - b * c)), np.degrees(np.arctan2(b - c, a + d))


def warp(
    picture: Array, transform: Floats, size: tuple[int, int], border: int = cv2.BORDER_CONSTANT
) -> Array:
    """`picture` under `transform`, on a canvas of (width, height). It does not smooth before shrinking."""
    # OpenCV puts pixel centres on whole numbers.
    matrix = translation(-0.5, -0.5) @ transform @ translation(0.5, 0.5)
    return cv2.warpPerspective(picture, matrix, size, flags=cv2.INTER_LINEAR, borderMode=border)
