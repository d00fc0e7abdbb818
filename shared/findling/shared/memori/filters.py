"""The three filters of post-processing (MEMORI II-B)."""

import math
from typing import Literal, TypeAlias

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.memori.elongation import axes
from findling.shared.memori.parameters import Parameters
from findling.shared.products import Mask

Filter: TypeAlias = Literal["overlap", "scale", "elongation"]


class Filters:
    """Takes the solutions of one scene, the one with the lowest D first."""

    def __init__(self, parameters: Parameters) -> None:
        self._p = parameters
        self._kept: list[Mask] = []

    def keep(self, mask: Mask, view_area: float, view_axes: Floats) -> bool:
        """Whether a solution passes all three, given the area and the axes of its view O_r."""
        return self.failed(mask, view_area, view_axes) is None

    def failed(self, mask: Mask, view_area: float, view_axes: Floats) -> Filter | None:
        """The first filter that a solution fails. One that fails none is kept."""
        if any(_overlap(mask, other) for other in self._kept):
            return "overlap"
        alpha, noise = math.sqrt(np.count_nonzero(mask.patch) / view_area), self._p.tau / 100
        # Without the noise, a view at either end of the range would fail for a few pixels along its rim.
        if not (alpha and self._p.alpha_1**2 * (1 - noise) <= alpha**2 <= self._p.alpha_2**2 * (1 + noise)):
            return "scale"
        if np.abs(axes(mask.patch) - alpha * view_axes).max() > noise * alpha * view_axes[1]:
            return "elongation"
        self._kept.append(mask)
        return None


def _overlap(a: Mask, b: Mask) -> bool:
    left, top = max(a.left, b.left), max(a.top, b.top)
    first, second = (mask.patch[top - mask.top :, left - mask.left :] for mask in (a, b))
    rows, columns = map(min, first.shape, second.shape)
    return bool((first[:rows, :columns] & second[:rows, :columns]).any())
