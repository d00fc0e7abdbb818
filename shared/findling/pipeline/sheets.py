"""`mirror` and `ignore_colour`, for every route alike.

The stages search a sheet on which the scene stands several times: flipped, grey, or as its negative. What
they find on its panes is then folded back into the scene. So no stage needs to know of either wish.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Bytes, Floats
from findling.shared.fates import Agreement, Fate
from findling.shared.geometry import Box, project, scaling, translation
from findling.shared.products import Detection, Detections, Mask, Scene
from findling.shared.query import Query

GUTTER = 32  # Pixels between panes.
SAME_PLACE = 0.5  # Detections on two panes are one when this much of the smaller lies in the other.
SURE = 0.99  # Higher scores are all alike.
HANDICAP = 1.0  # In log-odds. A symmetric object is no mirror image.


class Pane(NamedTuple):
    left: int
    mirrored: bool
    negative: bool


@dataclass(frozen=True)
class Sheet:
    query: Query

    @property
    def stage_query(self) -> Query:
        """Without what would hold on the first pane only. `Query.select` still sees to it."""
        query = self.query
        if not (query.mirror or query.ignore_colour):
            return query
        return replace(query, region=None, angle=None if query.mirror else query.angle)

    def laid_out(self, scene: Scene) -> Scene:
        (width, height), panes = scene.size, self._panes(scene.size)
        if len(panes) == 1:
            return scene
        pixels = _grey(scene.pixels) if self.query.ignore_colour else scene.pixels
        sheet = np.full((height, panes[-1].left + width, 3), 128, np.uint8)
        for left, mirrored, negative in panes:
            shown = cv2.flip(pixels, 1) if mirrored else pixels
            sheet[:, left : left + width] = 255 - shown if negative else shown
        return Scene(sheet)

    def folded(self, detections: Detections, size: tuple[int, int]) -> Detections:
        """In the scene of this size, each instance once."""
        if len(self._panes(size)) == 1:
            return detections
        back = [
            (fold.pane, fold.detection(one)) for one in detections for fold in [self._fold(one.box, size)]
        ]
        kept: list[tuple[Pane, Detection]] = []
        for pane, one in sorted(back, key=lambda pair: (-_merit(pair[1]), pair[0])):
            if not any(pane != other_pane and _same_place(one, other) for other_pane, other in kept):
                kept.append((pane, one))
        return tuple(sorted((one for _, one in kept), key=lambda one: -one.score))

    def fate(self, fate: Fate, size: tuple[int, int]) -> Fate:
        return self._fold(fate.box, size).fate(fate) if len(self._panes(size)) > 1 else fate

    def _panes(self, size: tuple[int, int]) -> list[Pane]:
        return [Pane(number * (size[0] + GUTTER), *kind) for number, kind in enumerate(self._kinds())]

    def _kinds(self) -> Iterator[tuple[bool, bool]]:
        for mirrored in (False, True)[: 1 + self.query.mirror]:
            yield from ((mirrored, negative) for negative in (False, True)[: 1 + self.query.ignore_colour])

    def _fold(self, box: Box, size: tuple[int, int]) -> "_Fold":
        nearest = min(self._panes(size), key=lambda pane: abs(pane.left + size[0] / 2 - box.center[0]))
        return _Fold(nearest, size)


@dataclass(frozen=True)
class _Fold:
    """From one pane into the scene."""

    pane: Pane
    size: tuple[int, int]

    @cached_property
    def _transform(self) -> Floats:
        flip = translation(self.size[0], 0) @ scaling(-1, 1) if self.pane.mirrored else np.eye(3)
        return flip @ translation(-self.pane.left, 0)

    def detection(self, one: Detection) -> Detection:
        return replace(
            one,
            box=self._box(one.box),
            center=tuple(project(self._transform, np.array([one.center]))[0].tolist()),
            angle=-one.angle if self.pane.mirrored else one.angle,
            transform=self._transform @ one.transform,
            mask=self._mask(one.mask),
            mirrored=self.pane.mirrored,
            silhouette=one.silhouette and self._mask(one.silhouette),
        )

    def fate(self, fate: Fate) -> Fate:
        cells = fate.agreement
        return replace(
            fate,
            box=self._box(fate.box),
            transform=None if fate.transform is None else self._transform @ fate.transform,
            agreement=cells and Agreement(cells.cells, self._transform @ cells.transform),
        )

    def _box(self, box: Box) -> Box:
        return Box.around(project(self._transform, box.corners)).clipped(*self.size)

    def _mask(self, mask: Mask) -> Mask:
        start, width = mask.left - self.pane.left, self.size[0]
        left = min(max(start, 0), width)
        patch = mask.patch[:, max(left - start, 0) :][:, : width - left]
        if self.pane.mirrored:
            left, patch = width - left - patch.shape[1], patch[:, ::-1]
        return Mask(left, mask.top, np.ascontiguousarray(patch), self.size)


def _grey(pixels: Bytes) -> Bytes:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), np.uint8)


def _merit(detection: Detection) -> float:
    score = min(max(detection.score, 1 - SURE), SURE)
    return math.log(score / (1 - score)) - HANDICAP * detection.mirrored


def _same_place(first: Detection, second: Detection) -> bool:
    a, b = first.mask, second.mask
    left, top = max(a.left, b.left), max(a.top, b.top)
    in_a, in_b = (mask.patch[top - mask.top :, left - mask.left :] for mask in (a, b))
    rows, columns = min(len(in_a), len(in_b)), min(in_a.shape[1], in_b.shape[1])
    shared = np.count_nonzero(in_a[:rows, :columns] & in_b[:rows, :columns])
    return bool(shared and shared >= SAME_PLACE * min(a.patch.sum(), b.patch.sum()))
