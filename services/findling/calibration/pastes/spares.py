"""Which of an object's views add little to the others (after MEMORI III-A)."""

from collections.abc import Sequence

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.views import View

SIDE = 32  # Of the thumbnails that are compared.
ALIKE = 0.3  # The most that a spare view differs from a kept one, as a share of its own contrast.
SAME_SIZE = 0.8  # A kept view stands in for those down to this share of its width and height.
FAINTEST = 8.0  # Grey levels of contrast. Less is noise.


def spare_views(views: Sequence[View]) -> Bools:
    """True for each view that looks like one that is kept. The largest are kept first."""
    thumbnails, sizes = np.array([_thumbnail(view) for view in views]), np.array([v.size for v in views])
    spare, kept = np.ones(len(views), np.bool_), list[int]()
    for row in np.argsort(-sizes.prod(axis=1), kind="stable").tolist():
        differences = np.sqrt(((thumbnails[kept] - thumbnails[row]) ** 2).mean(axis=(1, 2, 3)))
        contrast = max(FAINTEST, float(views[row].pixels[views[row].mask].std(axis=0).mean()))
        as_large = np.minimum(sizes[kept], sizes[row]) >= SAME_SIZE * np.maximum(sizes[kept], sizes[row])
        if not (as_large.all(axis=1) & (differences < ALIKE * contrast)).any():
            kept.append(row)
    spare[kept] = False
    return spare


def _thumbnail(view: View) -> Floats:
    small = cv2.resize(view.pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small.astype(np.float32), (0, 0), 0.7), np.float32)
