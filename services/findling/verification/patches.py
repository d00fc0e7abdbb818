"""Squares of the scene, for a look beyond a view's own cells."""

import cv2
import numpy as np

from findling.shared.arrays import Floats
from findling.shared.geometry import scaling, translation, warp
from findling.verification.pyramid import Pyramid


def square_about(middle: Floats, reach: float, side: int) -> Floats:
    """3x3 into the scene, from a square of `side` pixels that has `reach` on each side of `middle`."""
    return (
        translation(*middle) @ scaling(2 * reach / side, 2 * reach / side) @ translation(-side / 2, -side / 2)
    )


def patch_of(scene: Pyramid, square: Floats, side: int) -> Floats:
    """(side, side, 3) Y, Cr and Cb, from the level whose pixels suit it."""
    level = int(np.clip(2 * np.log2(square[0, 0]), 0, len(scene.layout) - 1))
    (first, columns, rows), (a, b, c, d) = scene.layout[level], scene.zooms[level]
    pixels = scene.pixels[first : first + columns * rows].view(np.uint8).reshape(rows, columns, 4)
    to_level = translation(b + 0.5, d + 0.5) @ scaling(a, c) @ square
    return warp(pixels, np.linalg.inv(to_level), (side, side), cv2.BORDER_REPLICATE)[..., :3].astype(
        np.float32
    )
