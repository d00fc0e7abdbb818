import itertools

import networkx
import numpy as np
import pytest

from findling.matching.mascot import MascotMatcher, ObjectGraph
from findling.matching.mascot.edges import connected_graphs, matching_edges, scale_steps
from findling.matching.mascot.labels import Labels, SearchImage, label
from findling.matching.mascot.similarity import measure
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.products import Features
from findling.shared.views import EnrolledView, View

NODES = np.array([10 + 10j, 90 + 10j, 50 + 50j, 10 + 70j, 90 + 70j])


def features(points, jets, sigma=4.0):
    ones = np.ones(len(points))
    return Features(np.column_stack([points.real, points.imag]), sigma * ones, 0 * ones, ones, jets)


def match(places, jets, **settings):
    view = View.cut("five", "front", np.zeros((80, 100, 3), np.uint8), np.ones((80, 100), bool))
    matcher = MascotMatcher(**settings)
    model = matcher.compile([EnrolledView(view, features(NODES, np.eye(5)))], Context())
    return matcher.match(features(places, jets), model, Context())


def test_the_object_graph_has_polar_edges_that_ignore_size():
    for size in 1, 7:
        graph = ObjectGraph("a", "b", (9, 9), 4, size * np.array([3j, 4 + 3j, 0]), np.eye(3)).to_networkx()
        assert graph.edges[0, 1] == pytest.approx({"phi": 0, "delta": 1})
        assert graph.edges[0, 2] == pytest.approx({"phi": 90, "delta": 0.75})
        assert graph.edges[1, 2]["delta"] == pytest.approx(1.25)


def test_labels_are_the_best_cosines_from_the_threshold_up():
    jets = np.random.default_rng(0).normal(size=(3020, 8)).astype(np.float32)
    jets /= np.linalg.norm(jets, axis=1, keepdims=True)
    found = label(jets[:20], SearchImage.of(np.arange(3000) + 0j, jets[20:]), 0.9, 3)
    cosines = jets[:20] @ jets[20:].T
    wanted = [(i, j) for i, row in enumerate(cosines) for j in np.argsort(-row)[:3] if row[j] >= 0.9]
    assert 20 < len(wanted) < 60
    assert list(zip(found.node, found.place.real, strict=True)) == wanted


@pytest.mark.parametrize(
    ("scale", "degrees", "matches"),
    [
        (1, 7.9, True),
        (1, -7.9, True),
        (1, 8.1, False),
        (1, 180, False),
        (0.51, 0, True),
        (0.49, 0, False),
        (1.99, 0, True),
        (2.01, 0, False),
    ],
)
def test_an_edge_matches_within_theta_and_the_scale_range(scale, degrees, matches):
    ratio = scale * np.exp(1j * np.radians(degrees))
    edges = matching_edges(Labels(np.array([0, 2]), NODES[[0, 2]] * ratio + 300), NODES, 8, 0.5, 2)
    assert edges.ratio.tolist() == pytest.approx([ratio] * matches)


def test_graphs_are_the_components_of_connected_edges():
    random = np.random.default_rng(3)
    labels = Labels(np.arange(5).repeat(25), random.uniform(0, 250, (125, 2)) @ [1, 1j])
    edges = matching_edges(labels, NODES, 8, 0.5, 2)
    steps = scale_steps(edges, 0.5, 2, 4)
    graphs = connected_graphs(labels, edges, steps, 4, 15)
    ends = list(zip(edges.first, edges.second, strict=True))

    def touch(one, other):
        pairs = itertools.product(ends[one], ends[other])
        return any(
            labels.node[a] == labels.node[b] and abs(labels.place[a] - labels.place[b]) <= 15
            for a, b in pairs
        )

    for v, graph_of in enumerate(graphs.of_label):
        oracle = networkx.empty_graph(np.flatnonzero((steps == v) | (steps == v + 1)))
        oracle.add_edges_from(pair for pair in itertools.combinations(list(oracle), 2) if touch(*pair))
        components = list(networkx.connected_components(oracle))
        assert 1 < len(components) == len(set(graph_of) - {-1}) < len(oracle)
        for component in components:
            (number,) = {graph_of[end] for edge in component for end in ends[edge]}
            assert graphs.edge_counts[number] == len(component)


def test_n_poi_and_agm_follow_their_equations():
    graph_of, node = np.array([[0, 0, 0, 1, -1, 1]]), np.array([0, 0, 1, 1, 2, 3])
    n_poi, agm = measure(graph_of, 2, node, np.array([0, 6 + 8j, 50, 90, 70, 30j]), 2.0)
    scatter = np.sqrt(25 + 25) / 2 / 2
    assert n_poi.tolist() == [2, 2]
    assert agm == pytest.approx([(np.exp(-0.5 * scatter**2) + 1) / 2, 1])


def test_a_hidden_node_costs_its_share_and_leaves_the_pose():
    turn = 1.5 * np.exp(-0.1j)
    (found,) = match(NODES[:4] * turn + 200 + 100j, np.eye(5)[:4], c1=0.75, c2=0.25)
    assert found.score == pytest.approx(0.75 * 4 / 5 + 0.25)
    assert found.transform[:2].ravel() == pytest.approx(
        [turn.real, -turn.imag, 200, turn.imag, turn.real, 100]
    )


def test_there_can_be_more_copies_than_labels_per_node():
    shifts = [0, 1000 + 700j, 2000 - 900j, 500 + 3000j]
    found = match(np.concatenate([NODES + shift for shift in shifts]), np.tile(np.eye(5), (4, 1)))
    assert sorted(round(one.box.x) for one in found) == [0, 500, 1000, 2000]


def test_wrong_settings_and_jets_are_explained():
    with pytest.raises(InputError, match="c1 and c2 must add up to 1"):
        MascotMatcher(c1=0.7)
    with pytest.raises(InputError, match="t_min must be between 0 and 1"):
        MascotMatcher(t_min=1.2)
    with pytest.raises(InputError, match="jets of 5 values, not 6"):
        match(NODES, np.eye(5, 6))
