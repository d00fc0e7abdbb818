"""The layers of encoding and matching. Each function draws one, and gives its caption."""

from collections.abc import Sequence

import cv2
import numpy as np

from findling.library.inspection.canvas import AMBER, CYAN, VEIL, Canvas, resized
from findling.library.labels import Colour
from findling.shared.arrays import Floats
from findling.shared.geometry import Box
from findling.shared.notes import MatchedGraph
from findling.shared.products import Features

MOST_POINTS, FRAMES = 6000, 120  # The points that are drawn, and those with their scale and direction.


def draw_saliency(features: Features, canvas: Canvas) -> str:
    saliency = features.saliency_map
    if saliency is None or not saliency.size:
        return "This encoder gives no saliency map."
    # A few sharp peaks must not leave the rest dark.
    heat = np.clip(saliency / max(float(np.quantile(saliency, 0.995)), 1e-9), 0, 1).astype(np.float32)
    heat = resized(heat, canvas.size)
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    canvas.wash(colours, 0.55 + 0.3 * heat)
    return "Where the encoder's attention goes, from dark to bright."


def draw_points(features: Features, size: tuple[int, int], canvas: Canvas) -> str:
    features = features[features.points[:, 0] < size[0]]
    best = features[np.argsort(-features.saliency, kind="stable")[:MOST_POINTS]]
    canvas.wash(np.zeros((1, 1, 3)), np.full((1, 1), VEIL))
    canvas.dots(best.points, CYAN, 1.2)
    framed = best[best.scales < max(size) / 40][:FRAMES]  # Larger rings would only tangle.
    radii, directions = 2 * framed.scales, np.column_stack([np.cos(framed.angles), np.sin(framed.angles)])
    canvas.rings(framed.points, radii, AMBER)
    canvas.lines(np.stack([framed.points, framed.points + radii[:, None] * directions], axis=1), AMBER)
    drawn = f", of which {len(best)} are drawn" if len(best) < len(features) else ""
    return f"Points of interest: {len(features)}{drawn}. The most salient show their scale and direction."


def draw_graphs(graphs: Sequence[tuple[MatchedGraph, Colour]], canvas: Canvas) -> str:
    for graph, colour in reversed(graphs):
        canvas.outline([graph.hypothesis.box.corners], (*colour, 170), 1, rim=False)
        canvas.lines(_mesh(graph), colour, rim=True)
        canvas.dots(graph.points, colour, 2)
    for (hypothesis, points, _), colour in graphs:
        canvas.label(
            hypothesis.box, f"{hypothesis.object}:", f"{len(points)} point{'s' * (len(points) != 1)}", colour
        )
    return "Points that match a view, and lie as they do there. Grey graphs led to no detection."


def _mesh(graph: MatchedGraph) -> Floats:
    """(m, 2, 2) the ends of its edges between Delaunay neighbours. All its edges would be a blot."""
    places = [(x, y) for x, y in graph.points.astype(np.float32).tolist()]
    if len(known := set(places)) < 2:
        return np.zeros((0, 2, 2))
    left, top, width, height = map(int, Box.around(graph.points))
    delaunay = cv2.Subdiv2D((left - 2, top - 2, width + 5, height + 5))
    delaunay.insert(sorted(known))
    sides = [((a, b), (c, d)) for a, b, c, d in np.reshape(delaunay.getEdgeList(), (-1, 4)).tolist()]
    if graph.edges is not None:
        joined = {frozenset((places[first], places[second])) for first, second in graph.edges.tolist()}
        sides = [side for side in sides if frozenset(side) in joined]
    return np.array([side for side in sides if known.issuperset(side)]).reshape(-1, 2, 2)
