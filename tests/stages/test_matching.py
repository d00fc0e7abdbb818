import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from findling.matching.graphs import Labels, connected_graphs
from findling.matching.index import JetIndex, build_index
from findling.shared.errors import InputError


def labels_of(*instances, view=0, count=12):
    """Perfect labels of one view, for each (centre, pose)."""
    model = np.tile(np.random.default_rng(0).uniform(-1, 1, (count, 2)) @ [1, 1j], len(instances))
    centres, poses = (np.repeat(column, count) for column in zip(*instances, strict=True))
    points = [values.astype(np.complex64) for values in (centres + poses * model, model, poses)]
    return Labels(
        np.arange(len(model)), np.full(len(model), view, np.int32), *points, np.ones(len(model), "f")
    )


@given(st.floats(-np.pi, np.pi), st.floats(8, 300))
def test_labels_that_agree_are_one_graph_with_their_pose(turn, radius):
    pose = radius * np.exp(1j * turn)
    views, supports, poses = connected_graphs(labels_of((100 + 50j, pose), view=3))
    assert (views.tolist(), supports.tolist()) == ([3], [12])
    assert poses[0] == pytest.approx(
        np.array([[pose.real, -pose.imag, 100], [pose.imag, pose.real, 50]]), abs=0.01
    )


def test_touching_copies_are_graphs_of_their_own():
    _, supports, poses = connected_graphs(labels_of(*[(60 * n + 0j, 30 + 0j) for n in range(5)]))
    assert supports.tolist() == [12] * 5
    assert sorted(poses[:, 0, 2].round()) == [0, 60, 120, 180, 240]


def test_no_graph_spans_labels_that_no_chain_of_edges_joins():
    rng = np.random.default_rng(1)
    clutter = labels_of(
        *[(rng.uniform(0, 400) + 0j, 30 * np.exp(1j * rng.uniform(-3, 3))) for _ in range(60)], count=1
    )
    centres = clutter.scene - clutter.pose * clutter.model
    near = (abs(centres[:, None] - centres) < 30) & (abs(clutter.pose[:, None] - clutter.pose) < 17)
    largest = max(map(len, networkx.connected_components(networkx.Graph(near))))
    assert connected_graphs(clutter)[1].max() <= largest
    assert np.median(connected_graphs(clutter)[1]) <= 2


@pytest.mark.parametrize("count", [3, 200, 5000])
def test_the_index_finds_a_jet_that_it_holds(count):
    rng = np.random.default_rng(0)
    jets = rng.normal(0, 0.12, (count, 68)).astype(np.float32)
    index = JetIndex(build_index([jets[:2], jets[2:]]))
    rows, distances = index.search(jets + rng.normal(0, 0.01, jets.shape), shortlist=5, probes=3)
    assert (rows[:, 0] == np.arange(count)).mean() > 0.97
    assert np.median(distances[:, 0]) == pytest.approx(68 * 0.01**2, rel=0.3)
    assert (np.diff(distances) >= 0).all()


def test_jets_of_another_encoder_are_refused():
    with pytest.raises(InputError, match="68 values, not 10"):
        JetIndex(build_index([np.ones((4, 68))])).search(np.ones((1, 10)), 5, 3)
