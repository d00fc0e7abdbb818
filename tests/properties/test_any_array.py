"""Whatever its arrays, a stage refuses them or gives finite numbers. `make test` checks bounds meanwhile."""

import dataclasses
from contextlib import suppress
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from findling.pipeline.rpc.models import pack_enrolled, unpack_views
from findling.pipeline.rpc.products import pack_fields, pack_query, unpack_field, unpack_query
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.scoring import Scoring, scoring_arrays
from findling.shared.views import WORKING_LENGTH, View
from findling.v1 import grouping_pb2, matching_pb2, verification_pb2
from tests.fuzzing.mutations import mutate_fields, mutated_array
from tests.pictures import background, paste
from tests.properties.conftest import THINGS, Shown

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # numpy's, about what is then refused.

TRIES = 2  # For each array of a model, and ten times as many for each kind of message.
SCENE = paste(paste(background(size=(200, 100)), THINGS["packet"], (50, 50)), THINGS["part"], (150, 50))
ALL = Context(Query(min_score=0), threads=1)
REQUESTS = {
    "matching": matching_pb2.MatchRequest,
    "grouping": grouping_pb2.GroupRequest,
    "verification": verification_pb2.VerifyRequest,
}
CALIBRATED = scoring_arrays({"packet": Scoring(0, 1, 0.5)}) | {"K": np.array(20), "tau": np.array(20.0)}

sides = st.integers(1, 40) | st.sampled_from([1, 2, 3, 300])
pictures = arrays(np.uint8, st.tuples(sides, sides, st.just(3)))


def assert_finite(value):
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list):
        for part in value:
            assert_finite(part)
    elif isinstance(value, float | np.ndarray):
        assert np.isfinite(value).all()


def inputs_of_learners(shown):
    """Each step that has a model, and the products that it is given for SCENE."""
    products = {"scene": Scene(SCENE), "hypotheses": ()}
    for operator in shown.recogniser.sequence:
        if operator.learns:
            yield operator, {name: products[name] for name in operator.reads}
        made = operator.run(products, shown.models.get(operator.key), ALL)
        products[operator.makes] = products["hypotheses"] + made if operator.makes == "hypotheses" else made
    assert products["detections"]


@settings(max_examples=20)
@given(pictures, st.booleans(), st.booleans())
def test_any_scene(shown, pixels, mirror, ignore_colour):
    assert_finite(shown.detect(pixels, min_score=0, mirror=mirror, ignore_colour=ignore_colour))


@settings(max_examples=12)
@given(pictures, st.data())
def test_any_view(shown, pixels, data):
    mask = data.draw(arrays(bool, pixels.shape[:2]))
    mask[0, 0] = True
    scene = SCENE.copy()
    scene[: len(pixels), : pixels.shape[1]] = pixels[:100, :200]
    assert_finite(Shown.of(shown.recogniser, [View.cut("it", "", pixels, mask)]).detect(scene, min_score=0))


@pytest.mark.parametrize("shape", [(1, 40_000), (40_000, 3)])
def test_a_view_longer_than_opencv_takes_is_shrunk(shown, shape):
    view = View.cut("strip", "", np.resize(SCENE, (*shape, 3)), np.ones(shape, bool))
    assert max(view.size) == pytest.approx(WORKING_LENGTH, abs=1)
    assert_finite(Shown.of(shown.recogniser, [view]).detect(SCENE, min_score=0))


def test_any_model(shown):
    for learner, inputs in inputs_of_learners(shown):
        sound = {**shown.models[learner.key].arrays, **CALIBRATED}
        for name, array in sound.items():
            without = {other: sound[other] for other in sound if other != name}
            damaged = [
                mutated_array(array, Random(f"{name} {seed}")) for seed in range(TRIES * bool(array.size))
            ]
            for model in [without, *(sound | {name: array} for array in damaged)]:
                with suppress(InputError):
                    assert_finite(learner.run(inputs, Model(model), ALL))


def test_any_products_and_query(shown):
    for learner, inputs in inputs_of_learners(shown):
        for seed in range(10 * TRIES):
            request = REQUESTS[learner.step.stage](**pack_fields(inputs), query=pack_query(ALL.query))
            mutate_fields(request, Random(seed))
            with suppress(InputError):
                damaged = {name: unpack_field(request, name) for name in inputs}
                context = Context(unpack_query(request.query), threads=1)
                assert_finite(learner.run(damaged, shown.models[learner.key], context))


def test_any_enrolled_view(shown):
    for learner, inputs in inputs_of_learners(shown):
        for seed in range(10 * TRIES):
            messages = list(map(pack_enrolled, shown.enrolled))
            mutate_fields(messages[0], Random(seed))
            with suppress(InputError):
                model = learner.compile(unpack_views(messages), ALL)
                assert_finite(learner.run(inputs, model, ALL))
