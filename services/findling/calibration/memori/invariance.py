"""Module 2: the scales and angles at which the features hold (MEMORI III-B)."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, project, rotation, translation, warp
from findling.shared.memori.features import Sums, on_backdrop
from findling.shared.memori.recogniser import Descriptors, ObjectRecogniser
from findling.shared.model import Model
from findling.shared.views import View

SCALES = np.round(0.2 + 0.18 * np.arange(11), 2)
ANGLES = 5 + 35 * np.arange(11)


def recognised(view: View, model: Model) -> Bools:
    """(scales, angles) whether the view is still classified as its object."""
    sums = Sums.join([turned for scale in SCALES for turned in _transformed(view, scale)])
    nearest = model.opened(ObjectRecogniser).D(Descriptors.of(sums))
    right: Bools = model.arrays["objects"][nearest.views] == view.object
    return right.reshape(len(SCALES), len(ANGLES))


def omega(rho: Floats, epsilon: float) -> Bools:
    """The domain of invariance. Where look-alikes keep every rate low, it is where rates are best."""
    domain: Bools = rho >= (1 if rho.max() >= 1 - epsilon else rho.max()) - epsilon
    return domain


def scale_range(rho: Floats, epsilon: float) -> dict[str, float]:
    scales = SCALES[omega(rho, epsilon).any(axis=1)]
    return {"alpha_1": float(scales.min()), "alpha_2": float(scales.max())}


def _transformed(view: View, scale: float) -> Iterator[Sums]:
    pixels, mask = on_backdrop(view)
    size = math.ceil(mask.shape[1] * scale), math.ceil(mask.shape[0] * scale)
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    layer = cv2.resize(np.dstack([pixels, mask * np.uint8(255)]), size, interpolation=smoothing)
    for angle in ANGLES.tolist():
        box = Box.around(project(rotation(angle), Box(0, 0, *size).corners))
        canvas = math.ceil(box.width), math.ceil(box.height)
        turned = warp(layer, translation(-box.x, -box.y) @ rotation(angle), canvas)
        cover = cv2.extractChannel(turned, 3)
        # Relative to the most, so that a thin view keeps some pixels however small it gets.
        yield Sums.of_mask(np.asarray(cv2.cvtColor(turned, cv2.COLOR_RGBA2RGB)), cover >= cover.max() / 2)
