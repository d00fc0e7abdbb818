"""What each stage saw, as transparent pictures to lay over the scene."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np

from findling.library.inspection.canvas import Canvas, outlines_of, resized
from findling.library.inspection.reports import Inspection, Layer
from findling.library.labels import Colour, colours_of
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.context import Context
from findling.shared.fates import Fate, Verdict, in_place
from findling.shared.geometry import Box, box_overlaps
from findling.shared.notes import GRAPHS, GROUPS, STEPS, MatchedGraph, MergedRegions
from findling.shared.products import Features, Regions

Claim = TypeVar("Claim", MatchedGraph, MergedRegions)

MOST_POINTS, FRAMES = 6000, 120  # The points that are drawn, and those with their scale and direction.
FEWEST_CLAIMS = 4  # Graphs and groups of no detection fill a layer up to this many.
MOST_REJECTED, CROWDED = 10, 0.2  # None that is drawn overlaps a better one this much (IoU).
ABOUT = 0.3  # A hypothesis that overlaps a detection of its object this much (IoU) led to it.
VEIL = 0.35  # How much the scene is dimmed under fine marks that cover all of it.
WHITE, CYAN, AMBER = (255, 255, 255), (90, 225, 255), (255, 200, 70)
REJECTIONS = {Verdict.WEAK: (255, 130, 120), Verdict.BEATEN: AMBER, Verdict.UNWANTED: CYAN}
GREY = (205, 205, 215)
KEY = "Grey ones led to no detection."


class Layers:
    def __init__(self, inspection: Inspection, trace: Mapping[str, list[Any]]) -> None:
        self._size, self._detections = inspection.size, inspection.detections
        self._fates = inspection.explanation.fates
        self._products: dict[str, Any] = {step.stage: step.product for step in reversed(trace[STEPS])}
        self._graphs: list[MatchedGraph] = trace[GRAPHS]
        self._groups: list[MergedRegions] = trace[GROUPS]
        self._colours = colours_of(one.object for one in self._detections)

    def draw(self, context: Context) -> tuple[Layer, ...]:
        """Those that the route has the stages for, bottom first."""
        table: list[tuple[str, str, tuple[str, ...], Callable[[Canvas], str]]] = [
            ("segments", "Segments", ("segmentation",), self._segments),
            ("saliency", "Saliency", ("encoding",), self._saliency),
            ("groups", "Merged regions", ("segmentation", "grouping"), self._merged_regions),
            ("region-graph", "Region graph", ("segmentation",), self._region_graph),
            ("points", "Points", ("encoding",), self._points),
            ("graph", "Matched graphs", ("matching",), self._matched_graphs),
            ("rejected", "Rejected", (), self._rejected),
            ("detections", "Detections", (), self._reported),
        ]

        def drawn(row: tuple[str, str, tuple[str, ...], Callable[[Canvas], str]]) -> Layer:
            (name, title, _, paint), canvas = row, Canvas(self._size)
            return Layer(name, title, paint(canvas), canvas.png())

        return tuple(context.spread(drawn, [row for row in table if self._products.keys() >= set(row[2])]))

    def _saliency(self, canvas: Canvas) -> str:
        saliency = self._products["encoding"].saliency_map
        if saliency is None or not saliency.size:
            return "This encoder gives no saliency map."
        # A few sharp peaks must not leave the rest dark.
        heat = np.clip(saliency / max(float(np.quantile(saliency, 0.995)), 1e-9), 0, 1).astype(np.float32)
        heat = resized(heat, canvas.size)
        colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
        canvas.wash(colours, 0.55 + 0.3 * heat)
        return "Where the encoder's attention goes, from dark to bright."

    def _points(self, canvas: Canvas) -> str:
        features: Features = self._products["encoding"]
        best = features[np.argsort(-features.saliency, kind="stable")[:MOST_POINTS]]
        canvas.wash(np.zeros((1, 1, 3)), np.full((1, 1), VEIL))
        canvas.dots(best.points, CYAN, 1.2)
        framed = best[best.scales < max(self._size) / 40][:FRAMES]  # Larger rings would only tangle.
        radii = 2 * framed.scales
        tips = framed.points + radii[:, None] * np.column_stack(
            [np.cos(framed.angles), np.sin(framed.angles)]
        )
        canvas.rings(framed.points, radii, AMBER)
        canvas.lines(np.stack([framed.points, tips], axis=1), AMBER)
        drawn = f", of which {len(best)} are drawn" if len(best) < len(features) else ""
        return f"Points of interest: {len(features)}{drawn}. The most salient show their scale and direction."

    def _matched_graphs(self, canvas: Canvas) -> str:
        graphs = self._best(self._graphs)
        for graph, colour in reversed(graphs):
            canvas.outline([graph.hypothesis.box.corners], (*colour, 170), 1, rim=False)
            canvas.lines(_mesh(graph), colour, rim=True)
            canvas.dots(graph.points, colour, 2)
        for (hypothesis, points, _), colour in graphs:
            canvas.label(hypothesis.box, f"{hypothesis.object}:", _counted(len(points), "point"), colour)
        return f"The best {len(graphs)} of {len(self._graphs)} graphs of points that match a view. {KEY}"

    def _segments(self, canvas: Canvas) -> str:
        regions: Regions = self._products["segmentation"]
        labels = self._fine_labels(canvas.size)
        colours = self._means(np.moveaxis(regions.pixels, 2, 0))[labels]
        borders = _borders(labels)
        colours[borders] += np.where(colours[borders].mean(axis=1, keepdims=True) < 110, 90, -80)
        colours = colours.clip(0, 255)
        canvas.wash(colours, np.full(labels.shape, 0.92))
        return f"Regions: {len(regions)}, each in its mean colour."

    def _region_graph(self, canvas: Canvas) -> str:
        regions: Regions = self._products["segmentation"]
        borders = _borders(self._fine_labels(canvas.size))
        canvas.wash(np.zeros((*borders.shape, 3)), VEIL + 0.3 * borders)
        alike = regions.contrasts < np.median(regions.contrasts) if len(regions.edges) else np.zeros(0, bool)
        canvas.lines(self._centres[regions.edges[~alike]], (*WHITE, 150))
        canvas.lines(self._centres[regions.edges[alike]], CYAN)
        canvas.dots(self._centres, WHITE, 1.6)
        return (
            f"Pairs of regions that touch: {len(regions.edges)}. The half with the fainter borders is blue."
        )

    def _merged_regions(self, canvas: Canvas) -> str:
        groups, labels = self._best(self._groups), self._fine_labels(canvas.size)
        paints = np.zeros((len(self._centres), 3), np.float32)
        for group, colour in reversed(groups):
            paints[group.members] = colour
        colours, borders = paints[labels], _borders(labels)
        opacity = colours.any(axis=2) * np.where(borders, 0.9, 0.55)
        canvas.wash(colours * np.where(borders, 0.25, 1)[..., None], opacity)
        for group, colour in reversed(groups):
            member = np.isin(np.arange(len(paints)), group.members)
            canvas.outline([line / canvas.zoom for line in outlines_of(member[labels])], colour)
        for (hypothesis, members), colour in groups:
            canvas.label(hypothesis.box, f"{hypothesis.object}:", _counted(len(members), "region"), colour)
        return f"The best {len(groups)} of {len(self._groups)} groups, with the regions of each. {KEY}"

    def _rejected(self, canvas: Canvas) -> str:
        rejected = [fate for fate in self._fates if fate.verdict is not Verdict.REPORTED]
        shown: list[Fate] = []
        for fate in rejected:
            if len(shown) < MOST_REJECTED and not in_place(fate.box, shown, CROWDED):
                shown.append(fate)
        for fate in reversed(shown):
            canvas.outline([fate.box.corners], REJECTIONS.get(fate.verdict, GREY))
        for fate in shown:
            remark = f"{fate.score:.2f}: {fate.verdict}"
            canvas.label(fate.box, fate.object, remark, REJECTIONS.get(fate.verdict, GREY))
        return f"The best {len(shown)} of {len(rejected)} rejected candidates, with their scores and why."

    def _reported(self, canvas: Canvas) -> str:
        for one in reversed(self._detections):
            if one.mask.patch.any():
                outlines = [
                    np.add(outline, (one.mask.left, one.mask.top)) for outline in outlines_of(one.mask.patch)
                ]
                canvas.fill(outlines, (*self._colours[one.object], 45))
                canvas.outline(outlines, self._colours[one.object])
        for one in self._detections:
            canvas.label(one.box, one.object, f"{one.score:.2f}", self._colours[one.object])
        return f"Detections: {len(self._detections)}, each with its visible part."

    def _best(self, claims: Sequence[Claim]) -> list[tuple[Claim, Colour]]:
        """The one behind each detection, in its colour, and then the strongest of other places."""
        ranked = sorted(claims, key=lambda claim: -claim.hypothesis.score)
        boxes = np.array([claim.hypothesis.box for claim in ranked]).reshape(-1, 4)
        names = np.array([claim.hypothesis.object for claim in ranked], np.str_)
        rows: list[int] = []
        for one in self._detections:
            overlaps = box_overlaps(np.array([one.box]), boxes)[0] * (names == one.object)
            rows += np.flatnonzero(overlaps >= max(ABOUT, 0.8 * overlaps.max(initial=0)))[:1].tolist()
        colours = {row: self._colours[names[row]] for row in rows}
        for row in range(len(ranked)):
            if len(rows) < FEWEST_CLAIMS and not (box_overlaps(boxes[[row]], boxes[rows]) > 0.02).any():
                rows.append(row)
        return [(ranked[row], colours.get(row, GREY)) for row in dict.fromkeys(rows)]

    @cached_property
    def _centres(self) -> Floats:
        """Of each region, in the scene."""
        shape = self._products["segmentation"].labels.shape
        centres: Floats = (self._means(np.indices(shape)[::-1]) + 0.5) * np.divide(self._size, shape[::-1])
        return centres

    def _means(self, planes: Floats) -> Floats:
        """(regions, planes) over each region's pixels."""
        labels = self._products["segmentation"].labels.ravel()
        sums = np.column_stack([np.bincount(labels, plane.ravel()) for plane in planes])
        return (sums / np.maximum(np.bincount(labels), 1)[:, None]).astype(np.float32)

    def _fine_labels(self, size: tuple[int, int]) -> Ints:
        labels = self._products["segmentation"].labels.astype(np.int32)
        return np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _borders(labels: Ints) -> Bools:
    across, down = (np.diff(labels, axis=axis, append=labels.take([-1], axis)) != 0 for axis in (1, 0))
    borders: Bools = across | down
    return borders


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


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
