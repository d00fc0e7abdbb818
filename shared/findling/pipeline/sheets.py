"""`mirror` and `ignore_colour`, for every route alike.

The stages search a sheet on which the scene stands several times: flipped, grey, or as its negative. What
they find on its panes is then folded back into the scene. So no stage needs to know of either wish.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, TypeAlias

import cv2
import numpy as np

from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.fates import Agreement, Fate
from findling.shared.geometry import Box, project, scaling, translation
from findling.shared.notes import FATES
from findling.shared.products import Detection, Detections, Mask, Scene
from findling.shared.query import Query
from findling.shared.stages import Product

GUTTER = 32  # Pixels between panes.
SAME_PLACE = 0.5  # Detections on two panes are one when this much of the smaller lies in the other.
SURE = 0.99  # Higher scores are all alike.
HANDICAP = 1.0  # In log-odds. A symmetric object is no mirror image.


Work: TypeAlias = Callable[[Mapping[Product, Any], Context], Any]


def on_sheet(work: Work, makes: Product, products: Mapping[Product, Any], context: Context) -> Any:
    """A step's `work`, on the sheet if the query needs one. Only detections are folded back."""
    query = context.query
    if not (query.mirror or query.ignore_colour):
        return work(products, context)
    # These would hold on the first pane only. `Query.select` sees to them afterwards.
    context = replace(context, query=replace(query, region=None, angle=None if query.mirror else query.angle))
    if "scene" not in products:
        return work(products, context)
    panes = _panes(query, products["scene"].size)
    made = work({**products, "scene": _laid_out(products["scene"], panes, query.ignore_colour)}, context)
    if makes != "detections":
        return made
    if context.trace and FATES in context.trace:
        context.trace[FATES][:] = [_nearest(panes, fate.box).fate(fate) for fate in context.trace[FATES]]
    return _folded(made, panes)


def sheet_size(query: Query, size: tuple[int, int]) -> tuple[int, int]:
    """Of what the stages search. The scene as it was given is at its top left."""
    return _panes(query, size)[-1].left + size[0], size[1]


def _panes(query: Query, size: tuple[int, int]) -> list["_Pane"]:
    kinds = product(sorted({False, query.mirror}), sorted({False, query.ignore_colour}))
    return [_Pane(number * (size[0] + GUTTER), size, *kind) for number, kind in enumerate(kinds)]


def _laid_out(scene: Scene, panes: Sequence["_Pane"], grey: bool) -> Scene:
    width, height = scene.size
    pixels = cv2.cvtColor(scene.pixels, cv2.COLOR_RGB2GRAY)[..., None] if grey else scene.pixels
    sheet = np.full((height, panes[-1].left + width, 3), 128, np.uint8)
    for pane in panes:
        shown = pixels[:, ::-1] if pane.mirrored else pixels
        sheet[:, pane.left : pane.left + width] = np.invert(shown) if pane.negative else shown
    return Scene(sheet)


def _folded(detections: Detections, panes: Sequence["_Pane"]) -> Detections:
    """Each instance once, however many panes show it."""
    homes = [_nearest(panes, one.box) for one in detections]
    back = [(pane, pane.detection(one)) for pane, one in zip(homes, detections, strict=True)]
    kept: list[tuple[_Pane, Detection]] = []
    for pane, one in sorted(back, key=lambda pair: (-_merit(pair[1]), pair[0].left)):
        if not any(pane is not home and _same_place(one, other) for home, other in kept):
            kept.append((pane, one))
    return tuple(sorted((one for _, one in kept), key=lambda one: -one.score))


def _nearest(panes: Sequence["_Pane"], box: Box) -> "_Pane":
    return min(panes, key=lambda pane: abs(pane.left + pane.size[0] / 2 - box.center[0]))


@dataclass(frozen=True)
class _Pane:
    """One showing of the scene. Its methods take what was found on it back into the scene."""

    left: int
    size: tuple[int, int]
    mirrored: bool
    negative: bool

    @cached_property
    def _transform(self) -> Floats:
        flip = translation(self.size[0], 0) @ scaling(-1, 1) if self.mirrored else np.eye(3)
        return flip @ translation(-self.left, 0)

    def detection(self, one: Detection) -> Detection:
        return replace(
            one,
            box=self._box(one.box),
            center=tuple(project(self._transform, np.array([one.center]))[0].tolist()),
            angle=-one.angle if self.mirrored else one.angle,
            transform=self._transform @ one.transform,
            mask=self._mask(one.mask),
            mirrored=self.mirrored,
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
        start, width = mask.left - self.left, self.size[0]
        left = min(max(start, 0), width)
        patch = mask.patch[:, max(left - start, 0) :][:, : width - left]
        if self.mirrored:
            left, patch = width - left - patch.shape[1], patch[:, ::-1]
        return Mask(left, mask.top, np.ascontiguousarray(patch), self.size)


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
