"""The region adjacency graph, with what each region adds to a group (MEMORI II)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.memori.elongation import DIRECTIONS, reaches
from findling.shared.memori.features import Sums
from findling.shared.products import Mask, Regions

HALF_CONTRAST = 30.0  # A border with this step in colour binds half as much as one with none.
CRACK = 5  # Narrower gaps in a group are closed. In working pixels.

_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (CRACK, CRACK))


class Graph(NamedTuple):
    histograms: Floats
    moments: Floats
    """With the histograms, the regions' `Sums`."""
    masses: Floats
    """What each histogram adds up to."""
    areas: Floats
    reaches: Floats
    """Both in pixels of the scene."""
    starts: Ints
    """Region r's borders are those from starts[r] up to starts[r + 1]."""
    neighbours: Ints
    bonds: Floats
    """The share of the neighbour's outline that each border is, with weak borders counting most."""

    @classmethod
    def of(cls, regions: Regions) -> "Graph":
        count, labels = len(regions), np.array(regions.labels, np.int32, order="C")
        sums, zoom = (
            Sums.of_regions(regions.pixels, labels, count),
            math.prod(regions.scene_size) / labels.size,
        )
        a, b = regions.edges.astype(np.int64).T
        sources, targets = np.concatenate([a, b]), np.concatenate([b, a])
        grips = np.tile(np.maximum(regions.lengths, 1) / (1 + np.abs(regions.contrasts) / HALF_CONTRAST), 2)
        bonds = grips / np.bincount(targets, grips, count)[targets]
        order = np.argsort(sources, kind="stable")
        starts = np.searchsorted(sources[order], np.arange(count + 1))
        farthest = reaches(labels, count) * np.float32(math.sqrt(zoom))
        return cls(
            *sums,
            sums.histograms.sum(axis=1),
            sums.areas * zoom,
            farthest,
            starts,
            targets[order],
            bonds[order],
        )

    def mask(self, regions: Regions, members: Ints) -> Mask:
        """The pixels of the scene that some of its regions cover, with the cracks between them closed.

        A sliver along an edge changes no feature much, so the nearest group often lacks some.
        """
        zooms = np.divide(regions.scene_size, regions.labels.shape[::-1])
        reach = self.reaches[members, :: DIRECTIONS // 4].max(axis=0) / math.sqrt(zooms.prod())
        # A pixel's reach is measured to its side, from the first pixel's centre.
        corners = np.round([0.5 - reach[2:], 0.5 + reach[:2]]).astype(int)
        chosen = np.zeros(len(self.areas), np.uint8)
        chosen[members] = 255
        patch = chosen[regions.labels[corners[0, 1] : corners[1, 1], corners[0, 0] : corners[1, 0]]]
        framed = cv2.morphologyEx(np.pad(patch, CRACK), cv2.MORPH_CLOSE, _DISC)
        (left, top), (right, bottom) = np.round(corners * zooms).astype(int).tolist()
        covered = cv2.resize(framed[CRACK:-CRACK, CRACK:-CRACK], (right - left, bottom - top)) > 127
        return Mask(left, top, covered, regions.scene_size)
