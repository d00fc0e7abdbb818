"""How the whole picture moves from frame to frame, as when a hand shakes."""

import cv2
import numpy as np

from findling.library.tracking.cells import Frame
from findling.shared.arrays import Bytes, Floats
from findling.shared.geometry import Box

SMALL = 160  # Pixels on the longer side of the frames that are compared.
GRID = 6  # Points a side.
PATCH, HALVINGS = 13, 3  # Of Lucas-Kanade. More halvings follow a longer jerk.
TEXTURED = 3e-4  # The least eigenvalue of a patch that can tell its motion.
AGREED = 1.0  # In small pixels, within which points move alike.
MAJORITY, FEWEST = 0.5, 6  # The share and the number of points that must.
STEADIES = 0.3  # The share of a frame's motion that is taken for a pan.

_PLACES = (np.mgrid[:GRID, :GRID].reshape(2, -1).T + 1) / (GRID + 1)


class Camera:
    def __init__(self) -> None:
        self._last: Bytes | None = None
        self._pan: Floats = np.zeros(2)

    def jerk(self, frame: Frame, objects: list[Box]) -> Floats:
        """Pixels across and down since the last frame, which had the `objects`.

        A steady pan is left out: it often follows an object, and is in each track's velocity already.
        """
        now = _small(frame)
        before, self._last = self._last, now
        zoom = np.divide(frame.size, now.shape[::-1])
        points = _outside(_PLACES * frame.size, objects, PATCH / 2 * zoom) / zoom
        if before is None or len(points) < FEWEST:
            return np.zeros(2)
        jerk: Floats = _common(_flow(before, now, points.astype(np.float32))) * zoom - self._pan
        self._pan = self._pan + STEADIES * jerk
        return jerk


def _small(frame: Frame) -> Bytes:
    """From four samples for each pixel, so that the frame's size costs nothing."""
    width, height = (max(1, round(2 * SMALL * side / max(frame.size))) for side in frame.size)
    doubled = cv2.resize(frame.pixels, (width, height), interpolation=cv2.INTER_NEAREST)
    return np.asarray(cv2.pyrDown(cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY)), np.uint8)


def _outside(points: Floats, boxes: list[Box], margin: Floats) -> Floats:
    for box in boxes:
        points = points[(np.abs(points - box.center) > np.divide(box[2:], 2) + margin).any(axis=1)]
    return points


def _flow(before: Bytes, now: Bytes, points: Floats) -> Floats:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        now,
        points,
        points.copy(),
        winSize=(PATCH, PATCH),
        maxLevel=HALVINGS,
        minEigThreshold=TEXTURED,
    )
    steps: Floats = (moved - points)[found.ravel() > 0]
    return steps


def _common(steps: Floats) -> Floats:
    """The step that most points took."""
    median = np.median(steps, axis=0) if len(steps) else np.zeros(2)
    alike = steps[np.abs(steps - median).max(axis=1) < AGREED + 0.1 * np.abs(median).max()]
    return np.asarray(alike.mean(axis=0) if len(alike) >= max(FEWEST, MAJORITY * len(steps)) else np.zeros(2))
