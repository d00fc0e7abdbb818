import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from findling.pipeline import errors
from findling.pipeline.rpc import models, products
from findling.pipeline.rpc.arrays import pack_array, unpack_array
from findling.pipeline.rpc.status import error_of, status_of
from findling.shared.adjacency import region_graph
from findling.shared.errors import CancelledError, FindlingError, InputError, NotFoundError
from findling.shared.geometry import Box
from findling.shared.model import Model
from findling.shared.products import Detection, Features, Hypothesis, Mask, Regions
from findling.shared.query import Query
from findling.shared.views import EnrolledView
from findling.v1 import products_pb2 as pb
from findling.v1 import stage_pb2
from tests.pipeline.rig import SQUARE

numbers, shares, lengths = st.floats(-1e9, 1e9), st.floats(0, 1), st.floats(0, 1e9)
boxes = st.builds(Box, numbers, numbers, lengths, lengths)
transforms = arrays.arrays(np.float64, (3, 3), elements=numbers)
patches = arrays.arrays(bool, arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=9))
masks = st.builds(Mask, st.integers(0, 9), st.integers(0, 9), patches, st.just((20, 30)))
hypotheses = st.builds(Hypothesis, st.text(), boxes, shares) | st.builds(
    Hypothesis, st.text(), boxes, shares, st.text(), transforms, st.sampled_from(["matching", "grouping"])
)
points = st.tuples(numbers, numbers)
detections = st.builds(
    Detection, st.text(), st.text(), shares, boxes, points, numbers, numbers, shares, transforms, masks
)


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


@pytest.mark.parametrize(
    ("unpack", "message", "complaint"),
    [
        (unpack_array, pb.Array(type=99), "no known element type"),
        (unpack_array, pb.Array(type=pb.ELEMENT_TYPE_INT32, data=b"abc"), "no whole number of int32"),
        (unpack_array, pb.Array(type=pb.ELEMENT_TYPE_UINT8, shape=[2, 2], data=b"abc"), "4 elements, not 3"),
        (unpack_array, pb.Array(type=pb.ELEMENT_TYPE_UINT8, shape=[0, *[2**31] * 3]), "too large a shape"),
        (products.unpack_scene, pb.Picture(file=b"/etc/hostname"), "not a picture"),
        (products.unpack_scene, pb.Picture(pixels=pack_array(np.zeros((2, 2)))), "must be uint8"),
        (products.unpack_features, pb.Features(), "Features.points is missing"),
        (products.unpack_hypotheses, [pb.Hypothesis(view="v", transform=[1])], "9 values, not 1"),
        (products.unpack_hypotheses, [pb.Hypothesis(view="v", transform=[np.nan] * 9)], "finite"),
        (products.unpack_hypotheses, [pb.Hypothesis(box=pb.Box(width=-1))], "not be negative"),
        (products.unpack_mask, pb.Mask(size=pb.Size(width=2, height=2), runs=[9]), "add up to 4"),
        (products.unpack_mask, pb.Mask(size=pb.Size(width=10**6, height=10**6)), "larger than any scene"),
        (products.unpack_kind, pb.PRODUCT_UNSPECIFIED, "no known kind"),
        (models.unpack_view, stage_pb2.View(), "must name its object"),
    ],
)
def test_a_malformed_message_is_refused(unpack, message, complaint):
    with pytest.raises(InputError, match=complaint):
        unpack(message)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (InputError, "INVALID_ARGUMENT"),
        (NotFoundError, "NOT_FOUND"),
        (CancelledError, "CANCELLED"),
        (errors.DeadlineError, "DEADLINE_EXCEEDED"),
        (errors.UnavailableError, "UNAVAILABLE"),
        (errors.BusyError, "RESOURCE_EXHAUSTED"),
        (errors.UnauthenticatedError, "UNAUTHENTICATED"),
        (errors.ModelMissingError, "FAILED_PRECONDITION"),
        (errors.ConflictError, "ABORTED"),
        (FindlingError, "INTERNAL"),
    ],
)
def test_an_error_comes_back_through_its_code(kind, name):
    code, message = status_of(kind("why"))
    back = error_of(code.value[0], message)
    assert (code.name, type(back), str(back)) == (name, kind, "why")
