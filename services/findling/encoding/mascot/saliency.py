"""The saliency map and the points of interest (MASCOT 2.3, equations 1 to 3)."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel

SILENT = 1e-2  # A filtered image that stays below this holds only rounding errors.
SPREAD = 1.15  # How fast the minimum distance grows while an object has too many points.


def kurtosis_weight(activity: Floats) -> float:
    """Equation 3: the kurtosis plus 3, which is high if a few coefficients stand out."""
    squares = np.square(activity).ravel()
    return float(squares @ squares) * squares.size / float(squares.sum()) ** 2


def itti_koch_weight(activity: Floats) -> float:
    """The squared difference between the highest peak, which is 1, and the mean of all peaks."""
    peaks = activity == cv2.dilate(activity, np.ones((3, 3), np.uint8))
    return (1 - float(activity[peaks].mean())) ** 2


WEIGHTS: Mapping[str, Callable[[Floats], float]] = {
    "kurtosis": kurtosis_weight,
    "itti-koch": itti_koch_weight,
}


def saliency_map(filtered: Floats, weights: str) -> Floats:
    """Equation 1: the weighted sum of the normalised absolute filtered images."""
    saliency: Floats = np.zeros_like(filtered[0])
    for image in filtered:
        activity = np.abs(image - image.mean())
        if (highest := activity.max()) > SILENT:
            activity /= highest
            saliency += WEIGHTS[weights](activity) * activity
    return saliency


def points_of_interest(points: Floats, saliency: Floats, min_distance: float, most: int) -> Ints:
    """The rows of the most salient points that keep their distance, which grows until `most` are left."""
    order = np.argsort(-saliency, kind="stable")
    while len(kept := _apart(points[order], float(min_distance))) > most:
        min_distance = max(min_distance, 1) * SPREAD
    return order[kept]


@kernel
def _apart(points: Floats, distance: float) -> Ints:
    """The rows of the points that are at least `distance` from each earlier one that is kept."""
    kept, count = np.empty(len(points), np.intp), 0
    for i in range(len(points)):
        for j in kept[:count]:
            if (points[i, 0] - points[j, 0]) ** 2 + (points[i, 1] - points[j, 1]) ** 2 < distance**2:
                break
        else:
            kept[count] = i
            count += 1
    return kept[:count]
