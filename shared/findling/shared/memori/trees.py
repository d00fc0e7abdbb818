"""The trees T(S), whose nodes are connected groups of regions that hold the segment S (MEMORI II).

A node is its parent's group and one more region. No group occurs twice, in one tree or in two.
"""

from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.shared.memori.features import BINS
from findling.shared.memori.graph import Graph
from findling.shared.memori.recogniser import MASS

# The priority queues, in the order in which they are served.
PROMISING, IN_RANGE, SMALL, POSTPONED, STOPPED = range(5)
BOND_WEIGHT = 0.5  # What a neighbour that the group encloses gains, beside how well its colours fit.


class Trees(NamedTuple):
    """Each array but the last two is (trees, K): a tree's nodes, in the order in which they were made."""

    parents: Ints
    """-1 for a root."""
    regions: Ints
    """The region that the node adds."""
    queues: Ints
    children: Ints
    """How often the node has been expanded."""
    d: Floats
    """Infinite for a group that was not described."""
    views: Ints
    """The nearest view by d, or -1."""
    tokens: Ints
    """A random number for each region. Their exclusive or names a group."""
    made: Ints
    """A hash table of the names of all groups so far."""

    @classmethod
    def planted(cls, roots: Ints, regions: int, K: int) -> "Trees":
        shape = len(roots), K
        trees = cls(
            parents=np.full(shape, -1, np.int32),
            regions=np.zeros(shape, np.int32),
            queues=np.full(shape, STOPPED, np.int8),
            children=np.zeros(shape, np.int32),
            d=np.full(shape, np.inf, np.float32),
            views=np.full(shape, -1, np.int32),
            tokens=np.random.default_rng(0).integers(1, 2**62, regions),
            made=np.zeros(2 << (len(roots) * K).bit_length(), np.int64),
        )
        trees.regions[:, 0] = roots
        return trees

    def members(self, tree: int, node: int) -> Ints:
        """The regions of a group, from the last that was added back to the root."""
        regions = []
        while node >= 0:
            regions.append(self.regions[tree, node])
            node = self.parents[tree, node]
        return np.array(regions)


@kernel
def expand(trees: Trees, rows: Ints, node: int, graph: Graph, looks: Ints) -> Bools:
    """Give each of these trees its `node`th node. False for a tree that has nothing left to expand."""
    grown, bonds = np.zeros(len(rows), np.bool_), np.zeros(len(graph.areas))
    frontier = np.empty(len(graph.areas), np.int64)
    for i, tree in enumerate(rows):
        while not grown[i]:
            parent = _first_in_line(trees, tree, node)
            if parent < 0:
                break
            region = _best_neighbour(trees, tree, parent, graph, looks, bonds, frontier)
            if region < 0:
                trees.queues[tree, parent] = STOPPED
            else:
                trees.parents[tree, node], trees.regions[tree, node], grown[i] = parent, region, True
                trees.children[tree, parent] += 1
    return grown


@kernel
def _first_in_line(trees: Trees, tree: int, count: int) -> int:
    """Within a queue, the least expanded node and then the nearest: a tree goes deep before it goes wide."""
    first, least = -1, np.inf
    for node in range(count):
        if trees.queues[tree, node] != STOPPED:
            place = (trees.queues[tree, node] * count + trees.children[tree, node]) * 2.0
            place += min(trees.d[tree, node], 1)
            if place < least:
                first, least = node, place
    return first


@kernel
def _best_neighbour(
    trees: Trees, tree: int, node: int, graph: Graph, looks: Ints, bonds: Floats, frontier: Ints
) -> int:
    """The region that makes the likeliest new group with this one, which is noted as made, or -1.

    `bonds` and `frontier` are scratch space, and `bonds` is left as zeros.
    """
    histogram, view = np.zeros(BINS, np.float32), trees.views[tree, node]
    name, mass, count = 0, np.float32(1e-9), 0
    while node >= 0:
        member, node = trees.regions[tree, node], trees.parents[tree, node]
        name, mass = name ^ trees.tokens[member], mass + graph.masses[member]
        for cell in range(BINS):
            histogram[cell] += graph.histograms[member, cell]
        for border in range(graph.starts[member] - 1, graph.starts[member + 1]):
            # The member itself comes first, with a bond that no borders can make up for.
            own = border < graph.starts[member]
            region = member if own else graph.neighbours[border]
            if bonds[region] == 0:
                frontier[count], count = region, count + 1
            bonds[region] += -np.inf if own else graph.bonds[border]
    before = _misfit(histogram, graph.histograms, 0, np.float32(0), mass, looks, view)
    best, least = -1, np.inf
    for region in frontier[:count]:
        bond, bonds[region] = bonds[region], 0
        if bond > 0 and not trees.made[_slot(trees.made, name ^ trees.tokens[region])]:
            together = mass + graph.masses[region]
            after = _misfit(histogram, graph.histograms, region, np.float32(1), together, looks, view)
            # For each unit of its mass, or the smallest neighbours would always seem the best.
            cost = (after - before) * together / (graph.masses[region] + 1e-9) - BOND_WEIGHT * bond
            if cost < least:
                best, least = region, cost
    if best >= 0:
        trees.made[_slot(trees.made, name ^ trees.tokens[best])] = name ^ trees.tokens[best]
    return best


@kernel
def _misfit(
    histogram: Floats, others: Floats, other: int, share: np.float32, mass: np.float32, looks: Ints, view: int
) -> float:
    """d from a histogram and some share of another, which together have this mass, to one view."""
    if view < 0:
        return 0.0
    shared, gain = np.float32(0), np.float32(MASS) / mass
    for cell in range(BINS):
        shared += min((histogram[cell] + share * others[other, cell]) * gain, np.float32(looks[view, cell]))
    return float(1 - shared / MASS)


@kernel
def _slot(table: Ints, name: int) -> int:
    """Where a name is in the table, or else would go."""
    slot = name & (len(table) - 1)
    while table[slot] and table[slot] != name:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def totals(trees: Trees, rows: Ints, node: int, table: Floats, greatest: bool) -> Floats:
    """For the `node`th group of each of these trees, the sum of its regions' rows, or their maximum."""
    out = np.empty((len(rows), table.shape[1]), table.dtype)
    for i, tree in enumerate(rows):
        for column in range(table.shape[1]):
            out[i, column] = table[trees.regions[tree, node], column]
        above = trees.parents[tree, node]
        while above >= 0:
            member, above = trees.regions[tree, above], trees.parents[tree, above]
            for column in range(table.shape[1]):
                value = table[member, column]
                out[i, column] = max(out[i, column], value) if greatest else out[i, column] + value
    return out


@kernel
def admit(trees: Trees, rows: Ints, nodes: Ints, uses: Ints, most: int) -> Bools:
    """In turn, count each group in its regions' `uses`, unless one of them has the `most` already."""
    admitted = np.ones(len(rows), np.bool_)
    for i, tree in enumerate(rows):
        for counting in (False, True):
            node = nodes[i]
            while node >= 0 and admitted[i]:
                member, node = trees.regions[tree, node], trees.parents[tree, node]
                admitted[i] = counting or uses[member] < most
                uses[member] += counting
    return admitted
