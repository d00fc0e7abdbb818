"""Windows of a picture at any scale, without aliasing."""

import math

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats
from findling.shared.geometry import scaling, translation, warp


class Halvings:
    """A picture, halved as often as it is needed."""

    def __init__(self, picture: Array) -> None:
        self._levels = [picture]

    def level(self, number: int) -> tuple[Array, Floats]:
        """The picture after so many halvings, and the 3x3 from there into the whole one."""
        while len(self._levels) <= number:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        zoom = 2**number  # A halving keeps the first pixel's centre where it is.
        return self._levels[number], translation((1 - zoom) / 2, (1 - zoom) / 2) @ scaling(zoom, zoom)

    def sample(self, pose: Floats, size: tuple[int, int]) -> Array:
        """A window of (width, height), which `pose` takes into the picture. The border goes on beyond it."""
        step = math.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0])) / abs(pose[2, 2])
        picture, to_whole = self.level(max(0, math.floor(math.log2(step) + 0.3)))
        return warp(picture, np.linalg.inv(pose) @ to_whole, size, cv2.BORDER_REPLICATE)
