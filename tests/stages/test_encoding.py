import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from findling.encoding import JetEncoder
from findling.shared.context import Context
from findling.shared.products import Scene
from findling.shared.query import Query

PHOTO = skimage.data.astronaut()[:257, 100:357]  # An odd side keeps every octave's grid under a turn.


def encode(pixels, **query):
    return JetEncoder().encode(Scene(pixels), Context(Query(**query)))


def blob(x, y, sigma, colour=(200, 200, 200)):
    rows, columns = np.indices((96, 128)) + 0.5
    bump = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    return (bump[..., None] * colour).round().astype(np.uint8)


def nearest(jets, others):
    return np.argmin((others**2).sum(axis=1) - 2 * jets @ others.T, axis=1)


@pytest.mark.parametrize("sigma", [2, 4, 7])
def test_a_blob_is_found_at_its_place_and_size(sigma):
    features = encode(blob(70.3, 40.8, sigma))
    best = np.hypot(*(features.points - (70.3, 40.8)).T).argmin()
    assert features.points[best] == pytest.approx((70.3, 40.8), abs=0.15)
    assert features.scales[best] == pytest.approx(sigma, rel=0.15)


def test_points_and_their_frames_turn_with_the_picture():
    upright, turned = encode(PHOTO), encode(np.rot90(PHOTO))
    twins = turned[nearest(upright.jets, turned.jets)]
    expected = np.column_stack([upright.points[:, 1], 257 - upright.points[:, 0]])
    same = np.hypot(*(twins.points - expected).T) < 0.5
    assert same.mean() > 0.9
    assert np.median(np.cos(twins.angles - upright.angles + np.pi / 2)[same]) > 0.999


def test_jets_hardly_change_with_the_light():
    bright, dim = encode(PHOTO), encode((PHOTO * 0.6).round().astype(np.uint8))
    twins = bright[nearest(dim.jets, bright.jets)]
    assert (np.hypot(*(twins.points - dim.points).T) < 0.5).mean() > 0.9


def test_colour_tells_apart_what_brightness_does_not():
    red, green = (encode(blob(60, 40, 4, colour)) for colour in [(255, 0, 0), (0, 130, 0)])
    difference = red.jets[red.saliency.argmax()] - green.jets[green.saliency.argmax()]
    assert np.linalg.norm(difference[56:]) > 0.5


def test_a_busy_half_does_not_spend_the_budget_of_a_faint_one():
    noise = np.random.default_rng(0).normal(0, 1, (100, 150)).repeat(4, axis=0).repeat(4, axis=1)
    pixels = np.clip(128 + noise * np.where(np.arange(600) < 300, 40, 28), 0, 255).astype(np.uint8)
    assert (encode(np.dstack([pixels] * 3)).points[:, 0] > 300).mean() > 0.25


def test_the_saliency_map_comes_on_request_and_peaks_on_the_blob():
    assert encode(blob(90, 30, 4)).saliency_map is None
    attention = encode(blob(90, 30, 4), saliency_map=True).saliency_map
    assert np.unravel_index(attention.argmax(), attention.shape) == (30 // 4, 90 // 4)


@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=40).map(lambda s: (*s, 3))))
def test_the_points_of_any_picture_lie_inside_it(pixels):
    features = encode(pixels)
    assert features.jets.shape == (len(features), 68)
    assert ((features.points > 0) & (features.points < pixels.shape[1::-1])).all()
