"""A hypothesis as a solution: some pixels of the scene, and a view O_r."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from findling.shared.arrays import Array, Bytes
from findling.shared.errors import InputError
from findling.shared.geometry import scaling, translation, warp
from findling.shared.model import Model
from findling.shared.products import Hypothesis, Mask, Scene
from findling.shared.views import View

SIDE = 32  # Of a silhouette.


def silhouette(view: View) -> Bytes:
    """A small copy of a view's mask, for hypotheses from engines that give none."""
    return np.asarray(cv2.resize(view.mask * np.uint8(255), (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def solution(hypothesis: Hypothesis, scene: Scene, model: Model) -> tuple[Mask, int]:
    """A hypothesis's pixels, and the row of its view."""
    row = model.opened(_rows).get((hypothesis.object, hypothesis.view))
    if row is None:
        raise InputError(f"a hypothesis names a view of {hypothesis.object!r} that the model lacks")
    if hypothesis.mask is None:
        return _drawn(hypothesis, scene, model.arrays, row), row
    if tuple(hypothesis.mask.scene_size) != scene.size:
        raise InputError("a hypothesis's mask must be of its scene's size")
    return hypothesis.mask, row


def _rows(arrays: Mapping[str, Array]) -> dict[tuple[str, str | None], int]:
    """Each view's row by its object and key. A hypothesis that names no view gets one of its object's."""
    views = enumerate(zip(arrays["objects"].tolist(), arrays["keys"].tolist(), strict=True))
    return {(name, key): row for row, (name, own) in views for key in (own, None)}


def _drawn(hypothesis: Hypothesis, scene: Scene, arrays: Mapping[str, Array], row: int) -> Mask:
    """The view's silhouette at the hypothesis's pose, or else stretched over its box."""
    box, seen = hypothesis.box, hypothesis.box.clipped(*scene.size)
    if hypothesis.transform is None:
        place = translation(box.x, box.y) @ scaling(box.width / SIDE, box.height / SIDE)
    else:
        place = hypothesis.transform @ scaling(*arrays["sizes"][row] / SIDE)
    left, top = int(seen.x), int(seen.y)
    size = math.floor(seen.x + seen.width) - left, math.floor(seen.y + seen.height) - top
    if not min(size):
        return Mask(0, 0, np.zeros((0, 0), np.bool_), scene.size)
    return Mask(
        left, top, warp(arrays["silhouettes"][row], translation(-left, -top) @ place, size) > 127, scene.size
    )
