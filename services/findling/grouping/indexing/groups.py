"""The groups of a picture that could be objects, whichever is looked for later."""

from typing import NamedTuple

import numpy as np

from findling.grouping.graph import build_graph
from findling.grouping.growth import shape_of
from findling.grouping.hierarchy import Hierarchy, merge_alike
from findling.grouping.statistics import AREA, PERIMETER, WALL, region_corners
from findling.shared import polar
from findling.shared.arrays import Floats, Ints
from findling.shared.figure import disc_frame
from findling.shared.jit import kernel
from findling.shared.products import Regions

SMALLEST, AMPLE = 60, 1500  # Areas in working pixels. A group is no likelier for being larger than ample.
LARGEST = 0.6  # As a share of the picture.


class Groups(NamedTuple):
    histograms: Floats
    """Each sums to 1."""
    signatures: Floats
    centres: Floats
    """In the scene's pixels."""
    radii: Floats
    """Of the disc with the same area, likewise."""
    forms: Floats
    """(n, 4) the strength of the wall, and the logarithms of elongation, raggedness and working area."""


def distinct_groups(regions: Regions, count: int) -> Groups:
    """The nodes of the hierarchy that have the strongest and smoothest outlines."""
    tree = merge_alike(build_graph(regions))
    areas = tree.moments[:, AREA]
    nodes = np.flatnonzero((areas >= SMALLEST) & (areas <= LARGEST * regions.labels.size))
    moments = tree.moments[nodes]
    shapes = np.array([shape_of(one) for one in moments]).reshape(-1, 2)
    forms = np.column_stack([moments[:, WALL] / moments[:, PERIMETER], shapes, np.log(areas[nodes])])
    merits = forms[:, 0] - 0.3 * np.maximum(forms[:, 2], 0) + 0.09 * np.minimum(forms[:, 3], np.log(AMPLE))
    best = np.argsort(-merits, kind="stable")[:count]
    signatures, discs = _signatures(regions, tree, nodes[best])
    zooms = np.divide(regions.scene_size, regions.labels.shape[::-1])
    histograms = tree.histograms[nodes[best]] / areas[nodes[best], None]
    return Groups(histograms, signatures, discs[:, :2] * zooms, discs[:, 2] * zooms.mean(), forms[best])


def spans_of(tree: Hierarchy, labels: Ints) -> Ints:
    """Each node's left, top, right and bottom, then its regions' first place and count, depth first."""
    corners = region_corners(np.array(labels, np.int32, order="C"), len(tree.moments))
    spans = _spans(tree.children, corners)
    return np.hstack([corners, spans])


def _signatures(regions: Regions, tree: Hierarchy, nodes: Ints) -> tuple[Floats, Floats]:
    """Each node's polar signature, and the x, y and radius of its disc."""
    spans = spans_of(tree, regions.labels)
    places = spans[:, 4].astype(np.int32)[regions.labels]
    signatures, discs = np.empty((len(nodes), polar.RAYS * 4 * len(polar.RINGS))), np.empty((len(nodes), 3))
    for row, (left, top, right, bottom, first, count) in enumerate(spans[nodes].tolist()):
        window = np.s_[top:bottom, left:right]
        mask = (places[window] - first).view(np.uint32) < count
        frame = disc_frame(mask)
        signatures[row] = polar.signature(regions.pixels[window], mask, frame).ravel()
        discs[row] = left + frame[0, 2], top + frame[1, 2], frame[0, 0]
    return signatures, discs


@kernel
def _spans(children: Ints, corners: Ints) -> Ints:
    """Number the regions so that each node's are in a row, and give each node's first and count.

    `corners` has the regions' own, and gets those of the nodes above them.
    """
    spans = np.zeros((len(children), 2), np.int64)
    for node in range(len(children)):
        a, b = children[node, 0], children[node, 1]
        spans[node, 1] = 1 if a < 0 else spans[a, 1] + spans[b, 1]
        for axis in range(2 if a >= 0 else 0):
            corners[node, axis] = min(corners[a, axis], corners[b, axis])
            corners[node, axis + 2] = max(corners[a, axis + 2], corners[b, axis + 2])
    placed, free = np.zeros(len(children), np.bool_), 0
    for node in range(len(children) - 1, -1, -1):
        a, b = children[node, 0], children[node, 1]
        if not placed[node]:  # A root. There are several where not all regions touch.
            spans[node, 0], free = free, free + spans[node, 1]
        if a >= 0:
            spans[a, 0], spans[b, 0] = spans[node, 0], spans[node, 0] + spans[a, 1]
            placed[a] = placed[b] = True
    return spans
