"""Whatever is packed into a message is unpacked the same."""

import dataclasses
from datetime import UTC, datetime
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from findling.client.remote import messages as client
from findling.gateway import messages as gateway
from findling.library.reports import (
    AddReport,
    BackendStatus,
    Caution,
    Failure,
    JobInfo,
    JobState,
    StageStatus,
    ViewName,
)
from findling.pipeline.calibration import messages as calibration
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.rpc import models, products
from findling.pipeline.rpc.arrays import pack_array, unpack_array
from findling.shared.adjacency import region_graph
from findling.shared.findings import Advice, Figure
from findling.shared.geometry import Box
from findling.shared.model import Model
from findling.shared.products import Detection, Features, Hypothesis, Mask, Regions, RunnerUp, Scene
from findling.shared.query import Query
from findling.shared.views import EnrolledView
from findling.v1 import products_pb2 as pb
from tests.pipeline.rig import SQUARE

numbers, shares, lengths = st.floats(-1e9, 1e9), st.floats(0, 1), st.floats(0, 1e9)
boxes = st.builds(Box, numbers, numbers, lengths, lengths)
transforms = arrays.arrays(np.float64, (3, 3), elements=numbers)
patches = arrays.arrays(bool, arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9))
masks = st.builds(Mask, st.integers(0, 9), st.integers(0, 9), patches, st.just((20, 30)))
texts, counts, flags, points = st.text(), st.integers(0, 2**31), st.booleans(), st.tuples(numbers, numbers)
engines = st.sampled_from(["matching", "grouping"])
hypotheses = st.builds(Hypothesis, texts, boxes, shares) | st.builds(
    Hypothesis, texts, boxes, shares, texts, transforms, engines, st.none() | masks
)
detections = st.builds(
    Detection,
    *(texts, texts, shares, boxes, points, numbers, numbers, shares, transforms, masks),
    mirrored=flags,
    runner_up=st.none() | st.builds(RunnerUp, texts, shares),
    ambiguous=flags,
    silhouette=st.none() | masks,
)


def some(kind, *fields):
    return st.lists(st.builds(kind, *fields), max_size=3).map(tuple)


def assert_identical(first, second):
    assert type(first) is type(second)
    if dataclasses.is_dataclass(first):
        for field in dataclasses.fields(first):
            assert_identical(getattr(first, field.name), getattr(second, field.name))
    else:
        np.testing.assert_array_equal(first, second, strict=True)


def sent(message):
    return message.FromString(message.SerializeToString())


@given(
    arrays.arrays(
        st.one_of(
            arrays.boolean_dtypes(),
            arrays.integer_dtypes(),
            arrays.unsigned_integer_dtypes(),
            arrays.floating_dtypes(),
            arrays.complex_number_dtypes(),
        ),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_an_array_of_any_type_order_and_shape_comes_back(array):
    back = unpack_array(sent(pack_array(array.T)))
    assert_identical(back, array.T.astype(array.dtype.name))
    assert back.flags.writeable


queries = st.builds(
    Query,
    st.none() | shares,
    st.booleans(),
    st.sampled_from([None, Box(-1.5, 2.0, 30.0, 4.0)]),
    st.sampled_from([None, (0.5, 2.0)]),
    st.sampled_from([None, (0.0, 0.0), (170.0, -170.0)]),
    st.sampled_from([(), ("a", "é")]),
    st.none() | st.integers(1, 99),
    mirror=flags,
    ignore_colour=flags,
    negatives=flags,
)


@given(hypotheses, detections, queries)
def test_hypotheses_detections_and_queries_come_back(hypothesis, detection, query):
    assert_identical(
        products.unpack_hypotheses(map(sent, products.pack_hypotheses([hypothesis])))[0], hypothesis
    )
    assert_identical(
        products.unpack_detections(map(sent, products.pack_detections([detection])))[0], detection
    )
    assert products.unpack_query(sent(products.pack_query(query))) == query


@pytest.mark.parametrize("kind", [Query, Features, Regions, Hypothesis, Detection])
def test_a_message_has_every_field_of_its_class(kind):
    message = getattr(pb, kind.__name__)
    assert {field.name for field in dataclasses.fields(kind)} == set(message.DESCRIPTOR.fields_by_name)


@given(st.integers(0, 5), st.sampled_from([np.float16, np.float32, np.float64]))
def test_an_enrolled_view_comes_back_with_its_key(count, dtype):
    random = np.random.default_rng(count)
    shapes = (count, 2), count, count, count, (count, 7), (3, 4)
    features = Features(*(random.uniform(1, 2, shape).astype(dtype) for shape in shapes))
    regions = region_graph(SQUARE.size, SQUARE.pixels, random.integers(0, count + 1, (10, 10)))
    enrolled = EnrolledView(SQUARE, features, regions)
    back = models.unpack_enrolled(sent(models.pack_enrolled(enrolled)))
    assert_identical(back, enrolled)
    assert back.view.key == SQUARE.key


def test_a_model_comes_back_and_its_hash_follows_its_contents():
    model = Model({"names": np.array([["mug", "Käse"]]), "none": np.array([], str), "one": np.array(2.5)})
    back = models.unpack_model(sent(models.pack_model(model, "1")))
    for name, array in model.arrays.items():
        assert_identical(back.arrays[name], array)
    other = Model({**model.arrays, "one": np.array(2.6)})
    assert models.model_hash(model) == models.model_hash(back) != models.model_hash(other)


def test_a_sealed_model_comes_back_only_unchanged_and_to_its_own_version():
    message = sent(models.pack_sealed(Model({"names": np.array(["mug"], "U9"), "fit": np.ones(2)}), "1"))
    assert models.unpack_sealed(message, "1").arrays["names"].tolist() == ["mug"]
    assert models.unpack_sealed(message, "2") is None
    del message.arrays["fit"]
    assert models.unpack_sealed(message, "1") is None


@given(arrays.arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))))
def test_a_scene_comes_back(pixels):
    assert_identical(products.unpack_scene(sent(products.pack_scene(Scene(pixels)))), Scene(pixels))


names = some(ViewName, texts, texts)
cautions = some(Caution, st.builds(ViewName, texts, texts), texts)
states = st.sampled_from(get_args(JobState))
times = st.datetimes(datetime(2000, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))
REPORTS = {
    "added": (
        st.builds(AddReport, names, names, names, some(Failure, texts, texts), cautions),
        gateway.pack_report,
        client.unpack_report,
    ),
    "job": (
        st.builds(JobInfo, texts, texts, states, counts, counts, counts, times, counts, texts),
        gateway.pack_job,
        client.unpack_job,
    ),
    "status": (
        st.builds(BackendStatus, some(StageStatus, texts, texts, counts, counts, counts), counts, flags),
        gateway.pack_status,
        client.unpack_status,
    ),
    "calibration": (
        st.builds(CalibrationReport, some(Figure, texts, texts), some(Advice, texts, texts), texts),
        calibration.pack_calibration_report,
        calibration.unpack_calibration_report,
    ),
}


@pytest.mark.parametrize("kind", REPORTS)
@given(data=st.data())
def test_a_report_comes_back(kind, data):
    reports, pack, unpack = REPORTS[kind]
    report = data.draw(reports)
    assert unpack(sent(pack(report))) == report
