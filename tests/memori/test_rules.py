"""The trees and each constraint, on a chequerboard of 16-pixel regions of which nine are the object."""

from dataclasses import replace

import networkx
import numpy as np
import pytest

from findling.shared.adjacency import region_graph
from findling.shared.context import Context
from findling.shared.memori.features import Sums
from findling.shared.memori.filters import Filters
from findling.shared.memori.graph import Graph
from findling.shared.memori.parameters import Parameters
from findling.shared.memori.recogniser import Descriptors, ObjectRecogniser
from findling.shared.memori.rules import Exploration
from findling.shared.memori.trees import IN_RANGE, POSTPONED, PROMISING, SMALL, STOPPED
from findling.shared.products import Mask

LABELS = np.kron(np.arange(36).reshape(6, 6), np.ones((16, 16), int))
OBJECT = [7, 8, 9, 13, 14, 15, 19, 20, 21]
COLOURS = np.full((36, 3), (0, 0, 255), np.uint8)
COLOURS[OBJECT] = [(red, green, 0) for red in (80, 160, 250) for green in (0, 120, 250)]
PIXELS = COLOURS[LABELS]
REGIONS = region_graph((96, 96), PIXELS, LABELS)
LOOSE = replace(
    Parameters.of({"areas": np.ones(1), "axes": np.ones((1, 2))}, {"alpha_1": 0.5, "alpha_2": 2, "tau": 20}),
    **dict.fromkeys(("A_min", "epsilon_1", "d_o"), 0),
    **dict.fromkeys(("A_max", "epsilon_2", "L", "f", "k", "s", "M", "M_o"), 10**6),
    d_g=0.01,
    D_g=0.01,
    N_s=1,
    K=30,
)
EVERYTHING = {"d_g": 9, "D_g": 99}  # Makes every group a hypothesis.


def explore(roots=(14,), **changes):
    view = Descriptors.of(Sums.of_mask(PIXELS, np.isin(LABELS, OBJECT)))
    recogniser, rules = ObjectRecogniser(view._asdict()), replace(LOOSE, **changes)
    return Exploration(Graph.of(REGIONS), recogniser, rules, np.array(roots)).run(Context())


def groups(search):
    trees = search.trees
    made = [(tree, 0) for tree in range(len(trees.parents))] + np.argwhere(trees.parents >= 0).tolist()
    return [sorted(trees.members(tree, node).tolist()) for tree, node in made]


def test_a_tree_goes_straight_to_the_object():
    (found,) = explore(K=9).hypotheses()
    assert (sorted(found.regions), found.view, found.D) == (OBJECT, 0, pytest.approx(0, abs=1e-3))


def test_groups_are_connected_and_made_once():
    made, graph = groups(explore(range(36), K=12)), REGIONS.to_networkx()
    assert len(set(map(tuple, made))) == len(made) > 36 * 10
    assert all(networkx.is_connected(graph.subgraph(group)) for group in made)


def test_a_smaller_K_gives_the_first_nodes():
    assert groups(explore(K=10)) == groups(explore(K=30))[:10]


@pytest.mark.parametrize(
    ("change", "most"), [({}, 30), ({"L": 3}, 4), ({"A_max": 5 * 256}, 5), ({"epsilon_2": 30}, 2)]
)
def test_size_stops_expansion(change, most):
    assert max(map(len, groups(explore(**change)))) == most


def test_a_small_group_is_described_only_if_it_is_wide():
    assert np.isinf(explore(A_min=3 * 256, epsilon_1=99).trees.d[0, :5]).tolist() == [True] * 3 + [False] * 2
    assert np.isfinite(explore(A_min=3 * 256, epsilon_1=15).trees.d[0, :5]).all()


@pytest.mark.parametrize("k", [1, 4])
def test_expansion_stops_k_ancestors_after_the_distance_worsens(k):
    assert max(map(len, groups(explore(f=2, k=k)))) == len(OBJECT) + k + 1


def test_queues_go_by_distance_and_area():
    queues = explore(K=9, A_min=3 * 256, d_o=0.01).trees.queues[0].tolist()
    assert queues == [SMALL] * 2 + [IN_RANGE] * 6 + [PROMISING]


def test_a_barren_branch_is_postponed():
    assert explore(K=7, M=3).trees.parents[0].tolist() == [-1, 0, 1, 2, 0, 4, 5]


def test_a_streak_of_hypotheses_is_postponed_after_N_s_expansions():
    assert explore(K=4, s=3, N_s=1, **EVERYTHING).trees.queues[0].tolist() == [POSTPONED] * 4
    assert explore(K=4, s=3, N_s=3, **EVERYTHING).trees.queues[0].tolist() == [IN_RANGE] + [POSTPONED] * 3
    assert explore(K=4, s=3, N_s=4, **EVERYTHING).trees.queues[0].tolist() == [IN_RANGE] * 4


def test_overlapping_hypotheses_are_postponed_and_thinned():
    search = explore(K=4, M_o=2, **EVERYTHING)
    assert search.trees.queues[0].tolist() == [IN_RANGE] * 2 + [POSTPONED] * 2
    assert len(search.hypotheses()) == 2


def test_a_tree_ends_when_all_its_groups_are_made():
    search = explore([0], L=1)
    assert groups(search) in ([[0], [0, 1], [0, 6]], [[0], [0, 6], [0, 1]])
    assert (search.trees.queues == STOPPED).all()


def test_a_mask_is_in_pixels_of_the_scene():
    regions = replace(REGIONS, scene_size=(192, 192))
    mask = Graph.of(regions).mask(regions, np.array(OBJECT))
    assert (mask.left, mask.top, mask.patch.shape, mask.patch.all()) == (32, 32, (96, 96), True)


def block(left, width, height):
    return Mask(left, 0, np.ones((height, width), bool), (400, 400))


@pytest.mark.parametrize(
    ("width", "height", "kept"),
    [(20, 40, True), (80, 40, True), (10, 20, True), (8, 16, False), (50, 100, False), (12, 66, False)],
)
def test_filters_on_area_and_elongation(width, height, kept):
    assert Filters(LOOSE).keep(block(0, width, height), 800, np.array([20, 40])) == kept


def test_of_overlapping_solutions_the_first_is_kept():
    filters = Filters(LOOSE)
    kept = [filters.keep(block(left, 20, 40), 800, np.array([20, 40])) for left in (50, 69, 70, 31, 30)]
    assert kept == [True, False, True, False, True]
