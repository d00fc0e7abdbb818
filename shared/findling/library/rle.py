"""Masks as COCO's compressed run-length encoding."""

from typing import Any

import numpy as np
from pycocotools.mask import frPyObjects

from findling.shared.products import Mask


def encode_mask(mask: Mask) -> dict[str, Any]:
    """The mask over its whole scene, at a cost that depends only on its patch."""
    width, height = mask.scene_size
    # Runs go down the columns. Each starts and ends where the mask flips.
    columns, rows = np.nonzero(np.diff(mask.patch.T, axis=1, prepend=False, append=False))
    flips, times = np.unique((mask.left + columns) * height + mask.top + rows, return_counts=True)
    # A run that ends at the foot of one column goes on if another starts at the head of the next.
    flips = flips[(times == 1) & (flips < width * height)]
    runs = np.diff(flips, prepend=0, append=width * height)
    packed = frPyObjects({"size": [height, width], "counts": runs.tolist()}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode("ascii")}
