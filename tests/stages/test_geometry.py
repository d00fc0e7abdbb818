import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findling.shared.context import Context, batches
from findling.shared.figure import Figure
from findling.shared.geometry import Box, box_overlaps, rotation, scale_and_angle, scaling, translation, warp
from findling.shared.places import rank_by_place
from findling.shared.views import View


@given(st.floats(0.01, 100), st.floats(-179, 179))
def test_scale_and_angle_are_read_back_from_a_transform(scale, angle):
    transform = translation(5, -3) @ rotation(angle) @ scaling(scale, scale)
    assert scale_and_angle(transform, np.array([7.0, 2.0])) == pytest.approx((scale, angle), abs=1e-9)


def test_a_positive_angle_is_counter_clockwise_about_pixel_corners():
    picture = np.arange(6, dtype=np.uint8).reshape(2, 3)
    assert (warp(picture, translation(0, 3) @ rotation(90), (2, 3)) == np.rot90(picture)).all()


def test_boxes_overlap_and_clip():
    assert box_overlaps(np.array([[0, 0, 2, 2]]), np.array([[1, 0, 2, 2], [5, 5, 1, 1]])).tolist() == [
        [1 / 3, 0]
    ]
    assert Box(-2, 1, 5, 20).clipped(10, 10) == (0, 1, 3, 9)


def test_claims_share_a_place_only_when_alike_in_kind_and_size():
    centres = np.array([[0, 0], [1, 0], [0, 1], [0, 0], [50, 0], [1, 1]])
    ranks, leaders = rank_by_place(np.array([0, 0, 1, 0, 0, 0]), centres, np.array([5, 5, 5, 20, 5, 5]))
    assert (ranks.tolist(), leaders.tolist()) == ([0, 1, 0, 0, 0, 2], [0, 0, 2, 3, 4, 0])


def test_the_figure_of_a_plain_crop_lacks_its_corners():
    disc = np.hypot(*(np.indices((80, 80)) - 39.5)) < 38
    pixels = np.where(disc[..., None], [240, 130, 20], [90, 100, 110]).astype(np.uint8)
    figure = Figure.of(View.cut("orange", "front", pixels, np.ones_like(disc)))
    assert figure.outlined
    assert (figure.mask == disc).mean() > 0.95


@given(st.integers(0, 500), st.integers(1, 64))
def test_batches_cover_every_row_once(count, size):
    parts = [range(count)[rows] for rows in batches(count, size)]
    assert [row for part in parts for row in part] == list(range(count))
    assert max(map(len, parts)) <= size


def test_spread_nests_keeps_order_and_passes_on_a_failure():
    context = Context(threads=8)
    assert context.spread(lambda n: sum(context.spread(abs, range(n))), range(6)) == [0, 0, 1, 3, 6, 10]
    with pytest.raises(ZeroDivisionError):
        context.spread(lambda n: 1 / n, range(-5, 5))


def test_one_thread_means_the_callers_own():
    assert set(Context(threads=1).spread(lambda _: threading.get_ident(), range(9))) == {
        threading.get_ident()
    }
