"""The default segmenter."""

import math
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from findling.segmentation.felzenszwalb import felzenszwalb
from findling.shared.adjacency import region_graph
from findling.shared.arrays import Bytes
from findling.shared.context import Context
from findling.shared.products import Regions, Scene
from findling.shared.stages import Product

_OPPONENTS = np.array([[0.33, 0.34, 0.33], [0.71, -0.71, 0], [0.41, 0.41, -0.82]], np.float32)
_GAMMA = (255 * ((np.arange(256) + 8) / 263) ** 0.7).astype(np.float32)  # Opens up the shadows.


@dataclass(frozen=True)
class FelzenszwalbSegmenter:
    version: ClassVar[str] = "1"
    reads: ClassVar[tuple[Product, ...]] = ("scene",)

    k: float = 40
    """Greater values give fewer regions, which are quicker to group and leak across more outlines."""
    sigma: float = 0.5
    """The smoothing beforehand, in working pixels."""
    min_size: int = 20
    """Smaller regions join a neighbour. In working pixels."""
    chroma_gain: float = 2.0
    """How much more a change of colour counts than one of brightness, which is often only shading."""
    working_area: int = 80_000
    """Larger scenes are shrunk, to the geometric mean of their area and a quarter of this."""

    def segment(self, scene: Scene, context: Context) -> Regions:
        pixels = self._shrunk(scene)
        weighted = _OPPONENTS * np.array([[1], [self.chroma_gain], [self.chroma_gain]], np.float32)
        picture = cv2.GaussianBlur(cv2.transform(cv2.LUT(pixels, _GAMMA), weighted), (0, 0), self.sigma)
        labels = felzenszwalb(np.asarray(picture, np.float32), self.k, self.min_size)
        context.checkpoint()
        return region_graph(scene.size, pixels, labels)

    def _shrunk(self, scene: Scene) -> Bytes:
        width, height = scene.size
        area = max(self.working_area, math.sqrt(width * height * self.working_area / 4))
        zoom = min(1, math.sqrt(area / (width * height)))
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        pixels = scene.pixels
        while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
            # Halving has a fast path that other ratios lack.
            pixels = np.asarray(cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2)))
        return np.asarray(cv2.resize(pixels, size), np.uint8)
