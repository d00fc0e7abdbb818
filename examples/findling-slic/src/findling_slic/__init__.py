"""SLIC superpixels (Achanta et al., 2012) as Findling's segmentation stage."""

import math
from dataclasses import dataclass

import cv2
import skimage
from skimage.segmentation import slic

from findling.shared.adjacency import region_graph
from findling.shared.context import Context
from findling.shared.products import Regions, Scene

WORKING_AREA = 120_000  # A larger scene is shrunk to about this many pixels.


@dataclass(frozen=True)
class SlicSegmenter:
    """Its fields are its settings, which a pipeline file can give."""

    # Findling rebuilds what it derived from this stage whenever the version or a setting changes.
    version = f"1-skimage{skimage.__version__}"
    reads = ("scene",)

    region_area: int = 200
    """The pixels in a typical region, at the working resolution."""
    compactness: float = 10.0
    """More gives squarer regions, which follow colour edges less closely."""

    def __post_init__(self) -> None:
        if self.region_area < 1 or self.compactness <= 0:
            raise ValueError("region_area and compactness must be positive")

    def segment(self, scene: Scene, context: Context) -> Regions:
        width, height = scene.size
        shrink = min(1.0, math.sqrt(WORKING_AREA / (width * height)))
        size = math.ceil(width * shrink), math.ceil(height * shrink)
        pixels = cv2.resize(scene.pixels, size, interpolation=cv2.INTER_AREA)
        context.checkpoint()
        count = max(1, size[0] * size[1] // self.region_area)
        labels = slic(pixels, n_segments=count, compactness=self.compactness, start_label=0)
        return region_graph(scene.size, pixels, labels)
