"""The layers of segmentation and grouping. Each function draws one, and gives its caption."""

from collections.abc import Sequence

import cv2
import numpy as np

from findling.library.inspection.canvas import CYAN, VEIL, WHITE, Canvas, outlines_of
from findling.library.labels import Colour
from findling.shared.arrays import Array, Bools, Bytes, Floats, Ints
from findling.shared.notes import MergedRegions
from findling.shared.products import Regions


def draw_segments(regions: Regions, canvas: Canvas) -> str:
    labels, borders = _enlarged(regions, canvas)
    means = _means(regions, np.moveaxis(regions.pixels, 2, 0))
    # Borders are light on dark regions, and dark on light ones.
    rims = means + np.where(means.mean(axis=1, keepdims=True) < 110, 90, -80)
    canvas.wash(_painted(means, rims, labels, borders), np.full(labels.shape, 0.92, np.float32))
    return f"Regions: {len(regions)}, each in its mean colour."


def draw_region_graph(regions: Regions, canvas: Canvas) -> str:
    (_, borders), shape = _enlarged(regions, canvas), regions.labels.shape
    centres = (_means(regions, np.indices(shape)[::-1]) + 0.5) * np.divide(regions.scene_size, shape[::-1])
    faint, strong = np.array_split(regions.edges[np.argsort(regions.contrasts, kind="stable")], 2)
    canvas.wash(np.zeros((*borders.shape, 3), np.uint8), VEIL + np.float32(0.3) * borders)
    canvas.lines(centres[strong], (*WHITE, 150))
    canvas.lines(centres[faint], CYAN)
    canvas.dots(centres, WHITE, 1.6)
    return f"Pairs of regions that touch: {len(regions.edges)}. The half with the fainter borders is blue."


def draw_groups(regions: Regions, groups: Sequence[tuple[MergedRegions, Colour]], canvas: Canvas) -> str:
    (labels, borders), paints = _enlarged(regions, canvas), np.zeros((len(regions), 3), np.float32)
    for group, colour in reversed(groups):
        paints[group.members] = colour
    opacity = (paints.max(axis=1) > 0)[labels] * np.where(borders, np.float32(0.9), np.float32(0.55))
    canvas.wash(_painted(paints, paints / 4, labels, borders), opacity)
    for group, colour in reversed(groups):
        (left, top), _, (right, bottom), _ = (group.hypothesis.box.corners * canvas.zoom).clip(0).astype(int)
        inside = np.isin(labels[top : bottom + 1, left : right + 1], group.members)
        canvas.outline([np.add(line, (left, top)) / canvas.zoom for line in outlines_of(inside)], colour)
    for (hypothesis, members), colour in groups:
        remark = f"{len(members)} region{'s' * (len(members) != 1)}"
        canvas.label(hypothesis.box, f"{hypothesis.object}:", remark, colour)
    return "The regions that were merged into each object. Grey groups led to no detection."


def _enlarged(regions: Regions, canvas: Canvas) -> tuple[Ints, Bools]:
    """The labels at the canvas's size, and the borders between them."""
    labels = cv2.resize(regions.labels.astype(np.int32), canvas.size, interpolation=cv2.INTER_NEAREST_EXACT)
    across, down = (np.diff(labels, axis=axis, append=labels.take([-1], axis)) != 0 for axis in (1, 0))
    return np.asarray(labels), across | down


def _painted(fills: Floats, rims: Floats, labels: Ints, borders: Bools) -> Bytes:
    """From two colours for each region. In floats, a canvas would take tens of megabytes."""
    colours: Bytes = np.stack([fills, rims]).clip(0, 255).astype(np.uint8)[borders.view(np.uint8), labels]
    return colours


def _means(regions: Regions, planes: Array) -> Floats:
    """(regions, planes) over each region's pixels."""
    labels = regions.labels.ravel()
    sums = np.column_stack([np.bincount(labels, plane.ravel()) for plane in planes])
    means: Floats = (sums / np.maximum(np.bincount(labels), 1)[:, None]).astype(np.float32)
    return means
