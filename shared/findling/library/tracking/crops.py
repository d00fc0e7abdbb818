"""Asking the stages about a part of a frame, so that the frame's size costs nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from findling.library.tracking.anchor import is_cut
from findling.library.tracking.cells import Frame
from findling.shared.geometry import Box, translation
from findling.shared.products import Detection, Detections, Mask, Scene

Search: TypeAlias = Callable[[Scene], Detections]
Verify: TypeAlias = Callable[[Scene, Sequence[Detection]], Detections]

MARGIN = 0.4  # Of a box's longer side, around it in its crop.


def verified_near(frame: Frame, prior: Detection, verify: Verify) -> list[Detection]:
    """What verification makes of a pose."""
    scene, left, top = _crop(frame, prior.box)
    found = verify(scene, [_shifted(prior, -left, -top)])
    if any(map(is_cut, found)):  # It has outgrown its box, as an object does that comes into the frame.
        return list(verify(Scene(frame.pixels), [prior]))
    return [_uncropped(detection, left, top, frame.size) for detection in found]


def found_near(frame: Frame, box: Box, search: Search) -> list[Detection]:
    scene, left, top = _crop(frame, box)
    return [_uncropped(detection, left, top, frame.size) for detection in search(scene)]


def _crop(frame: Frame, box: Box) -> tuple[Scene, int, int]:
    """With its left and its top."""
    margin = MARGIN * max(box.width, box.height)
    crop = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    left, top, width, height = map(int, crop.clipped(*frame.size))
    return Scene(np.ascontiguousarray(frame.pixels[top : top + height, left : left + width])), left, top


def _shifted(detection: Detection, x: int, y: int) -> Detection:
    box, center = detection.box, (detection.center[0] + x, detection.center[1] + y)
    transform = translation(x, y) @ detection.transform
    return replace(detection, box=Box(box.x + x, box.y + y, *box[2:]), center=center, transform=transform)


def _uncropped(detection: Detection, left: int, top: int, size: tuple[int, int]) -> Detection:
    def placed(mask: Mask) -> Mask:
        return Mask(mask.left + left, mask.top + top, mask.patch, size)

    silhouette = detection.silhouette and placed(detection.silhouette)
    return replace(_shifted(detection, left, top), mask=placed(detection.mask), silhouette=silhouette)
