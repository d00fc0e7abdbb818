import networkx
import numpy as np
import pytest
import skimage.data
import skimage.graph
import skimage.measure
import skimage.segmentation
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.metrics import adjusted_rand_score

from findling.segmentation import FelzenszwalbSegmenter
from findling.segmentation.felzenszwalb import felzenszwalb
from findling.shared.adjacency import region_graph
from findling.shared.context import Context
from findling.shared.products import Scene

small_pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12).map(lambda s: (*s, 3)))


@pytest.mark.parametrize(("k", "min_size"), [(100, 1), (100, 20), (300, 50)])
def test_regions_are_those_of_scikit_image(k, min_size):
    # Dither breaks the ties between equal edges, which the two order differently.
    picture = skimage.data.coffee()[100:260, 150:390] + np.random.default_rng(0).random((160, 240, 3))
    expected = skimage.segmentation.felzenszwalb(picture / 255, k, sigma=0, min_size=min_size)
    labels = felzenszwalb(picture, k, min_size)
    assert labels.max() == pytest.approx(expected.max(), rel=0.03)
    assert adjusted_rand_score(expected.ravel(), labels.ravel()) > 0.95


def test_the_graph_is_that_of_scikit_image():
    regions = FelzenszwalbSegmenter().segment(Scene(skimage.data.chelsea()[:90, :120]), Context())
    expected = skimage.graph.RAG(regions.labels, connectivity=1)
    assert len(regions) > 10
    assert networkx.utils.edges_equal(regions.to_networkx().edges, expected.edges)


def test_an_edge_has_its_length_and_contrast():
    pixels = np.zeros((3, 4, 3), np.uint8)
    pixels[:, 2:] = 30, 40, 0
    graph = region_graph((4, 3), pixels, (pixels[..., 0] > 0).astype(int)).to_networkx()
    assert list(graph.edges(data=True)) == [(0, 1, {"length": 3, "contrast": 50})]
    assert graph.nodes[0]["area"] == 6


@given(small_pictures)
def test_any_picture_is_cut_into_numbered_connected_regions(pixels):
    regions = FelzenszwalbSegmenter(min_size=3).segment(Scene(pixels), Context())
    assert np.unique(regions.labels).tolist() == list(range(len(regions)))
    assert skimage.measure.label(regions.labels + 1, connectivity=2).max() == len(regions)
    assert networkx.is_connected(regions.to_networkx())


def test_a_large_scene_is_segmented_at_a_working_size():
    regions = FelzenszwalbSegmenter().segment(Scene(np.zeros((1500, 2000, 3), np.uint8)), Context())
    assert regions.scene_size == (2000, 1500)
    assert regions.labels.shape == (429, 571)
