"""A view at a pose, as a detection."""

import math

import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, project, scale_and_angle, translation, warp
from findling.shared.products import Detection, Mask


def placed_detection(
    object: str,
    view: str,
    score: float,
    *,
    shape: Bools,
    placement: Floats,
    pose: Floats,
    box: Box,
    scene_size: tuple[int, int],
) -> Detection | None:
    """Of a view with this mask and placement, of which nothing is hidden. None if `box` is off the scene."""
    clipped = box.clipped(*scene_size)
    if not clipped.width * clipped.height:
        return None
    transform, middle = pose @ placement, np.array([shape.shape[::-1]]) / 2
    scale, angle = scale_and_angle(transform, project(np.linalg.inv(placement), middle)[0])
    x, y = project(pose, middle)[0].tolist()
    return Detection(
        object=object,
        view=view,
        score=score,
        box=clipped,
        center=(x, y),
        scale=float(scale),
        angle=float(angle),
        visible=min(1.0, clipped.width * clipped.height / (box.width * box.height)),
        transform=transform,
        mask=_mask(shape, pose, clipped, scene_size),
    )


def shared_part(a: Box, b: Box) -> float:
    """The share of the smaller box that lies in the other."""
    width = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
    height = min(a.y + a.height, b.y + b.height) - max(a.y, b.y)
    return max(width, 0) * max(height, 0) / max(min(a.width * a.height, b.width * b.height), 1e-9)


def _mask(shape: Bools, pose: Floats, box: Box, size: tuple[int, int]) -> Mask:
    left, top = int(box.x), int(box.y)
    right, bottom = min(math.ceil(box.x + box.width), size[0]), min(math.ceil(box.y + box.height), size[1])
    patch = warp(shape * np.uint8(255), translation(-left, -top) @ pose, (right - left, bottom - top))
    return Mask(left, top, patch > 127, size)
