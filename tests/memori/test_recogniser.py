import numpy as np
import pytest

from findling.shared.figure import disc_frame
from findling.shared.geometry import scale_and_angle
from findling.shared.memori.elongation import axes, axes_of_reaches, reaches
from findling.shared.memori.features import BINS, Sums, shapes
from findling.shared.memori.log_polar import align, log_polar
from findling.shared.memori.recogniser import MASS, Descriptors, ObjectRecogniser
from findling.shared.products import Mask, Scene
from tests import pictures
from tests.memori.drawn import OBJECTS, VIEWS, cut_out, model_of

POSES = [(0.6, 17), (1, 90), (1.8, -140)]


def test_a_group_is_the_sum_of_its_regions():
    pixels = pictures.background(size=(60, 40))
    labels = np.random.default_rng(0).integers(3, size=(40, 60))
    parts, whole = Sums.of_regions(pixels, labels, 3), Sums.of_mask(pixels, labels < 2)
    assert parts.areas.tolist() == np.bincount(labels.ravel()).tolist()
    assert parts.histograms[:2].sum(axis=0) == pytest.approx(whole.histograms[0], rel=1e-5)
    assert parts.moments[:2].sum(axis=0) == pytest.approx(whole.moments[0])


@pytest.mark.parametrize("name", OBJECTS)
@pytest.mark.parametrize(("scale", "angle"), POSES)
def test_features_survive_turning_and_scaling(name, scale, angle):
    model = model_of(VIEWS)
    (view,), (D,) = model.opened(ObjectRecogniser).D(
        Descriptors.of(Sums.of_mask(*cut_out(name, scale, angle)))
    )
    assert model.arrays["objects"][view] == name
    assert D < 0.2


def test_only_D_sees_shape():
    red = pictures.flat((200, 30, 30), (100, 100))
    square, bar = np.zeros((2, 100, 100), bool)
    square[20:60, 20:60] = bar[10:30, 10:90] = True
    recogniser = ObjectRecogniser(Descriptors.of(Sums.of_mask(red, square))._asdict())
    assert recogniser.d(Sums.of_mask(red, bar).histograms).distances == pytest.approx([0], abs=1e-3)
    assert recogniser.D(Descriptors.of(Sums.of_mask(red, bar))).distances > 0.5


def test_shape_sees_where_colours_lie():
    halves, stripes = np.zeros((2, 64, 64, 3), np.uint8)
    halves[:32] = stripes[::2] = 255
    first, second = (shapes(Sums.of_mask(one, np.ones((64, 64), bool)).moments) for one in (halves, stripes))
    assert np.abs(first - second).sum() > 0.1


def test_the_pruned_search_is_exact():
    rng = np.random.default_rng(0)
    looks = np.round(rng.dirichlet(np.full(BINS, 0.02), 350) * MASS).astype(np.int16)
    everything = Descriptors(looks, rng.random((350, 28), np.float32) / 50)
    views, queries = (Descriptors(*(column[part] for column in everything)) for part in np.s_[:300, 300:])
    distances = np.abs(queries.vectors[:, None] - views.vectors).sum(axis=2)
    nearest = ObjectRecogniser(views._asdict()).D(queries)
    assert nearest.distances == pytest.approx(distances.min(axis=1), abs=1e-3)
    assert distances[np.arange(50), nearest.views] == pytest.approx(distances.min(axis=1), abs=1e-3)


@pytest.mark.parametrize("angle", [0, 20, 45, 110])
def test_elongation_axes_are_the_sides_of_the_least_rectangle(angle):
    bar = np.full((30, 100, 4), 255, np.uint8)
    mask = pictures.paste(pictures.flat((0, 0, 0), (160, 160)), bar, (80, 80), 1, angle)[..., 0] > 127
    assert axes(mask) == pytest.approx((30, 100), abs=1.5)
    e_1, e_2 = axes_of_reaches(reaches(mask.astype(np.int32), 2))
    assert (e_1[1], e_2[1]) == pytest.approx((30, 100), abs=6)


@pytest.mark.parametrize("view", [VIEWS[0], VIEWS[3]], ids=lambda view: view.object)
@pytest.mark.parametrize(("scale", "angle"), POSES)
def test_log_polar_shifts_give_scale_and_angle(view, scale, angle):
    pixels, mask = cut_out(view.object, scale, angle)
    transform = align(Scene(pixels), Mask(0, 0, mask, (320, 320)), log_polar(view.pixels, view.mask))
    alpha, theta = scale_and_angle(transform @ np.linalg.inv(disc_frame(view.mask)), np.zeros(2))
    assert alpha == pytest.approx(scale, rel=0.02)
    assert theta == pytest.approx(angle, abs=1)
