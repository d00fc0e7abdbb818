"""Seeds for growth: groups that form by themselves when the most alike neighbours merge, again and again."""

from typing import NamedTuple

import numpy as np

from findling.grouping.graph import Graph
from findling.grouping.statistics import AREA, PERIMETER, WALL
from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel


class Hierarchy(NamedTuple):
    """A binary tree whose first nodes are the regions themselves."""

    children: Ints
    histograms: Floats
    moments: Floats


def merge_alike(graph: Graph) -> Hierarchy:
    count = len(graph.moments)
    doubled = (np.concatenate([sums, sums]) for sums in (graph.histograms, graph.moments))
    tree = Hierarchy(np.full((2 * count, 2), -1), *doubled)
    sources = np.repeat(np.arange(count), np.diff(graph.starts))
    once = sources < graph.neighbours
    pairs = np.column_stack([sources, graph.neighbours])[once]
    borders = np.column_stack([graph.lengths, graph.strengths])[once]
    while len(pairs):
        count, edges = _merge_round(tree, count, pairs, borders)
        pairs, borders = pairs[:edges], borders[:edges]
    return Hierarchy._make(column[:count] for column in tree)


@kernel
def _merge_round(tree: Hierarchy, count: int, pairs: Ints, borders: Floats) -> tuple[int, int]:
    """Merge all pairs that are each other's best choice. Returns the new numbers of nodes and edges."""
    choice, least, successor = np.full(count, -1), np.full(count, 1e30), np.arange(count)
    for edge in range(len(pairs)):
        cost = _cost(tree, pairs[edge, 0], pairs[edge, 1], borders[edge, 0], borders[edge, 1])
        for node in pairs[edge]:
            if cost < least[node] or choice[node] < 0:
                choice[node], least[node] = edge, cost
    for edge in range(len(pairs)):
        a, b = pairs[edge, 0], pairs[edge, 1]
        if choice[a] == edge == choice[b]:
            _join(tree, a, b, count, borders[edge, 0], borders[edge, 1])
            successor[a] = successor[b] = count
            count += 1
    return count, _contract(pairs, borders, successor, count)


@kernel
def _join(tree: Hierarchy, a: int, b: int, node: int, length: float, wall: float) -> None:
    tree.children[node, 0], tree.children[node, 1] = a, b
    for i in range(tree.histograms.shape[1]):
        tree.histograms[node, i] = tree.histograms[a, i] + tree.histograms[b, i]
    for i in range(tree.moments.shape[1]):
        tree.moments[node, i] = tree.moments[a, i] + tree.moments[b, i]
    tree.moments[node, PERIMETER] -= 2 * length
    tree.moments[node, WALL] -= 2 * wall


@kernel
def _contract(pairs: Ints, borders: Floats, successor: Ints, count: int) -> int:
    """Point the edges at the merged nodes, in place, and sum those that then coincide."""
    latest, earlier, kept = np.full(count, -1), np.full(len(pairs), -1), 0  # A chain of edges for each node.
    for edge in range(len(pairs)):
        a, b = successor[pairs[edge, 0]], successor[pairs[edge, 1]]
        a, b, length, wall = min(a, b), max(a, b), borders[edge, 0], borders[edge, 1]
        twin = latest[a]
        while twin >= 0 and pairs[twin, 1] != b:
            twin = earlier[twin]
        if twin >= 0:
            borders[twin, 0] += length
            borders[twin, 1] += wall
        elif a != b:
            pairs[kept, 0], pairs[kept, 1], borders[kept, 0], borders[kept, 1] = a, b, length, wall
            earlier[kept], latest[a] = latest[a], kept
            kept += 1
    return kept


@kernel
def _cost(tree: Hierarchy, a: int, b: int, length: float, wall: float) -> float:
    """Low for small neighbours of one colour, with a weak wall between them that is much of their outline."""
    first, second, alike = tree.histograms[a], tree.histograms[b], np.float32(0)
    for i in range(len(first)):
        alike += np.sqrt(first[i] * second[i])
    area_a, area_b = tree.moments[a, AREA], tree.moments[b, AREA]
    unlike = 1 - alike / np.sqrt(area_a * area_b + 1e-9)
    embrace = length / max(min(tree.moments[a, PERIMETER], tree.moments[b, PERIMETER]), 1.0)
    return float(0.6 * unlike + wall / length - 0.7 * embrace + 0.07 * np.log(min(area_a, area_b) + 1))
