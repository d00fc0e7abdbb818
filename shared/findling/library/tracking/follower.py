"""One object's looks, learned from the video itself, and the search for them near a place."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.tracking.cells import CELL, Frame, describe
from findling.library.tracking.colours import Colours, box_means
from findling.library.tracking.correlation import WINDOW, CorrelationFilter
from findling.library.tracking.shape import Shape, changed
from findling.library.tracking.silhouette import RIM, Silhouette
from findling.shared.arrays import Array, Bools, Floats
from findling.shared.geometry import Box, project, scaling, translation

SIDE = 11  # Cells a side, of a square object. More is more exact, and searches less far.
LONGEST = 2.5  # An object that is longer than this against its width is squeezed.
COLOUR_WEIGHT = 0.4  # Against the filter's response. Colour holds through blur and turns, but is vague.
SHARE = 0.06  # Of all that is known, for what is learned last. More keeps up with change, and drifts.
SWEEP = 80  # Cells a side, of a window in the search of a whole frame.
SWEEP_ZOOMS = (1.0, 0.8, 1.25)


class Sighting(NamedTuple):
    pose: Floats
    """3x3, from cells about the object's middle into the frame."""
    response: float
    """The filter's, which is about 1 for the only view that it knows."""
    shown: Floats
    """For each of the object's cells, how much of its usual colour is there, from 0 to 1."""
    visible: float
    """The same for the whole object."""


class Follower:
    def __init__(self, frame: Frame, axes: Floats, outline: Floats) -> None:
        """Learn what is in a convex (n, 2) outline. `axes` is the 3x3 turn that makes it upright."""
        box = Box.around(project(axes.T, outline))
        stretch = math.sqrt(min(max(box.width / box.height, 1 / LONGEST), LONGEST))
        columns, rows = 2 * round(SIDE * stretch / 2), 2 * round(SIDE / stretch / 2)
        self.first_pose = axes @ translation(*box.center) @ scaling(box.width / columns, box.height / rows)
        self._cells, self._framed = (rows, columns), (rows + 2, columns + 2)
        window = frame.window(self.first_pose, (WINDOW, WINDOW))
        own = project(np.linalg.inv(self.first_pose), outline)
        self._filter = CorrelationFilter(describe(window), self._framed)
        self._colours = Colours(window, _filled(0.85 * own), _filled(2.4 * own) & ~_filled(1.15 * own))
        self._shape = Shape(frame, self.first_pose, self._framed)
        self._usual = self._beliefs(frame, self.first_pose)
        self._silhouette = Silhouette(self._around(frame, self.first_pose))
        self._lessons = 0

    def look(
        self, frame: Frame, pose: Floats, reach: float, side: int = WINDOW, taken: Sequence[Box] = ()
    ) -> Sighting:
        """The best place in a window about `pose`, clear of the `taken` boxes.

        Places `reach` cells away count for a fifth less.
        """
        window = frame.window(pose, (side, side))
        response = self._filter.respond(describe(window))
        colour = box_means(_by_cell(self._colours.belief(window)), self._cells)[1:-1, 1:-1]
        down, across = (np.arange(length) - length // 2 for length in response.shape)
        merit = response + COLOUR_WEIGHT * colour
        nearness = 1 / (1 + (down[:, None] ** 2 + across**2) / (2 * reach) ** 2)
        for box in taken:
            own = Box.around(project(np.linalg.inv(pose), box.corners))
            x, y = own.center
            nearness[np.ix_(abs(down - y) < own.height, abs(across - x) < own.width)] = 0
        row, column = divmod(int((merit * nearness).argmax()), len(across))
        shift = across[column] + _vertex(merit[row], column), down[row] + _vertex(merit[:, column], row)
        found = pose @ translation(*shift)
        beliefs = self._beliefs(frame, found)
        shown = np.minimum((beliefs + 0.05) / (self._usual + 0.05), 1)
        visible = float(np.minimum(beliefs, self._usual).sum() / self._usual.sum())
        return Sighting(found, float(response[row, column]), shown, visible)

    def sweep(self, frame: Frame, pose: Floats, turn: int) -> Sighting:
        """The best place in one window of those that cover the frame at a few sizes, taken in turn."""
        zoom = SWEEP_ZOOMS[turn % len(SWEEP_ZOOMS)]
        zoomed = pose @ scaling(zoom, zoom)
        whole = Box.around(project(np.linalg.inv(zoomed), Box(0, 0, *frame.size).corners))
        columns, rows = (math.ceil(length / (SWEEP - SIDE)) for length in whole[2:])
        row, column = divmod(turn // len(SWEEP_ZOOMS) % (rows * columns), columns)
        middle = whole.x + whole.width * (column + 0.5) / columns, whole.y + whole.height * (row + 0.5) / rows
        return self.look(frame, zoomed @ translation(*middle), math.inf, SWEEP)

    def reshaped(self, frame: Frame, pose: Floats) -> Floats:
        """`pose` with the size and the turn that the object has now."""
        return changed(pose, self._shape.change(frame, pose) * (0, 0, 1, 1, 1))

    def recentred(self, frame: Frame, pose: Floats) -> Floats:
        """`pose` a step nearer to the object's silhouette."""
        return changed(pose, self._silhouette.change(self._around(frame, pose)))

    def colour_within(self, frame: Frame, pose: Floats, outline: Floats) -> float:
        """The area of the object's colours less that of others, in an outline near `pose`; in boxes."""
        votes = (2 * self._colours.belief(frame.window(pose, (WINDOW, WINDOW))) - 1) / CELL**2
        return float(votes[_filled(project(np.linalg.inv(pose), outline))].sum()) / math.prod(self._cells)

    def learn(self, frame: Frame, pose: Floats) -> None:
        window = frame.window(pose, (WINDOW, WINDOW))
        self._lessons += 1
        share = max(SHARE, 1 / (self._lessons + 3))  # One view is little to go by.
        self._filter.learn(describe(window), share)
        self._colours.learn(window, share)
        if self._lessons % 2 == 0:  # It costs as much as the rest.
            self._shape.learn(frame, pose, 2 * SHARE)
        self._usual += share * (self._beliefs(frame, pose) - self._usual)

    def _around(self, frame: Frame, pose: Floats) -> Floats:
        rows, columns = self._cells
        return self._colours.belief(frame.window(pose, (rows + 2 * RIM, columns + 2 * RIM)))

    def _beliefs(self, frame: Frame, pose: Floats) -> Floats:
        by_cell = _by_cell(self._colours.belief(frame.window(pose, self._cells)))
        return np.asarray(cv2.blur(by_cell, (3, 3)), np.float32)


def _filled(outline: Floats) -> Bools:
    """The pixels of a window that lie in a convex outline of cells."""
    corners = ((outline + WINDOW / 2) * CELL - 0.5).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((WINDOW * CELL,) * 2, np.uint8), corners, (1,)) > 0


def _by_cell(values: Floats) -> Floats:
    shrunk = cv2.resize(values, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    return np.asarray(shrunk, np.float32)


def _vertex(values: Array, peak: int) -> float:
    """How far beyond `peak` the parabola through it and its neighbours is highest."""
    if not 0 < peak < len(values) - 1:
        return 0.0
    before, at, after = values[peak - 1 : peak + 2].tolist()
    return float(min(max((after - before) / max(4 * at - 2 * before - 2 * after, 1e-6), -0.5), 0.5))
