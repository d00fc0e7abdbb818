"""Two faces of one box are one object, though each is found by a view of its own.

They meet along an edge and are foreshortened in different ways. Copies that stand side by side are not.
"""

from dataclasses import replace

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, box_overlaps
from findling.shared.products import Detection, Mask

TOGETHER = 0.84  # Two faces fill this much of the hull around both.
FORESHORTENED = 1.3  # The least stretch that takes one face's view to the other's.


def with_faces_joined(detections: list[Detection], faces: Bools) -> dict[int, Detection]:
    """By their rows. They come best first, and of those that may be `faces` the best speaks for the rest."""
    joined, rows = dict(enumerate(detections)), np.flatnonzero(faces)
    boxes = np.array([detections[row].box for row in rows]).reshape(-1, 4) + np.array([-2, -2, 4, 4])
    for later, earlier in rows[np.argwhere(np.tril(box_overlaps(boxes, boxes), -1))].tolist():
        if later in joined and earlier in joined and _are_faces(joined[earlier], joined[later]):
            joined[earlier] = _joined(joined[earlier], joined.pop(later))
    return joined


def _are_faces(first: Detection, second: Detection) -> bool:
    if first.object != second.object or first.view == second.view:
        return False
    stretches = np.linalg.svd(_local(first) @ np.linalg.inv(_local(second)), compute_uv=False)
    if stretches[0] < FORESHORTENED * stretches[1]:
        return False
    both = _union(first.silhouette or first.mask, second.silhouette or second.mask).patch
    points = cv2.findNonZero(both.view(np.uint8))
    return points is not None and bool(len(points) > TOGETHER * cv2.contourArea(cv2.convexHull(points)))


def _local(one: Detection) -> Floats:
    """The 2x2 of the transform near the object's centre, up to a factor."""
    return one.transform[:2, :2] - np.outer(one.center, one.transform[2, :2])


def _joined(first: Detection, second: Detection) -> Detection:
    return replace(
        first,
        box=Box.around(np.vstack([first.box.corners, second.box.corners])),
        mask=_union(first.mask, second.mask),
        silhouette=_union(first.silhouette or first.mask, second.silhouette or second.mask),
    )


def _union(*masks: Mask) -> Mask:
    corners = np.array([(mask.top, mask.left) for mask in masks])
    top, left = corners.min(axis=0).tolist()
    patch = np.zeros((corners + [mask.patch.shape for mask in masks]).max(axis=0) - (top, left), np.bool_)
    for mask in masks:
        patch[mask.top - top :, mask.left - left :][: len(mask.patch), : mask.patch.shape[1]] |= mask.patch
    return Mask(left, top, patch, masks[0].scene_size)
