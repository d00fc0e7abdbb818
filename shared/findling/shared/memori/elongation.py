"""Area and elongation axes: the sides of the least rectangle around a shape (MEMORI II)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.shared.layout import numbers
from findling.shared.views import View

DIRECTIONS = 64
_COS, _SIN = (
    wave(np.arange(DIRECTIONS) * (2 * np.pi / DIRECTIONS)).astype(np.float32) for wave in (np.cos, np.sin)
)

VIEW_SIZES = {
    "areas": numbers(np.float64, "views", least=1e-6),
    "axes": numbers(np.float64, "views", 2, least=1e-6),
    "zooms": numbers(np.float64, "views", least=1e-6),
}


def axes(mask: Bools) -> Floats:
    """e_1 and e_2 of some pixels, the shorter first."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.array(sorted(cv2.minAreaRect(np.concatenate(outlines))[1]), np.float64) + 1


def view_sizes(views: Sequence[View]) -> dict[str, Array]:
    """The `areas` and `axes` of views, in pixels as the user gave them, and their `zooms` since."""
    zooms = np.array([math.sqrt(np.linalg.det(view.placement)) for view in views])
    return {
        "areas": np.array([np.count_nonzero(view.mask) for view in views]) / zooms**2,
        "axes": np.array([axes(view.mask) for view in views]) / zooms[:, None],
        "zooms": zooms,
    }


@kernel
def reaches(labels: Ints, count: int) -> Floats:
    """(count, DIRECTIONS) how far each region extends each way. A group's reach is its regions' maximum."""
    farthest = np.full((count, DIRECTIONS), -1e9, np.float32)
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            region = labels[y, x]
            if x in (0, width - 1) or labels[y, x - 1] != region or labels[y, x + 1] != region:
                for way in range(DIRECTIONS):
                    reach = np.float32(x) * _COS[way] + np.float32(y) * _SIN[way] + np.float32(0.5)
                    farthest[region, way] = max(farthest[region, way], reach)
    return farthest


def axes_of_reaches(farthest: Floats) -> tuple[Floats, Floats]:
    """e_1 and e_2 for each row of `reaches`, of the least rectangle that lies along those directions."""
    right, down, left, up = np.split(farthest, 4, axis=1)
    widths, heights = right + left, down + up
    least = np.arange(len(farthest)), (widths * heights).argmin(axis=1)
    return np.minimum(widths[least], heights[least]), np.maximum(widths[least], heights[least])
