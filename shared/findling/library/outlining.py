"""An object's outline from a box around it, by GrabCut (Rother, Kolmogorov and Blake, 2004)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from findling.shared.arrays import Bools
from findling.shared.extent import object_mask
from findling.shared.pictures import Picture

AREA = 320 * 320  # A larger box is cut at this size. More follows the edge closer, and takes longer.
MARGIN = 0.2  # The backdrop is learnt from this far around the box, as a share of its sides.
ITERATIONS = 4
LEAST_SHARE = 0.02  # Of the box. A cut that keeps less has failed.


def outlined(picture: Picture, box: Sequence[float]) -> Bools:
    """(height, width), true on what stands out in `box`. Where nothing does, it is the whole box."""
    mask = object_mask(picture, box=box)
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    if np.count_nonzero(mask) < width * height:  # Transparency or a plain backdrop has told already.
        return mask
    across, down = math.ceil(MARGIN * width), math.ceil(MARGIN * height)
    around = np.s_[max(y - down, 0) : y + height + down, max(x - across, 0) : x + width + across]
    pixels, boxed = picture.pixels[around], mask[around]
    shrink = min(1, math.sqrt(AREA / (width * height)))
    size = [max(3, round(side * shrink)) for side in boxed.shape[::-1]]
    labels = cv2.resize(boxed * np.uint8(cv2.GC_PR_FGD), size, interpolation=cv2.INTER_NEAREST)
    if labels.all():  # The box is the whole picture, whose rim must then stand for the backdrop.
        labels = np.pad(labels[1:-1, 1:-1], 1)
    small, models = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.zeros((2, 1, 65))
    cv2.setRNGSeed(1)  # For its k-means.
    cv2.grabCut(small, labels, (0, 0, 0, 0), models[0], models[1], ITERATIONS, cv2.GC_INIT_WITH_MASK)
    cut = boxed & (cv2.resize((labels == cv2.GC_PR_FGD) * np.uint8(255), boxed.shape[::-1]) > 127)
    if np.count_nonzero(cut) >= LEAST_SHARE * width * height:
        mask[around] = cut
    return mask
