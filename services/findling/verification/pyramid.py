"""The scene at every half octave, packed for sampling."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.products import Scene

TO_RGB = np.array(
    [[1, 1.403, 0], [1, -0.714, -0.344], [1, 0, 1.773]], np.float32
)  # From Y, Cr and Cb about 0.
FROM_RGB = np.linalg.inv(TO_RGB)
TINGE = 1  # Levels of chroma that rounding leaves in a grey picture.


class Pyramid(NamedTuple):
    pixels: Array
    """Every level, row by row; Y, Cr and Cb are the three low bytes of each uint32."""
    layout: Ints
    """(levels, 3) each level's first pixel, columns and rows."""
    zooms: Floats
    """(levels, 4) a and b, for x and then y, such that a scene's coordinate c is at index a * c + b."""
    coloured: bool
    """If not, views are taken as grey too."""

    def without_colour(self) -> "Pyramid":
        return self._replace(coloured=False)

    def mirrored(self) -> "Pyramid":
        """The scene with x turned into -x."""
        return self._replace(zooms=self.zooms * [-1, 1, 1, 1])


def build_pyramid(scene: Scene) -> Pyramid:
    pixels = scene.pixels
    if min(scene.size) < 3:  # Sampling needs a pixel on either side.
        pixels = np.pad(pixels, ((0, 2), (0, 2), (0, 0)), mode="edge")
    height, width = pixels.shape[:2]
    sizes = [(width, height), (round(width / math.sqrt(2)), round(height / math.sqrt(2)))]
    zooms = [np.array([w / width, -0.5, h / height, -0.5]) for w, h in sizes]
    while min(sizes[-2]) >= 8:
        sizes.append(((sizes[-2][0] + 1) // 2, (sizes[-2][1] + 1) // 2))
        zooms.append(zooms[-2] / 2)
    starts = np.cumsum([0, *(w * h for w, h in sizes)])
    packed = np.empty((starts[-1], 4), np.uint8)
    levels = [
        packed[start : start + w * h].reshape(h, w, 4) for start, (w, h) in zip(starts, sizes, strict=False)
    ]
    cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb), cv2.COLOR_RGB2RGBA, levels[0])
    cv2.resize(levels[0], sizes[1], levels[1])
    for finer, level in zip(levels, levels[2:], strict=False):
        cv2.pyrDown(finer, level)
    layout, coloured = np.column_stack([starts[:-1], sizes]), not is_grey(levels[:5][-1][..., 1:3])
    return Pyramid(packed.view("<u4").ravel(), layout, np.array(zooms), coloured)


def is_grey(chroma: Bytes) -> bool:
    """Whether these values of Cr and Cb are those of a picture that was taken or saved without colour."""
    return bool(chroma.min() >= 128 - TINGE and chroma.max() <= 128 + TINGE)
