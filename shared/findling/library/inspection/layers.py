"""What each stage saw, as transparent pictures to lay over the scene."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from findling.library.inspection.canvas import AMBER, CYAN, GREY, Canvas, outlines_of
from findling.library.inspection.points import draw_graphs, draw_points, draw_saliency
from findling.library.inspection.regions import draw_groups, draw_region_graph, draw_segments
from findling.library.inspection.reports import Inspection, Layer
from findling.library.labels import Colour, colours_of
from findling.pipeline.sheets import sheet_size
from findling.shared.context import Context
from findling.shared.fates import Fate, Verdict, in_place
from findling.shared.geometry import box_overlaps
from findling.shared.notes import GRAPHS, GROUPS, STEPS, MatchedGraph, MergedRegions
from findling.shared.products import Detections

Claim = TypeVar("Claim", MatchedGraph, MergedRegions)

FEWEST_CLAIMS = 4  # Graphs and groups of no detection fill a layer up to this many.
MOST_REJECTED, CROWDED = 10, 0.2  # None that is drawn overlaps a better one this much (IoU).
ABOUT = 0.3  # A hypothesis that overlaps a detection of its object this much (IoU) may have led to it.
REJECTIONS = {Verdict.WEAK: (255, 130, 120), Verdict.BEATEN: AMBER, Verdict.UNWANTED: CYAN}


class _Plan(NamedTuple):
    name: str
    title: str
    draw: Callable[[Canvas], str]
    """Gives the caption."""


def draw_layers(
    inspection: Inspection, trace: Mapping[str, list[Any]], context: Context
) -> tuple[Layer, ...]:
    """Those that the route has the stages for, bottom first."""

    def drawn(plan: _Plan) -> Layer:
        canvas = Canvas(inspection.size, sheet_size(context.query, inspection.size))
        return Layer(plan.name, plan.title, plan.draw(canvas), canvas.png())

    return tuple(context.spread(drawn, list(_plans(inspection, trace))))


def _plans(inspection: Inspection, trace: Mapping[str, list[Any]]) -> Iterator[_Plan]:
    products = {step.stage: step.product for step in trace[STEPS]}
    features, regions = products.get("encoding"), products.get("segmentation")
    if regions is not None:
        yield _Plan("segments", "Segments", partial(draw_segments, regions))
    if features is not None:
        yield _Plan("saliency", "Saliency", partial(draw_saliency, features))
    if regions is not None:
        yield _Plan(
            "groups", "Merged regions", partial(draw_groups, regions, _best(trace[GROUPS], inspection))
        )
        yield _Plan("region-graph", "Region graph", partial(draw_region_graph, regions))
    if features is not None:
        yield _Plan("points", "Points", partial(draw_points, features, inspection.size))
        yield _Plan("graph", "Matched graphs", partial(draw_graphs, _best(trace[GRAPHS], inspection)))
    yield _Plan("rejected", "Rejected", partial(_draw_rejected, inspection.explanation.fates))
    yield _Plan("detections", "Detections", partial(_draw_detections, inspection.detections))


def _best(claims: Sequence[Claim], inspection: Inspection) -> list[tuple[Claim, Colour]]:
    """The one behind each detection, in its colour, and then the strongest of other places."""
    in_scene = (claim for claim in claims if claim.hypothesis.box.center[0] < inspection.size[0])
    ranked = sorted(in_scene, key=lambda claim: -claim.hypothesis.score)
    boxes = np.array([claim.hypothesis.box for claim in ranked]).reshape(-1, 4)
    names = np.array([claim.hypothesis.object for claim in ranked], np.str_)
    colours, chosen = colours_of(one.object for one in inspection.detections), dict[int, Colour]()
    for one in (one for one in inspection.detections if not one.mirrored):  # Theirs are not in the scene.
        overlaps = box_overlaps(np.array([one.box]), boxes)[0] * (names == one.object)
        for row in np.flatnonzero(overlaps >= max(ABOUT, 0.8 * overlaps.max(initial=0)))[:1].tolist():
            chosen[row] = colours[one.object]
    for row in range(len(ranked)):
        if len(chosen) < FEWEST_CLAIMS and not box_overlaps(boxes[[row]], boxes[list(chosen)]).any():
            chosen.setdefault(row, GREY)
    return [(ranked[row], colour) for row, colour in chosen.items()]


def _draw_rejected(fates: Sequence[Fate], canvas: Canvas) -> str:
    rejected = [fate for fate in fates if fate.verdict is not Verdict.REPORTED]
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


def _draw_detections(detections: Detections, canvas: Canvas) -> str:
    colours = colours_of(one.object for one in detections)
    for one in reversed(detections):
        if one.mask.patch.any():
            outlines = [np.add(line, (one.mask.left, one.mask.top)) for line in outlines_of(one.mask.patch)]
            canvas.fill(outlines, (*colours[one.object], 45))
            canvas.outline(outlines, colours[one.object])
    for one in detections:
        canvas.label(one.box, one.object, f"{one.score:.2f}", colours[one.object])
    return f"Detections: {len(detections)}, each with its visible part."
