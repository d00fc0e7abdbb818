"""Region grouping under the heuristic rules (MEMORI II-A).

The trees grow in step, a node each at a time, so that the recogniser and every rule take whole arrays.
"""

from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.context import Context
from findling.shared.memori.elongation import axes_of_reaches
from findling.shared.memori.features import Sums
from findling.shared.memori.graph import Graph
from findling.shared.memori.parameters import Parameters
from findling.shared.memori.recogniser import Descriptors, ObjectRecogniser
from findling.shared.memori.trees import (
    IN_RANGE,
    POSTPONED,
    PROMISING,
    SMALL,
    STOPPED,
    Trees,
    admit,
    expand,
    totals,
)


class Group(NamedTuple):
    """An object hypothesis."""

    regions: Ints
    view: int
    """O_r."""
    D: float


class Exploration:
    """The trees of one scene, or of some of its segments."""

    def __init__(
        self, graph: Graph, recogniser: ObjectRecogniser, parameters: Parameters, roots: Ints | None = None
    ) -> None:
        self._graph, self._recogniser, self._p = graph, recogniser, parameters
        roots = np.arange(len(graph.areas)) if roots is None else roots
        self.trees = Trees.planted(roots, len(graph.areas), parameters.K)
        # One column more than the trees have: a root's parent, -1, reads these initial values there.
        shape = len(roots), parameters.K + 1
        self._areas, self._sizes = np.zeros(shape), np.zeros(shape, np.int32)
        self._d_b, self._worse = np.full(shape, np.inf, np.float32), np.zeros(shape, np.int32)
        self._branches, self._misses = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
        self._D, self._views = np.full(shape, np.inf, np.float32), np.zeros(shape, np.int32)
        self._streaks, self._uses = np.zeros(len(roots), np.int64), np.zeros(len(graph.areas), np.int64)

    def run(self, context: Context) -> "Exploration":
        rows = np.arange(len(self._streaks))
        for node in range(self._p.K):  # The tree constraint.
            context.checkpoint()
            if node:
                rows = rows[expand(self.trees, rows, node, self._graph, self._recogniser.looks)]
            if not len(rows):
                break
            self._examine(rows, node)
        return self

    def hypotheses(self, K: int | None = None) -> list[Group]:
        """The nearest first, and at most M_o for each region: only one can pass the filter on overlap.

        A `K` gives those that smaller trees would have found.
        """
        trees, nodes = np.nonzero(np.isfinite(self._D[:, :K]))
        order = np.argsort(self._D[trees, nodes], kind="stable")
        order = order[admit(self.trees, trees[order], nodes[order], np.zeros_like(self._uses), self._p.M_o)]
        return [
            Group(self.trees.members(tree, node), int(self._views[tree, node]), float(self._D[tree, node]))
            for tree, node in zip(trees[order].tolist(), nodes[order].tolist(), strict=True)
        ]

    def _examine(self, rows: Ints, node: int) -> None:
        """Recognise the new node of each of these trees, and put it in its queue."""
        p, trees, parents = self._p, self.trees, self.trees.parents[rows, node]
        areas = self._areas[rows, parents] + self._graph.areas[trees.regions[rows, node]]
        self._areas[rows, node], self._sizes[rows, node] = areas, self._sizes[rows, parents] + 1
        e_1, e_2 = axes_of_reaches(totals(trees, rows, node, self._graph.reaches, True))
        self._recognise(rows[(areas > p.A_min) | (e_1 > p.epsilon_1)], node)

        stopped = (areas >= p.A_max) | (e_2 >= p.epsilon_2) | (self._sizes[rows, node] > p.L)
        stopped |= self._keeps_worsening(rows, node, parents)
        found = np.isfinite(self._D[rows, node])
        postponed = self._overlaps_many(rows, node, found)
        trees.queues[rows, node] = np.select(
            [stopped, postponed, trees.d[rows, node] < p.d_o, areas >= p.A_min],
            [STOPPED, POSTPONED, PROMISING, IN_RANGE],
            SMALL,
        )
        self._postpone_streaks(rows, node, found)
        self._postpone_barren_branches(rows, node, parents, found)

    def _recognise(self, rows: Ints, node: int) -> None:
        """d for each group, and D for those that d lets through. D stays infinite but for hypotheses."""
        trees, graph = self.trees, self._graph
        histograms = totals(trees, rows, node, graph.histograms, False)
        views, d = self._recogniser.d(histograms, np.maximum(trees.views[rows, trees.parents[rows, node]], 0))
        trees.views[rows, node], trees.d[rows, node] = views, d
        if (near := d <= self._p.d_g).any():
            moments = totals(trees, rows[near], node, graph.moments.reshape(len(graph.moments), -1), False)
            sums = Sums(histograms[near], moments.reshape(-1, *graph.moments.shape[1:]))
            self._views[rows[near], node], D = self._recogniser.D(Descriptors.of(sums), views[near])
            self._D[rows[near], node] = np.where(self._p.D_g >= D, D, np.inf)

    def _keeps_worsening(self, rows: Ints, node: int, parents: Ints) -> Bools:
        """The constraint on distance: f and k."""
        d: Floats = self.trees.d[rows, node]
        d_b = self._d_b[rows, parents]
        worse = np.where(np.isfinite(d_b) & (d >= self._p.f * d_b), self._worse[rows, parents] + 1, 0)
        self._d_b[rows, node], self._worse[rows, node] = np.minimum(d, d_b), worse
        return worse > self._p.k

    def _overlaps_many(self, rows: Ints, node: int, found: Bools) -> Bools:
        """The non-overlap constraint: M_o."""
        crowded = found.copy()
        crowded[found] = ~admit(self.trees, rows[found], np.full(found.sum(), node), self._uses, self._p.M_o)
        return crowded

    def _postpone_streaks(self, rows: Ints, node: int, found: Bools) -> None:
        """Subtree constraint (i): s and N_s."""
        self._streaks[rows] = (self._streaks[rows] + 1) * found
        if node >= self._p.N_s:
            streak = rows[self._streaks[rows] >= self._p.s], slice(max(node + 1 - self._p.s, 0), node + 1)
            self.trees.queues[streak] = np.maximum(self.trees.queues[streak], POSTPONED)

    def _postpone_barren_branches(self, rows: Ints, node: int, parents: Ints, found: Bools) -> None:
        """Subtree constraint (ii): M. A branch is all that descends from one child of the root."""
        branches = self._branches[rows, node] = np.where(parents > 0, self._branches[rows, parents], node)
        self._misses[rows, branches] += ~found
        barren = (self._misses[rows, branches] >= self._p.M) & (branches > 0)
        queues = self.trees.queues[rows[barren], : node + 1]
        within = self._branches[rows[barren], : node + 1] == branches[barren, None]
        self.trees.queues[rows[barren], : node + 1] = np.maximum(queues, POSTPONED * within)
