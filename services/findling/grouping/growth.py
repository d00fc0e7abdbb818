"""Growing a group towards a view, a region at a time (MEMORI II-A)."""

import math
from typing import NamedTuple

import numpy as np

from findling.grouping.graph import Graph
from findling.grouping.hierarchy import Hierarchy
from findling.grouping.statistics import (
    AREA,
    BINS,
    MOMENTS,
    PERIMETER,
    SUM_X,
    SUM_XX,
    SUM_XY,
    SUM_Y,
    SUM_YY,
    WALL,
)
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel

PATIENCE = 3  # MEMORI's k: growth stops after this many steps that do not help.
MOST_STEPS = 30  # MEMORI's L, counted from the seed.
WALL_WEIGHT = 0.45
RAGGED_WEIGHT = 0.12
ELONGATION_WEIGHT = 0.1
SMALL = 10.0  # A group of this many pixels loses 1 of its merit, and one of ten times as many loses 0.1.


class Targets(NamedTuple):
    """What groups grow towards: a row for each distinct look of an object."""

    roots: Floats
    """Square roots of histograms that sum to 1."""
    shapes: Floats
    """The least and the greatest elongation of the object's views, and their greatest raggedness."""


@kernel
def shape_of(moments: Floats) -> tuple[float, float]:
    """The logarithms of a group's elongation, and of its perimeter against that of a like rectangle."""
    area = max(moments[AREA], 1.0)
    x, y = moments[SUM_X] / area, moments[SUM_Y] / area
    xx, xy = moments[SUM_XX] / area - x * x, moments[SUM_XY] / area - x * y
    yy = moments[SUM_YY] / area - y * y
    mean, spread = (xx + yy) / 2 + 0.1, math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    ratio = math.sqrt((mean + spread) / max(mean - spread, 0.05))
    rectangle = 2 * math.sqrt(area / ratio) * (1 + ratio)
    return math.log(ratio), math.log(max(moments[PERIMETER], 1.0) / rectangle)


@kernel
def nearest_objects(likeness: Floats, owners: Ints, count: int, floor: float) -> Ints:
    """For each row of (groups, targets), the best target of each of its `count` likeliest objects, or -1."""
    towards = np.full((len(likeness), count), -1)
    best, target = np.empty(owners[-1] + 1, np.float32), np.empty(owners[-1] + 1, np.int64)
    for row in range(len(likeness)):
        best[:], target[:] = floor, -1
        for column in range(len(owners)):
            if likeness[row, column] > floor and likeness[row, column] > best[owners[column]]:
                best[owners[column]], target[owners[column]] = likeness[row, column], column
        for slot in range(count):
            owner = best.argmax()
            towards[row, slot] = target[owner]
            best[owner], target[owner] = floor, -1
    return towards


@kernel
def seed_merits(tree: Hierarchy, targets: Targets, nodes: Ints, towards: Ints, likeness: Floats) -> Floats:
    merits = np.empty(len(nodes))
    for i, node in enumerate(nodes):
        merits[i] = likeness[i] + _form(tree.moments[node], targets.shapes[towards[i]])
    return merits


class _Group(NamedTuple):
    """A group as it grows."""

    inside: Bools
    histogram: Floats
    moments: Floats
    contact: Floats
    """(regions, 2) the length and the strength of each region's borders with the group."""
    touched: list[int]
    """The regions that have had any such border."""


@kernel
def grow(
    graph: Graph, tree: Hierarchy, targets: Targets, seeds: Ints, towards: Ints
) -> tuple[Bools, Floats, Floats]:
    """For each seed, the best group on its way: the regions in it, its merit and its moments."""
    members = np.zeros((len(seeds), len(graph.moments)), np.bool_)
    merits, moments = np.empty(len(seeds)), np.empty((len(seeds), MOMENTS))
    for i, seed in enumerate(seeds):
        group, target = _sprout(graph, tree, seed, members[i]), towards[i]
        merits[i] = _climb(graph, group, targets.roots[target], targets.shapes[target], moments[i])
    return members, merits, moments


@kernel
def _sprout(graph: Graph, tree: Hierarchy, seed: int, inside: Bools) -> _Group:
    """The group of the regions under a node of the hierarchy."""
    contact, touched = np.zeros((len(inside), 2)), [0 for _ in range(0)]  # An empty list that numba can type.
    group = _Group(inside, tree.histograms[seed].copy(), tree.moments[seed].copy(), contact, touched)
    nodes = [seed]
    while nodes:
        node = nodes.pop()
        if tree.children[node, 0] < 0:
            inside[node] = True
            _touch(graph, group, node, 1.0)
        else:
            nodes.append(tree.children[node, 0])
            nodes.append(tree.children[node, 1])
    return group


@kernel
def _climb(graph: Graph, group: _Group, roots: Floats, shape: Floats, out: Floats) -> float:
    """Move region after region, then leave the best group that was passed, with its moments in `out`."""
    best = _likeness(group.histogram, group.histogram, 0.0, roots, group.moments[AREA])
    best += _form(group.moments, shape)
    out[:], kept = group.moments, 0
    moved, moves = np.zeros_like(group.inside), [0 for _ in range(0)]
    while len(moves) < min(kept + PATIENCE, MOST_STEPS):
        region, merit = _best_move(graph, group, roots, shape, moved)
        if region < 0:
            break
        _move(graph, group, region)
        moved[region] = True  # No region moves twice, so the walk never turns back.
        moves.append(region)
        if merit > best:
            best, out[:], kept = merit, group.moments, len(moves)
    for region in moves[kept:]:
        group.inside[region] = not group.inside[region]
    return best


@kernel
def _best_move(graph: Graph, group: _Group, roots: Floats, shape: Floats, moved: Bools) -> tuple[int, float]:
    """The region on the group's rim whose coming or going helps most, or -1, and the merit after it."""
    choice, top, trial = -1, -1e9, np.empty(MOMENTS)
    for region in group.touched:
        inside, contact = group.inside[region], group.contact[region, 0]
        buried = inside and contact > graph.moments[region, PERIMETER] - 0.5
        too_large = graph.moments[region, AREA] > (0.5 if inside else 2.0) * group.moments[AREA]
        if moved[region] or contact < 0.5 or buried or too_large:
            continue
        sign = -1.0 if inside else 1.0
        _moments_after(graph.moments[region], group.contact[region], sign, group.moments, trial)
        merit = _likeness(group.histogram, graph.histograms[region], sign, roots, trial[AREA])
        # The rest of `_form` only takes away, and is dear.
        if merit + WALL_WEIGHT * trial[WALL] / trial[PERIMETER] > top:
            merit += _form(trial, shape)
            if merit > top:
                choice, top = region, merit
    return choice, top


@kernel
def _move(graph: Graph, group: _Group, region: int) -> None:
    sign = -1.0 if group.inside[region] else 1.0
    _moments_after(graph.moments[region], group.contact[region], sign, group.moments, group.moments)
    for i in range(BINS):
        group.histogram[i] += sign * graph.histograms[region, i]
    group.inside[region] = sign > 0
    _touch(graph, group, region, sign)


@kernel
def _moments_after(region: Floats, contact: Floats, sign: float, moments: Floats, out: Floats) -> None:
    """A group's moments once a region has come or gone. The border between them stops or starts counting."""
    for column in range(MOMENTS):
        out[column] = moments[column] + sign * region[column]
    out[PERIMETER] = max(out[PERIMETER] - 2 * sign * contact[0], 1.0)
    out[WALL] -= 2 * sign * contact[1]


@kernel
def _likeness(histogram: Floats, change: Floats, sign: float, roots: Floats, area: float) -> float:
    """The Bhattacharyya coefficient of a target with `histogram + sign * change`."""
    total, step = np.float32(0), np.float32(sign)
    for i in range(BINS):
        total += np.sqrt(max(histogram[i] + step * change[i], np.float32(0))) * roots[i]
    return float(total / math.sqrt(max(area, 1.0)))


@kernel
def _form(moments: Floats, shape: Floats) -> float:
    """A group's merit apart from its colours: a strong outline, of a shape that the object can have."""
    elongation, raggedness = shape_of(moments)
    return float(
        WALL_WEIGHT * moments[WALL] / max(moments[PERIMETER], 1.0)
        - ELONGATION_WEIGHT * max(shape[0] - elongation, elongation - shape[1], 0.0)
        - RAGGED_WEIGHT * max(raggedness - shape[2], 0.0)
        - SMALL / max(moments[AREA], 1.0)
    )


@kernel
def _touch(graph: Graph, group: _Group, region: int, sign: float) -> None:
    for border in range(graph.starts[region], graph.starts[region + 1]):
        other = graph.neighbours[border]
        if group.contact[other, 0] == 0:
            group.contact[other, 0] = 1e-6  # Never quite zero again, so that it is listed once.
            group.touched.append(other)
        group.contact[other, 0] += sign * graph.lengths[border]
        group.contact[other, 1] += sign * graph.strengths[border]
