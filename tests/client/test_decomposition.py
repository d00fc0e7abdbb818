from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from findling.client import Result
from findling.shared.products import Mask
from tests.library.toys import detection

SIZE = (60, 40)


def layer(x, y, width, height, hidden=np.s_[:0]):
    """A rectangle, of which the part `hidden` is not seen."""
    whole, seen = np.ones((2, height, width), bool)
    seen[hidden] = False
    found = detection("card", (x, y, width, height), scene_size=SIZE)
    return replace(found, mask=Mask(x, y, seen, SIZE), silhouette=Mask(x, y, whole, SIZE))


def scene(*detections):
    return Result("desk", *SIZE, 0, detections)


def test_the_one_that_is_seen_where_they_overlap_is_in_front_whatever_its_score():
    result = scene(layer(0, 0, 30, 20, np.s_[:, 23:]), layer(20, 0, 30, 20), layer(0, 20, 30, 20))
    assert result.hides() == [[], [0], []]
    assert result.label_image()[10, [19, 21, 49, 50]].tolist() == [1, 2, 2, 0]


def test_a_seam_between_neighbours_hides_nothing():
    assert scene(layer(0, 0, 30, 20, np.s_[-3:, -3:]), layer(28, 18, 30, 20)).hides() == [[], []]


def test_more_than_255_detections_keep_their_numbers():
    dots = scene(*(layer(n % 60, n // 60, 1, 1) for n in range(300)))
    assert dots.label_image().ravel()[:301].tolist() == [*range(1, 301), 0]


rectangles = st.tuples(st.integers(0, 30), st.integers(0, 20), st.integers(1, 30), st.integers(1, 20))


@given(st.lists(st.tuples(rectangles, st.integers(0, 10)), max_size=6))
def test_each_seen_pixel_is_in_exactly_one_cut_out_and_has_its_label(layers):
    result = scene(*(layer(*box, np.s_[:rows]) for box, rows in layers))
    pixels = np.random.default_rng(0).integers(1, 256, (*SIZE[::-1], 3), np.uint8)
    labels = result.label_image()
    assert np.array_equal(labels > 0, result.masks.any(axis=0))
    for number, (((x, y, width, height), _), crop) in enumerate(
        zip(layers, result.crops(pixels), strict=True), 1
    ):
        frame = np.s_[y : y + height, x : x + width]
        own = (labels[frame] == number)[..., None]
        assert np.array_equal(crop, np.dstack([pixels[frame], np.full_like(own, 255, np.uint8)]) * own)
