"""What a stage promises. Each rule is a function, whose docstring is the promise as users read it."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from findling.pipeline import archive
from findling.pipeline.conformance.trial import PLACE, Trial
from findling.pipeline.errors import ContractError
from findling.pipeline.operators import Operator
from findling.pipeline.routes import DEFAULT_ROUTE, Route, Step
from findling.pipeline.rpc import models
from findling.pipeline.rpc.products import pack_fields
from findling.shared.adjacency import region_graph
from findling.shared.context import Context
from findling.shared.errors import CancelledError, FindlingError
from findling.shared.geometry import box_overlaps
from findling.shared.model import Model
from findling.shared.products import Detection, Features, Hypothesis, Regions, Scene
from findling.shared.query import Query
from findling.shared.stages import Product

Rule = Callable[[Trial], None]

_TYPES: Mapping[Product, type] = {
    "features": Features,
    "regions": Regions,
    "hypotheses": Hypothesis,
    "detections": Detection,
}


class Finding(NamedTuple):
    rule: str
    problem: str | None
    """None if the rule is kept."""


def check(step: Step, route: Route = DEFAULT_ROUTE) -> Iterator[Finding]:
    """Each rule's finding, as it comes. `route` supplies the stages that feed this one."""
    declared = "Has the methods and attributes of its stage."
    try:
        operator = Operator.load(step)
    except ContractError as error:
        yield Finding(declared, str(error))
        return
    yield Finding(declared, None)
    trial = Trial(operator, route)
    yield (first := _apply(_returns_its_product, trial))
    if first.problem is None:
        rules = [
            *_OF_ALL,
            *([_compiles_a_plain_model] if operator.learns else []),
            *_BY_PRODUCT[operator.makes],
        ]
        yield from (_apply(rule, trial) for rule in rules)


def _apply(rule: Rule, trial: Trial) -> Finding:
    try:
        rule(trial)
    except Exception as error:
        problem = (
            str(error) if isinstance(error, FindlingError) else f"raised {type(error).__name__}: {error}"
        )
        return Finding(str(rule.__doc__), problem)
    return Finding(str(rule.__doc__), None)


def _require(kept: object, problem: str) -> None:
    if not kept:
        raise ContractError(problem)


def _require_same(trial: Trial, other: Any, occasion: str) -> None:
    makes = trial.operator.makes
    _require(
        pack_fields({makes: other}) == pack_fields({makes: trial.result}), f"the {makes} differ {occasion}"
    )


def _returns_its_product(trial: Trial) -> None:
    """Returns its stage's product."""
    kind, result = _TYPES[trial.operator.makes], trial.result
    if kind in (Hypothesis, Detection):
        _require(isinstance(result, tuple), f"returned {type(result).__name__}, not a tuple")
    for item in result if kind in (Hypothesis, Detection) else [result]:
        _require(isinstance(item, kind), f"returned {type(item).__name__}, not {kind.__name__}")


def _is_repeatable(trial: Trial) -> None:
    """Gives the same result every time, on any number of threads."""
    _require_same(trial, trial.run(trial.inputs(trial.scene), Context()), "on a second run")
    _require_same(trial, trial.run(trial.inputs(trial.scene), Context(threads=1)), "on one thread")
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(trial.run, [trial.inputs(trial.scene) for _ in range(4)], [Context()] * 4):
            _require_same(trial, result, "when several scenes run at once")


def _leaves_its_inputs(trial: Trial) -> None:
    """Leaves its inputs as they were."""
    inputs = trial.inputs(trial.scene)
    before = pack_fields(inputs)
    trial.run(inputs, Context())
    changed = [name for name, message in pack_fields(inputs).items() if message != before[name]]
    _require(not changed, f"it wrote to the {' and the '.join(changed)}")


def _takes_any_scene(trial: Trial) -> None:
    """Takes blank, tiny and thin scenes."""
    for width, height in (160, 120), (1, 1), (300, 2), (3, 200):
        try:
            trial.run(trial.inputs(Scene(np.full((height, width, 3), 128, np.uint8))), Context())
        except Exception as error:
            raise ContractError(
                f"on a blank {width}x{height} scene: {type(error).__name__}: {error}"
            ) from error


def _stops_when_cancelled(trial: Trial) -> None:
    """When cancelled, stops or finishes, and never returns part of a result."""
    answers = iter([False])  # The first checkpoint is the operator's own.
    try:
        result = trial.run(trial.inputs(trial.scene), Context(cancelled=lambda: next(answers, True)))
    except CancelledError:
        return
    _require_same(trial, result, "after a cancellation: let CancelledError through")


def _compiles_a_plain_model(trial: Trial) -> None:
    """Compiles the same model every time, which works after it is stored or sent, and stays unchanged."""
    model = trial.operator.compile(trial.enrolled, Context())
    _require(isinstance(model, Model), f"compile returned {type(model).__name__}, not Model")
    stored = archive.unpack_model(bytearray().join(archive.pack_model(model)))
    sent = models.unpack_model(models.pack_model(stored, ""))
    _require_same(
        trial, trial.operator.run(trial.inputs(trial.scene), sent, Context()), "with a stored model"
    )
    unchanged = models.pack_model(sent, "") == models.pack_model(model, "")
    _require(unchanged, "it wrote to its model")
    again = trial.operator.compile(trial.enrolled, Context())
    _require(models.model_hash(again) == models.model_hash(model), "the same views gave another model")


def _finds_points(trial: Trial) -> None:
    """Finds points, in the scene's own pixels."""
    points = trial.result.points
    _require(len(points), "it found none in a textured scene")
    _require(((points >= 0) & (points <= trial.scene.size)).all(), "some lie outside the scene")
    blank = trial.run({"scene": Scene(np.zeros((64, 64, 3), np.uint8))}, Context())
    _require(blank.jets.shape[1] == trial.result.jets.shape[1], "a blank scene's jets have another length")


def _maps_saliency(trial: Trial) -> None:
    """Gives a saliency map when asked, and only then."""
    asked = trial.run(trial.inputs(trial.scene), Context(Query(saliency_map=True)))
    _require(asked.saliency_map is not None, "it gave none when asked")
    _require(trial.result.saliency_map is None, "it gave one unasked")


def _describes_its_labels(trial: Trial) -> None:
    """Covers the scene with regions numbered from 0, and lists those that touch."""
    regions = trial.result
    size = tuple(regions.scene_size)
    _require(size == trial.scene.size, f"scene_size is {size}, not the width and height {trial.scene.size}")
    _require(len(np.unique(regions.labels)) == len(regions), "the labels skip some numbers")
    _require(len(regions) > 1, "it made one region of a varied scene")
    true = region_graph(size, regions.pixels, regions.labels)
    given, wanted = (sorted(map(sorted, graph.edges.tolist())) for graph in (regions, true))
    _require(given == wanted, f"its {len(given)} edges are not the {len(wanted)} pairs of regions that touch")


def _names_known_views(trial: Trial) -> None:
    """Names only objects and views of its model: a hypothesis by the key, a detection by the name."""
    posed = trial.operator.makes == "hypotheses"
    known = {
        (view.object, key) for view in trial.views for key in ((view.key, None) if posed else [view.name])
    }
    for one in trial.result:
        _require((one.object, one.view) in known, f"there is no view {one.view!r} of object {one.object!r}")


def _finds_an_exact_copy(trial: Trial) -> None:
    """Finds an exact copy of a view, in the scene's own pixels."""
    boxes = np.array([one.box for one in trial.result if one.object == trial.views[0].object]).reshape(-1, 4)
    overlap = box_overlaps(boxes, np.array([PLACE])).max(initial=0)
    _require(overlap >= 0.5, f"the best of {len(boxes)} boxes overlaps the copy by {overlap:.2f}, not by 0.5")


def _ranks_and_filters(trial: Trial) -> None:
    """Gives detections best first, inside the scene, and from the query's minimum score up."""
    width, height = trial.scene.size
    for least in 0.0, 0.95:
        found = trial.run(trial.inputs(trial.scene), Context(Query(min_score=least)))
        scores = [one.score for one in found]
        _require(scores == sorted(scores, reverse=True), f"the scores come as {scores}")
        _require(min(scores, default=1) >= least, f"a minimum score of {least} gave {scores}")
        for one in found:
            _require(
                np.allclose(one.box, one.box.clipped(width, height)), "a box is not clipped to the scene"
            )
            _require(tuple(one.mask.scene_size) == (width, height), "a mask is not of the scene's size")


_OF_ALL = (_is_repeatable, _leaves_its_inputs, _takes_any_scene, _stops_when_cancelled)
_BY_PRODUCT: Mapping[Product, tuple[Rule, ...]] = {
    "features": (_finds_points, _maps_saliency),
    "regions": (_describes_its_labels,),
    "hypotheses": (_names_known_views, _finds_an_exact_copy),
    "detections": (_names_known_views, _finds_an_exact_copy, _ranks_and_filters),
}
