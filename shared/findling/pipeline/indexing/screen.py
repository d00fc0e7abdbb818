"""A glance at a candidate: verification of the index's own poses, for a tenth of the cost of a search."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from findling.pipeline.operators import Operator
from findling.pipeline.routes import Step
from findling.shared.arrays import Array, Floats
from findling.shared.calibration import Record
from findling.shared.context import Context
from findling.shared.geometry import Box, project, scaling
from findling.shared.model import Model
from findling.shared.pictures import Source, read_reduced
from findling.shared.products import Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.views import EnrolledView

STEP = Step("verification", "dense", {"middle_shots": 3, "fine_shots": 1, "hops": 0})
AREA = 500_000  # A picture is halved while it keeps so many pixels: the index never saw its finest detail.
# The engine of a pose, and its score, as if that engine had seen the whole picture.
MATCHING: tuple[Literal["matching", "grouping"], float] = "matching", 0.6
GROUPING: tuple[Literal["matching", "grouping"], float] = "grouping", 0.85


class Screen:
    def __init__(self) -> None:
        self.verifier = Operator.load(STEP)

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        listed = {
            "listed.object": np.array([views[0].view.object]),
            "listed.keys": np.array([enrolled.view.key for enrolled in views]),
            "listed.sizes": np.array([enrolled.view.size for enrolled in views]),
        }
        return Model({**self.verifier.compile(views, context).arrays, **listed})

    def score(self, source: Source, places: Record, model: Model, context: Context) -> float:
        scene, reduction = _reduced(source)
        hypotheses = tuple(_hypotheses(places, reduction, model.arrays))
        anything = replace(context, query=Query(min_score=0))
        found = self.verifier.run({"scene": scene, "hypotheses": hypotheses}, model, anything)
        return max((detection.score for detection in found), default=0.0)


def _reduced(source: Source) -> tuple[Scene, Floats]:
    """The scene, and the transform into it from the picture."""
    scene, (width, height) = read_reduced(source, AREA)
    pixels = scene.pixels
    while pixels.shape[0] * pixels.shape[1] >= 4 * AREA and min(pixels.shape[:2]) > 1:
        pixels = np.asarray(cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2)))
    return Scene(pixels), scaling(pixels.shape[1] / width, pixels.shape[0] / height)


def _hypotheses(places: Record, reduction: Floats, arrays: Mapping[str, Array]) -> Iterator[Hypothesis]:
    object = str(arrays["listed.object"][0])
    if "box" in places:
        engine, score = GROUPING
        yield Hypothesis(
            object, Box.around(project(reduction, Box(*places["box"]).corners)), score, engine=engine
        )
        return
    views, poses = places["views"], places["poses"]
    for probe, turn in np.argwhere(views >= 0).tolist():
        view, (engine, score) = views[probe, turn], GROUPING if probe else MATCHING
        pose = reduction @ np.vstack([poses[probe, turn], [0, 0, 1]])
        box = Box.around(project(pose, Box(0, 0, *arrays["listed.sizes"][view]).corners))
        yield Hypothesis(object, box, score, str(arrays["listed.keys"][view]), pose, engine)
