"""An implementation under test, with a made-up catalog and scene to try it on."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np

from findling.pipeline.enrolment import enrol
from findling.pipeline.operators import Operator
from findling.pipeline.routes import STAGES, Route
from findling.shared.arrays import Bytes
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.geometry import Box, translation
from findling.shared.model import Model
from findling.shared.products import Hypothesis, Scene
from findling.shared.stages import Product, is_idle
from findling.shared.views import EnrolledView, View

SCENE_SIZE = 400, 300
PLACE = Box(220, 60, 120, 96)
"""Where the scene shows the first view."""


class Trial:
    """`route` supplies the stages whose products the operator reads or learns from."""

    def __init__(self, operator: Operator, route: Route) -> None:
        self.operator = operator
        needed = sorted({*operator.reads, *operator.learns_from} & {"features", "regions"})
        self._makers = {product: _maker(product, route) for product in needed}

    @property
    def enrolled(self) -> list[EnrolledView]:
        return self._catalog[0]

    @property
    def model(self) -> Model | None:
        return self._catalog[1]

    @property
    def views(self) -> list[View]:
        return [enrolled.view for enrolled in self.enrolled]

    @cached_property
    def scene(self) -> Scene:
        return _scene(self.views[0])

    @cached_property
    def _catalog(self) -> tuple[list[EnrolledView], Model | None]:
        """Colourful views or, if the operator has no use for those, plain ones."""
        makers = {product: self._makers[product] for product in self.operator.learns_from}
        for plain in (False, True):
            views = _view("present", 1, plain), _view("absent", 2, plain)
            enrolled = [
                enrol(view, makers.get("features"), makers.get("regions"), Context()) for view in views
            ]
            model = self.operator.compile(enrolled, Context()) if self.operator.learns else None
            if not is_idle(model):
                break
        return enrolled, model

    @cached_property
    def result(self) -> Any:
        return self.run(self.inputs(self.scene), Context())

    def inputs(self, scene: Scene) -> dict[Product, Any]:
        """New ones each time, so that an implementation that spoils them fails one rule only."""
        view, (x, y, width, height) = self.views[0], PLACE
        given: dict[Product, Any] = {
            "scene": Scene(scene.pixels.copy()),
            "hypotheses": (
                Hypothesis(view.object, PLACE, 0.9, view.key, translation(x, y)),
                Hypothesis(view.object, Box(-60, -40, width, height), 0.2, view.key, translation(-60, -40)),
                Hypothesis(self.views[1].object, Box(30, 170, width, height), 0.1),
            ),
        }
        return {
            name: given[name] if name in given else self._makers[name].run(given, None, Context())
            for name in self.operator.reads
        }

    def run(self, inputs: dict[Product, Any], context: Context) -> Any:
        return self.operator.run(inputs, self.model, context)


def _maker(product: Product, route: Route) -> Operator:
    for step in route:
        if STAGES[step.stage].makes == product:
            return Operator.load(step)
    raise InputError(f"the pipeline has no step that makes the {product} that this check needs")


def _view(object: str, seed: int, plain: bool) -> View:
    """A card of one strong colour, printed with discs and bars, which on a plain one are black."""
    random = np.random.default_rng(seed)
    width, height = int(PLACE.width), int(PLACE.height)
    pixels: Bytes = np.full((height, width, 3), np.roll([210, 60, 30], seed), np.uint8)
    for _ in range(14):
        start, end = random.integers(8, (width - 8, height - 8), (2, 2)).tolist()
        first, second = (random.integers(0, 256, (2, 3)) * (not plain)).tolist()
        cv2.line(pixels, start, end, first, 2, cv2.LINE_AA)
        cv2.circle(pixels, start, int(random.integers(3, 9)), second, -1, cv2.LINE_AA)
    return View.cut(object, "front", pixels, np.ones((height, width), np.bool_))


def _scene(view: View) -> Scene:
    clouds = np.random.default_rng(0).integers(90, 160, (9, 12, 3), np.uint8)
    pixels = cv2.resize(clouds, SCENE_SIZE, interpolation=cv2.INTER_CUBIC).astype(np.uint8)
    x, y, width, height = map(int, PLACE)
    pixels[y : y + height, x : x + width] = view.pixels
    return Scene(pixels)
