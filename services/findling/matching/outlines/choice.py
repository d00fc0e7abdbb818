"""Which views need this matcher. Jets need corners and blobs, and regions need room and a colour."""

import math

import cv2
import numpy as np

from findling.shared.arrays import Array
from findling.shared.views import View

SMALL = 40  # In pixels: the side of the square with the area of the view's box.
THIN = 0.25  # A figure's thickness, against that of the disc with its area.
# Artwork has most of its pixels in a few exact colours, and a print or a grey part in two rough tones.
FEW_COLOURS, EXACT, ROUGH, MOST = 4, 2, 20, 0.7
# How far colours stray from a line, in grey levels, if they have one hue; and if they are a print on paper.
ONE_HUE, ONE_INK = 1.5, 4.0
PAPER, GRAIN = 190, 6  # Paper's least grey level, and how far it varies.


def needs_outlines(view: View) -> bool:
    return view.sketch or view.mask.size <= SMALL**2 or _thickness(view) < THIN or _is_plain(view)


def _thickness(view: View) -> float:
    depths = cv2.distanceTransform(np.pad(view.mask, 1).view(np.uint8), cv2.DIST_L2, 3)
    area = np.count_nonzero(view.mask)
    return 3 * (float(depths.sum()) / area - 0.5) / math.sqrt(area / math.pi)


def _is_plain(view: View) -> bool:
    colours = view.pixels[view.mask]
    colours = colours[:: len(colours) // 1000 | 1].astype(np.int64)
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(colours.T, bias=True))))
    on_paper = np.median(colours.min(axis=1)) > PAPER and _share(colours, 1, GRAIN) > 0.5
    two_tones = spreads[1] < (ONE_INK if on_paper else ONE_HUE) and _share(colours, 2, ROUGH) > MOST
    return two_tones or _share(colours, FEW_COLOURS, EXACT) > MOST


def _share(colours: Array, count: int, tolerance: int) -> float:
    """The share of the colours that lie near the `count` commonest."""
    near = np.abs(colours[:: len(colours) // 32 | 1, None] - colours).max(axis=2) <= tolerance
    covered = np.zeros(len(colours), np.bool_)
    for _ in range(count):
        covered |= near[(near & ~covered).sum(axis=1).argmax()]
    return float(covered.mean())
