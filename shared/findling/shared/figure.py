"""The figure in a view: the part that is surely object, and its place and size."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.geometry import scaling, translation
from findling.shared.views import View

_SIDE = 48  # A crop's corners are told from its middle at this size.
_FLAT = 3.0  # In grey levels.
_LEVELS = 12  # For each colour channel.


class Figure(NamedTuple):
    mask: Bools
    outlined: bool
    """Whether the mask's edge is the object's own, and not just where a crop ends."""
    frame: Floats
    """3x3 into the view's pixels, from where the figure is centred and has the unit disc's area."""

    @classmethod
    def of(cls, view: View) -> "Figure":
        # A rectangle of one colour has nothing but its outline, so it cannot be a plain crop.
        is_crop = view.mask.all() and cv2.meanStdDev(view.pixels)[1].max() > _FLAT
        core = _core(view) if is_crop else view.mask
        mask = view.mask if core is None else core
        return cls(mask, core is not None, disc_frame(mask))


def disc_frame(mask: Bools) -> Floats:
    """The 3x3 that takes the unit disc to the disc with the area and centroid of `mask`."""
    moments = cv2.moments(np.ascontiguousarray(mask).view(np.uint8), binaryImage=True)
    area, radius = moments["m00"], math.sqrt(moments["m00"] / math.pi)
    return translation(moments["m10"] / area + 0.5, moments["m01"] / area + 0.5) @ scaling(radius, radius)


def _core(view: View) -> Bools | None:
    """What is left of a plain crop without the colours of its corners, if they differ from its middle's."""
    small = cv2.resize(view.pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    stretched = cv2.transform(small, np.array([[0.3, 0.5, 0.2, 0], [1, -1, 0, 128], [0.5, 0.5, -1, 128]]))
    bins: Ints = np.dot(stretched.astype(np.intp) * _LEVELS // 256, [_LEVELS**2, _LEVELS, 1])
    radii = np.hypot(*np.meshgrid(*2 * [np.linspace(-1, 1, _SIDE)]))
    middle, corners = (_density(bins[part])[bins] for part in (radii < 0.75, radii > 1.1))
    belief = (middle / (middle + corners + 1e-9) + 0.5 * (1 - radii**2)).astype(np.float32)
    belief = cv2.GaussianBlur(belief, (0, 0), 1.2)
    contours, _ = cv2.findContours((belief > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    core = (
        cv2.drawContours(np.zeros_like(bins, np.uint8), [max(contours, key=cv2.contourArea)], 0, 255, -1) > 0
    )
    overlap = np.minimum(_density(bins[core]), _density(bins[~core])).sum()
    if not 0.35 < core.mean() < 0.95 or overlap > 0.42:
        return None
    enlarged: Bools = cv2.resize(core.astype(np.float32), view.size) > 0.5
    return enlarged if enlarged.any() else None


def _density(bins: Ints) -> Floats:
    counts = np.bincount(bins, minlength=_LEVELS**3).reshape(3 * [_LEVELS]) / max(len(bins), 1)
    spread = np.eye(_LEVELS) * 0.6 + (np.eye(_LEVELS, k=1) + np.eye(_LEVELS, k=-1)) * 0.2
    for _ in range(3):
        counts = np.moveaxis(counts @ spread, -1, 0)
    return counts.ravel()
