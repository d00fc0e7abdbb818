"""A route, loaded and run on threads."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

from findling.pipeline import enrolment
from findling.pipeline.blas import serial_blas
from findling.pipeline.operators import Operator, fingerprint
from findling.pipeline.routes import CALIBRATION, DEFAULT_CALIBRATION, DEFAULT_ROUTE, NONE, Route
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.products import Detections, Hypotheses, Regions, Scene
from findling.shared.stages import Product, is_idle
from findling.shared.views import EnrolledView, View

Models: TypeAlias = Mapping[str, Model]
"""A model for each operator that learns, by the operator's key."""


class Recogniser:
    """Enrols views, compiles models and detects. It holds no catalog, and is safe across threads."""

    def __init__(self, route: Route = DEFAULT_ROUTE) -> None:
        self.operators = tuple(Operator.load(step) for step in route if step.stage != CALIBRATION)
        self.calibration = next((step for step in route if step.stage == CALIBRATION), DEFAULT_CALIBRATION)
        self.learners = tuple(operator for operator in self.operators if operator.learns)
        self._verifier = self._maker("detections")
        self._lanes = self._plan_lanes()
        wanted = {product for learner in self.learners for product in learner.learns_from}
        self._enrollers = {product: self._maker(product) for product in sorted(wanted)}

    @property
    def sequence(self) -> tuple[Operator, ...]:
        """The steps that a scene needs, in one line that gives hypotheses in the order of `detect`."""
        starts = {engine: lane[0] for lane in self._lanes for engine in lane if engine.makes == "hypotheses"}
        line = (step for engine in self.operators if engine in starts for step in (starts[engine], engine))
        return (*dict.fromkeys(line), self._verifier)

    @property
    def calibrates(self) -> bool:
        return self.calibration.implementation != NONE

    @property
    def enrolment_key(self) -> str:
        """With a view's key, this names what `enrol` makes of it."""
        return fingerprint(enrolment.VERSION, [operator.key for operator in self._enrollers.values()])

    def model_key(self, learner: Operator) -> str:
        """With the keys of a catalog's views, this names the model that `learner` compiles of them."""
        return fingerprint(learner.key, enrolment.VERSION, [self._maker(p).key for p in learner.learns_from])

    @serial_blas()
    def enrol(self, view: View, context: Context) -> EnrolledView:
        return enrolment.enrol(view, self._enrollers.get("features"), self._enrollers.get("regions"), context)

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Models:
        return {learner.key: learner.compile(views, context) for learner in self.learners}

    def segment(self, scene: Scene, context: Context) -> Regions:
        regions: Regions = self._maker("regions").run({"scene": scene}, None, context)
        return regions

    @serial_blas()
    def detect(self, scene: Scene, models: Models, context: Context) -> Detections:
        def follow(lane: Sequence[Operator]) -> dict[Operator, Hypotheses]:
            products: dict[Product, Any] = {"scene": scene}
            proposals = {}
            for operator in lane:
                products[operator.makes] = operator.run(products, models.get(operator.key), context)
                if operator.makes == "hypotheses":
                    proposals[operator] = products["hypotheses"]
            return proposals

        lanes = [lane for lane in self._lanes if _has_work(lane, models)]
        if not lanes or is_idle(models[self._verifier.key]):
            raise InputError(
                "this pipeline can look for none of these examples; the default one takes all kinds"
            )
        proposed = {op: found for lane in context.spread(follow, lanes) for op, found in lane.items()}
        # In the route's order, whichever lane ends first.
        hypotheses = tuple(chain.from_iterable(proposed.get(operator, ()) for operator in self.operators))
        context.note("hypotheses", hypotheses)
        return self.verify(scene, hypotheses, models, context)

    def verify(self, scene: Scene, hypotheses: Hypotheses, models: Models, context: Context) -> Detections:
        """The last step alone, for a caller that knows where to look."""
        inputs: dict[Product, Any] = {"scene": scene, "hypotheses": hypotheses}
        detections: Detections = self._verifier.run(inputs, models[self._verifier.key], context)
        return detections

    def _maker(self, product: Product) -> Operator:
        makers = [operator for operator in self.operators if operator.makes == product]
        if len(makers) != 1:
            raise InputError(f"the route needs one step that makes {product}, and has {len(makers)}")
        return makers[0]

    def _plan_lanes(self) -> list[list[Operator]]:
        """The steps before verification, in lanes that share nothing but the scene."""
        lanes: dict[Product, list[Operator]] = {}
        for engine in (operator for operator in self.operators if operator.makes == "hypotheses"):
            (source,) = engine.reads
            lanes.setdefault(source, [] if source == "scene" else [self._maker(source)]).append(engine)
        if not lanes:
            raise InputError("the route needs a matching or a grouping step")
        return list(lanes.values())


def _has_work(lane: Sequence[Operator], models: Models) -> bool:
    return any(not is_idle(models[operator.key]) for operator in lane if operator.learns)
