"""A view's large parts. A scene's hierarchy often has no node for all of an object of several colours."""

from dataclasses import replace

import cv2
import numpy as np

from findling.grouping.graph import build_graph
from findling.grouping.hierarchy import merge_alike
from findling.grouping.indexing.groups import spans_of
from findling.grouping.statistics import AREA
from findling.shared.adjacency import region_graph
from findling.shared.figure import Figure
from findling.shared.products import Regions
from findling.shared.views import View

LEAST, MOST = 0.25, 0.85  # A part's share of the figure.
STEP = 0.9  # Each part has at most this share of the area of the one before.


def parts_of(view: View, regions: Regions, count: int) -> list[View]:
    """Up to `count` views with smaller masks, the largest first. `regions` are of a small copy."""
    inside = cv2.resize(Figure.of(view).mask.astype(np.float32), regions.labels.shape[::-1]) > 0.7
    # Region 0 is the backdrop, which may be empty. It touches nothing, so that it joins no part.
    labels = np.unique(np.append(np.where(inside, regions.labels, -1), -1), return_inverse=True)[1]
    labels = labels[:-1].reshape(inside.shape).astype(np.int32)
    graph = region_graph(regions.scene_size, regions.pixels, labels)
    kept = graph.edges.all(axis=1)
    graph = replace(
        graph, edges=graph.edges[kept], lengths=graph.lengths[kept], contrasts=graph.contrasts[kept]
    )
    tree = merge_alike(build_graph(graph))
    spans, shares = spans_of(tree, labels)[:, 4:], tree.moments[:, AREA] / max(1, inside.sum())
    places, parts, most = spans[labels, 0], list[View](), MOST
    for node in 1 + np.argsort(-shares[1:], kind="stable"):
        if LEAST < shares[node] < most and len(parts) < count:
            own = inside & (spans[node, 0] <= places) & (places < spans[node].sum())
            if (mask := view.mask & (cv2.resize(own.astype(np.float32), view.size) > 0.5)).any():
                parts.append(replace(view, pixels=view.pixels * mask[..., None], mask=mask))
                most = STEP * shares[node]
    return parts
