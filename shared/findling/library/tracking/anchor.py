"""From where a follower has an object to a detection of it."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, project, scale_and_angle, translation, warp
from findling.shared.products import Detection, Mask

WHOLE = 0.92  # A detection that is this visible shows its outline.
SHOWN = 0.5  # A cell with less of its usual colour is hidden.

_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
# Between a rectangle and an ellipse, as most things are that have no known outline.
_ROUNDED = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)]).round(9)
_ROUNDED = np.sign(_ROUNDED) * np.abs(_ROUNDED) ** 0.7


@dataclass(frozen=True, eq=False)
class Anchor:
    """A verified detection. Later ones are this one, moved as the follower's pose has moved since."""

    detection: Detection
    pose: Floats
    outline: Floats
    """(n, 2) convex, around the whole object."""

    def box(self, pose: Floats) -> Box:
        """Unclipped."""
        return Box.around(self.outline_at(pose))

    def outline_at(self, pose: Floats) -> Floats:
        return project(self._motion(pose), self.outline)

    def moved(self, pose: Floats, shown: Floats | None, score: float) -> Detection:
        """The detection at `pose`. `shown` is a sighting's, or None if nothing can be seen."""
        motion, size = self._motion(pose), self.detection.mask.scene_size
        box, center = self.box(pose).clipped(*size), np.array(self.detection.center)
        zoom, turn = scale_and_angle(motion, center)
        outline = project(motion, self.outline)
        whole = _filled(outline, box, size)
        mask = replace(whole, patch=whole.patch & _shown_in(whole, pose, shown))
        x, y = project(motion, center[None])[0].tolist()
        return replace(
            self.detection,
            score=score,
            box=box,
            center=(x, y),
            scale=self.detection.scale * float(zoom),
            angle=(self.detection.angle + float(turn) + 180) % 360 - 180,
            visible=min(1.0, np.count_nonzero(mask.patch) / max(_area(outline), 1)),
            transform=motion @ self.detection.transform,
            mask=mask,
            silhouette=whole,
        )

    def _motion(self, pose: Floats) -> Floats:
        motion: Floats = pose @ np.linalg.inv(self.pose)
        return motion


def outline_of(detection: Detection, outline: Floats = _ROUNDED) -> Floats:
    """A convex outline with the detection's box: its own if that is known, or else the one given."""
    mask, box = detection.silhouette or detection.mask, detection.box
    is_known = detection.silhouette or detection.visible >= WHOLE
    if is_known and mask.patch.any() and mask.patch.mean() < 0.95:  # A crop's rectangle says nothing.
        outline = (
            cv2.convexHull(cv2.findNonZero(mask.patch.astype(np.uint8))).reshape(-1, 2).astype(np.float64)
        )
    low, span = outline.min(axis=0), np.maximum(np.ptp(outline, axis=0), 1)
    fitted: Floats = (outline - low) / span * box[2:] + box[:2]
    return fitted


def is_cut(detection: Detection) -> bool:
    """Whether the frame's edge hides a part, which its box then lacks."""
    (x, y, width, height), (columns, rows) = detection.box, detection.mask.scene_size
    return detection.visible < WHOLE and min(x, y, columns - x - width, rows - y - height) < 1


def _area(outline: Floats) -> float:
    return cv2.contourArea(outline.astype(np.float32))


def _filled(outline: Floats, box: Box, size: tuple[int, int]) -> Mask:
    left, top = int(box.x), int(box.y)
    right, bottom = min(math.ceil(box.x + box.width), size[0]), min(math.ceil(box.y + box.height), size[1])
    patch = np.zeros((bottom - top, right - left), np.uint8)
    if patch.size:
        cv2.fillConvexPoly(patch, (outline - (left + 0.5, top + 0.5)).round().astype(np.int32), (1,))
    return Mask(left, top, patch > 0, size)


def _shown_in(whole: Mask, pose: Floats, shown: Floats | None) -> Bools:
    if shown is None or not whole.patch.size:
        return np.zeros_like(whole.patch)
    from_cells = pose @ translation(-shown.shape[1] / 2, -shown.shape[0] / 2)
    rows, columns = whole.patch.shape
    to_patch = translation(-whole.left, -whole.top) @ from_cells
    return warp(shown, to_patch, (columns, rows), cv2.BORDER_REPLICATE) >= SHOWN
