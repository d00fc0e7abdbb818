from dataclasses import replace

import numpy as np
import pytest

from findling.pipeline import errors
from findling.pipeline.rpc import models, products
from findling.pipeline.rpc.arrays import pack_array, unpack_array
from findling.pipeline.rpc.status import error_of, status_of
from findling.shared.errors import CancelledError, FindlingError, InputError, NotFoundError
from findling.shared.products import Regions
from findling.v1 import products_pb2 as pb
from findling.v1 import stage_pb2
from tests.pipeline.rig import SQUARE

VAST = pb.Mask(size=pb.Size(width=15_000, height=15_000))
BLACK, NONE = np.zeros((501, 500, 3), np.uint8), np.zeros(0)
SHATTERED = Regions(
    (500, 501), BLACK, np.arange(501 * 500).reshape(501, 500), np.zeros((0, 2), int), NONE, NONE
)
UNCUT = replace(SQUARE, pixels=BLACK, mask=np.ones((501, 500), bool))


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
        (products.unpack_hypotheses, 5 * [pb.Hypothesis(mask=VAST)], "limit of 1,000 megapixels"),
        (products.unpack_hypotheses, [pb.Hypothesis(box=pb.Box(x=1e30))], "at most 1e\\+15"),
        (products.unpack_regions, products.pack_regions(SHATTERED), "limit of 250,000"),
        (models.unpack_view, models.pack_view(replace(SQUARE, placement=np.ones((3, 3)))), "must be affine"),
        (models.unpack_view, models.pack_view(UNCUT), "without its placement"),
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
