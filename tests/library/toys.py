"""Stages that find only exact copies. They load at once, and count the work that they are given."""

from collections import Counter

import cv2
import numpy as np

from findling.calibration.pastes import PasteCalibrator
from findling.pipeline.operators import Operator
from findling.pipeline.routes import Step
from findling.shared.geometry import Box, translation
from findling.shared.model import Model
from findling.shared.products import Detection, Features, Hypothesis, Mask
from tests import pictures

ROUTE = (Step("encoding", "toy"), Step("matching", "toy"), Step("verification", "toy"))
SIZE = 24, 18

work = Counter()


class Encoder:
    version, reads = "1", ("scene",)

    def encode(self, scene, context):
        one = np.ones(1, np.float32)
        return Features(np.array([scene.size]) / 2, one, one, one, scene.pixels.mean(axis=(0, 1))[None] / 255)


class Matcher:
    version, reads, learns_from = "1", ("scene",), ("features",)

    def __init__(self, tolerance=1e-4):
        self.tolerance = tolerance

    def compile(self, views, context):
        assert all(enrolled.features is not None for enrolled in views)
        work["compiled"] += 1
        arrays = {"objects": np.array([enrolled.view.object for enrolled in views])}
        return Model(arrays | {str(index): enrolled.view.pixels for index, enrolled in enumerate(views)})

    def match(self, scene, model, context):
        found = []
        for index, object in enumerate(model.arrays["objects"].tolist()):
            pixels = model.arrays[str(index)]
            errors = cv2.matchTemplate(scene.pixels, pixels, cv2.TM_SQDIFF_NORMED)
            for y, x in np.argwhere(errors < self.tolerance).tolist():
                found.append(Hypothesis(object, Box(x, y, *pixels.shape[1::-1]), 1 - x / 1000))
        return tuple(found)


class Verifier:
    version, reads, learns_from = "1", ("scene", "hypotheses"), ()

    def compile(self, views, context):
        return Model({})

    def verify(self, scene, hypotheses, model, context):
        best_first = sorted(hypotheses, key=lambda h: -h.score)
        kept = (h for h in best_first if h.score >= (context.query.min_score or 0))
        return tuple(detection(h.object, h.box, h.score, scene.size) for h in kept)


def load(step):
    """In place of `Operator.load`."""
    if step.stage == "calibration":  # The real one, with a short run.
        return Operator(step, PasteCalibrator(scenes_per_object=1, empty_scenes=1))
    stage = {"encoding": Encoder, "matching": Matcher, "verification": Verifier}[step.stage]
    return Operator(step, stage(**step.settings))


def detection(object, box, score=0.9, scene_size=(200, 100)):
    box = Box(*box)
    mask = Mask(box.x, box.y, np.ones((box.height, box.width), bool), scene_size)
    return Detection(object, "front", score, box, box.center, 1.0, 0.0, 1.0, translation(box.x, box.y), mask)


def tile(seed):
    """An object that fills its picture."""
    return np.random.default_rng(seed).integers(0, 256, (*SIZE[::-1], 3), np.uint8)


def shelf(*seeds):
    """A scene with these tiles, at (10, 20), (40, 20) and so on."""
    scene = pictures.flat((90, 90, 90), (30 * len(seeds) + 40, 60))
    for place, seed in enumerate(seeds):
        scene[20 : 20 + SIZE[1], 10 + 30 * place :][:, : SIZE[0]] = tile(seed)
    return scene
