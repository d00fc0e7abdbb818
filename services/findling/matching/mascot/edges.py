"""Matching edges (MASCOT 3.2), and the graphs that they form when connected (3.3)."""

import math
from typing import NamedTuple

import numpy as np

from findling.matching.mascot.labels import Labels
from findling.shared.arrays import Array, Ints
from findling.shared.jit import kernel


class Edges(NamedTuple):
    first: Ints
    """The label at one end."""
    second: Ints
    ratio: Array
    """The edge divided by the object's edge: its length is the scale t_p, and its angle the deviation."""


class Graphs(NamedTuple):
    """The connected graphs in each scale interval, numbered from 0."""

    of_label: Ints
    """(m, labels) the graph that each label is a node of, or -1."""
    edge_counts: Ints
    """N_Edge of each graph."""


def matching_edges(labels: Labels, nodes: Array, theta: float, t_min: float, t_max: float) -> Edges:
    """The pairs of labels that lie as their `nodes` do, within `theta` degrees and these scales."""
    slope = math.tan(math.radians(theta))
    first, second = _pairs(labels.place, nodes[labels.node], slope, float(t_min), float(t_max))
    in_scene = labels.place[second] - labels.place[first]
    return Edges(first, second, in_scene / (nodes[labels.node[second]] - nodes[labels.node[first]]))


def scale_steps(edges: Edges, t_min: float, t_max: float, m: int) -> Ints:
    """Which of m + 1 equal steps of log scale each edge is on. Interval T_v is steps v and v + 1."""
    steps = np.log(np.abs(edges.ratio) / t_min) * ((m + 1) / math.log(t_max / t_min))
    return np.minimum(steps.astype(np.intp), m)


def connected_graphs(labels: Labels, edges: Edges, steps: Ints, m: int, delta: float) -> Graphs:
    """Edges of one interval are connected where they end within `delta` pixels, bound to the same node."""
    return Graphs(*_connect(labels.node, labels.place, edges.first, edges.second, steps, m, float(delta)))


@kernel
def _pairs(places: Array, nodes: Array, slope: float, t_min: float, t_max: float) -> tuple[Ints, Ints]:
    first, second, count = np.empty(len(places), np.intp), np.empty(len(places), np.intp), 0
    for a in range(len(places)):
        if count + len(places) > len(first):
            first, second = np.concatenate((first, first)), np.concatenate((second, second))
        for b in range(a + 1, len(places)):
            seen, known = places[b] - places[a], nodes[b] - nodes[a]
            turn = seen * known.conjugate()  # Zero, and so no edge, if they share a place or a node.
            d_p2, d2 = seen.real**2 + seen.imag**2, known.real**2 + known.imag**2
            first[count], second[count] = a, b
            count += (abs(turn.imag) < slope * turn.real) & (t_min**2 * d2 <= d_p2) & (d_p2 <= t_max**2 * d2)
    return first[:count], second[:count]


@kernel
def _connect(
    node: Ints, place: Array, first: Ints, second: Ints, steps: Ints, m: int, delta: float
) -> tuple[Ints, Ints]:
    """Union-find over a copy of each label for each interval."""
    count = len(node)
    parent, ends = np.arange(m * count), np.zeros(m * count, np.intp)
    for edge in range(len(steps)):
        for v in range(max(steps[edge] - 1, 0), min(steps[edge] + 1, m)):
            a, b = v * count + first[edge], v * count + second[edge]
            parent[_root(parent, a)] = _root(parent, b)
            ends[a] += 1
            ends[b] += 1
    for i in range(count):
        for j in range(i + 1, count):
            if node[j] != node[i]:
                break
            if abs(place[j] - place[i]) <= delta:
                for start in range(0, m * count, count):
                    if ends[start + i] and ends[start + j]:
                        parent[_root(parent, start + i)] = _root(parent, start + j)
    graph, totals, found = np.full(m * count, -1, np.intp), np.zeros(m * count, np.intp), 0
    for a in range(m * count):
        if ends[a]:
            root = _root(parent, a)
            if graph[root] < 0:
                graph[root] = found
                found += 1
            graph[a] = graph[root]
            totals[graph[a]] += ends[a]
    return graph.reshape(m, count), totals[:found] // 2


@kernel
def _root(parent: Ints, label: int) -> int:
    while parent[label] != label:
        parent[label] = parent[parent[label]]
        label = parent[label]
    return label
