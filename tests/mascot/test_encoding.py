import numpy as np
import pytest

from findling.encoding.mascot import MascotEncoder
from findling.encoding.mascot.filtering import brightness, filtered_images, places
from findling.encoding.mascot.primitives import KINDS, _unmixing, image_model, primitives, whitened
from findling.encoding.mascot.saliency import (
    itti_koch_weight,
    kurtosis_weight,
    points_of_interest,
    saliency_map,
)
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.products import Scene
from findling.shared.views import View
from tests import pictures

PACKET = pictures.textured_object()
PHOTO = brightness(pictures.textured_object(size=(300, 200))[..., :3])


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_first_primitive_sees_brightness(kind):
    found = primitives(kind, 15, 16, 4.0, [PHOTO])
    assert found.shape == (256, 15)
    assert np.linalg.norm(found, axis=0) == pytest.approx(1)
    assert abs(found[:, 0].sum()) > 9
    assert found[:, 1:].sum(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.linalg.matrix_rank(found) == 15


def test_gpca_resembles_the_scale_space_kernels():
    gpca, kernels = primitives("gpca", 3, 16, 4.0), primitives("scale-space", 3, 16, 3.0)
    assert np.abs(gpca.T @ kernels).max(axis=0).min() > 0.95


def test_ica_separates_a_mixture():
    random = np.random.default_rng(0)
    sources = random.laplace(size=(5000, 3))
    mixed = sources @ random.normal(size=(3, 3))
    correlations = np.corrcoef(sources.T, (mixed @ _unmixing(mixed)).T)[:3, 3:]
    assert np.abs(correlations).max(axis=1).min() > 0.99


def test_whitening_runs_from_no_change_to_decorrelation():
    kernels = primitives("scale-space", 15, 16, 4.0)[:, 1:]
    white = whitened(kernels, 16, 1)
    covariance = white.T @ image_model(16) @ white
    assert whitened(kernels, 16, 0) == pytest.approx(kernels)
    assert covariance / covariance[0, 0] == pytest.approx(np.eye(14), abs=1e-6)


def test_a_coefficient_is_the_response_about_its_place():
    kernels = primitives("scale-space", 6, 16, 4.0).astype(np.float32)
    filtered = filtered_images(PHOTO, kernels, 4, Context())
    assert filtered.shape == (6, 50, 75)
    assert places(filtered.shape[1:], 4)[10, 20].tolist() == [82, 42]
    assert filtered[:, 10, 20] == pytest.approx(PHOTO[34:50, 74:90].ravel() @ kernels, abs=0.01)


def test_the_weights_follow_their_equations():
    activity = np.zeros((10, 10), np.float32)
    activity[2, 2] = 1
    assert kurtosis_weight(activity) == pytest.approx(100)
    assert kurtosis_weight(np.ones((10, 10), np.float32)) == pytest.approx(1)
    assert itti_koch_weight(np.array([[1, 0.1, 0.2, 0.1, 0.3]], np.float32)) == pytest.approx(0.25)


@pytest.mark.parametrize("weights", ["kurtosis", "itti-koch"])
def test_a_lone_peak_outweighs_a_busy_image(weights):
    filtered = np.random.default_rng(0).uniform(-1, 1, (2, 20, 20)).astype(np.float32)
    filtered[0] *= 500
    filtered[1, 7, 3] = 30
    assert saliency_map(filtered, weights).argmax() == 7 * 20 + 3


def test_points_of_interest_keep_their_distance_and_spread_when_too_many():
    points = np.array([[0, 0], [4, 0], [12, 0], [20, 0], [40, 0]], np.float32)
    saliency = np.array([1, 5, 4, 3, 2], np.float32)
    assert points_of_interest(points, saliency, 8, 10).tolist() == [1, 2, 3, 4]
    assert points_of_interest(points, saliency, 8, 3).tolist() == [1, 3, 4]


def closest(points):
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return distances[np.triu_indices(len(points), 1)].min()


def test_points_cluster_in_a_scene_but_not_on_an_object():
    encoder, view = MascotEncoder(resolutions=[1, 2]), View.cut("a", "b", PACKET[..., :3], PACKET[..., 3] > 0)
    nodes = encoder.enrol(view, Context())
    assert closest(encoder.encode(Scene(view.pixels), Context()).points) == 4
    assert set(nodes.scales.tolist()) == {4, 2}
    assert closest(nodes.points[nodes.scales == 4]) >= 8
    assert 50 < (nodes.scales == 2).sum() <= 100
    assert view.mask[*nodes.points.astype(int).T[::-1]].all()


@pytest.mark.parametrize(("omit_first", "same"), [(True, True), (False, False)])
def test_jets_ignore_the_light_only_without_the_first_primitive(omit_first, same):
    encoder, dim = MascotEncoder(omit_first=omit_first, min_saliency=0), PACKET[..., :1].repeat(3, 2) // 4
    dim += np.random.default_rng(0).integers(0, 20, (*dim.shape[:2], 1), np.uint8)
    before, after = (encoder.encode(Scene(pixels), Context()).jets for pixels in (dim, 2 * dim + 80))
    assert before.shape[1] == 15 - omit_first
    assert np.allclose(before, after, atol=0.01) == same


def test_the_version_follows_what_the_pictures_show(tmp_path):
    def version(seed):
        path = pictures.save(tmp_path / "photo.png", pictures.background(seed, (80, 60)))
        return MascotEncoder(primitives="gpca", pictures=[str(path)]).version

    assert version(0) == version(0) != version(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"primitives": "gabor"}, "one of scale-space, pca"),
        ({"primitives": "pica"}, "independent components need pictures"),
        ({"weights": "even"}, "one of kurtosis, itti-koch"),
        ({"m": 2.5}, "whole numbers"),
        ({"resolutions": []}, "resolutions must be a list"),
        ({"resolutions": 2}, "resolutions must be a list"),
        ({"pictures": "a.jpg"}, "a list of files"),
    ],
)
def test_wrong_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        MascotEncoder(**settings)
