import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco

from findling.client import Result
from findling.library.rle import encode_mask
from findling.shared.products import Mask
from tests.library.toys import detection

HITS = (
    detection("mug", (10, 20, 30, 40), 0.9),
    detection("mugs", (50, 0, 5, 100), 0.7),
    detection("mug", (190, 90, 10, 10), 0.5),
)
RESULT = Result("desk.jpg", 200, 100, 12.34, HITS)


def test_a_result_is_a_sequence():
    assert (list(RESULT), RESULT[-1], RESULT[1:].scores.tolist()) == (list(HITS), HITS[2], [0.7, 0.5])
    assert repr(RESULT[:1]) == "<Result of 'desk.jpg': {'mug': 1}>"


def test_filtering_and_counting():
    assert RESULT.filter(object="mugs").scores.tolist() == [0.7]
    assert RESULT.filter(object={"mug", "mugs"}, min_score=0.7).scores.tolist() == [0.9, 0.7]
    assert (RESULT.counts()["mug"], RESULT.counts()["tin"]) == (2, 0)


def test_arrays():
    assert RESULT.centers.tolist() == [[25, 40], [52.5, 50], [195, 95]]
    assert RESULT.transforms[:, 0, 2].tolist() == [10, 50, 190]
    assert RESULT.masks.sum(axis=(1, 2)).tolist() == [1200, 500, 100]


def test_an_empty_result_is_falsy_and_keeps_its_shapes():
    empty = RESULT.filter(object="tin")
    assert RESULT
    assert not empty
    assert (empty.boxes.shape, empty.scores.shape, empty.masks.shape) == ((0, 4), (0,), (0, 100, 200))
    assert empty.to_json()["detections"] == []


def test_the_json_line():
    line = json.loads(json.dumps(RESULT[:1].to_json()))
    mask = line["detections"][0].pop("mask")
    assert coco.toBbox(mask).tolist() == [10, 20, 30, 40]
    assert line == {
        "image": "desk.jpg",
        "width": 200,
        "height": 100,
        "elapsed_ms": 12.3,
        "detections": [
            {
                "object": "mug",
                "view": "front",
                "score": 0.9,
                "box": [10, 20, 30, 40],
                "center": [25, 40],
                "scale": 1,
                "angle": 0,
                "visible": 1,
                "mirrored": False,
                "ambiguous": False,
                "runner_up": None,
                "hides": [],
                "transform": [[1, 0, 10], [0, 1, 20], [0, 0, 1]],
            }
        ],
    }


def test_a_failed_scene_has_an_error_in_place_of_detections():
    line = Result("a.jpg", error="a.jpg: the file is empty").to_json()
    assert (line["error"], "detections" in line) == ("a.jpg: the file is empty", False)


@pytest.mark.parametrize("margins", [(0, 0, 0, 0), (2, 0, 0, 0), (0, 0, 3, 0), (1, 2, 0, 0), (4, 3, 2, 1)])
@given(patch=arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.booleans()))
def test_masks_are_encoded_as_coco_encodes_them(patch, margins):
    left, top, right, bottom = margins
    mask = Mask(left, top, patch, (left + patch.shape[1] + right, top + patch.shape[0] + bottom))
    expected = coco.encode(np.asfortranarray(mask.to_array(), np.uint8))
    assert encode_mask(mask) == {"size": expected["size"], "counts": expected["counts"].decode()}


def test_encoding_a_mask_never_fills_the_frame():
    encoded = encode_mask(Mask(50_000, 30_000, np.ones((3, 2), bool), (60_000, 60_000)))
    assert coco.area(encoded) == 6
