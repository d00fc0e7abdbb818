"""Growing a group towards a view, a region at a time (MEMORI II-A)."""

import math
from typing import NamedTuple

import numpy as np

from findling.grouping.graph import Graph
from findling.grouping.hierarchy import Hierarchy
from findling.grouping.statistics import AREA, BINS, PERIMETER, SUM_X, SUM_XX, SUM_XY, SUM_Y, SUM_YY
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
    xx, xy, yy = (
        moments[SUM_XX] / area - x * x,
        moments[SUM_XY] / area - x * y,
        moments[SUM_YY] / area - y * y,
    )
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
        merits[i] = likeness[i] + _form(tree.moments[node], tree.walls[node], targets.shapes[towards[i]])
    return merits


@kernel
def grow(
    graph: Graph, tree: Hierarchy, targets: Targets, seeds: Ints, towards: Ints
) -> tuple[Bools, Floats, Floats]:
    """For each seed, the best group on its way: the regions in it, its merit and its moments."""
    members = np.zeros((len(seeds), len(graph.moments)), np.bool_)
    merits, moments = np.empty(len(seeds)), np.empty((len(seeds), 7))
    for i, seed in enumerate(seeds):
        _mark_leaves(tree.children, seed, members[i])
        merits[i] = _climb(
            graph, tree, seed, targets.roots[towards[i]], targets.shapes[towards[i]], members[i], moments[i]
        )
    return members, merits, moments


@kernel
def _climb(
    graph: Graph, tree: Hierarchy, seed: int, roots: Floats, shape: Floats, inside: Bools, out: Floats
) -> float:
    """Take in or give up whichever region helps most. No region moves twice, so the walk never turns back."""
    histogram, moments, wall = tree.histograms[seed].copy(), tree.moments[seed].copy(), tree.walls[seed]
    # For each region, the length and strength of its borders with the group.
    contact, touched = np.zeros((len(inside), 2)), [0 for _ in range(0)]
    moves, steps = np.empty(MOST_STEPS, np.int64), 0
    moved, trial = np.zeros_like(inside), np.empty(7)
    for region in range(len(inside)):
        if inside[region]:
            _touch(graph, region, 1.0, contact, touched)
    best = _likeness(histogram, histogram, 0.0, roots, moments[AREA]) + _form(moments, wall, shape)
    out[:], kept = moments, 0
    while steps < min(kept + PATIENCE, MOST_STEPS):
        choice, top = -1, -1e9
        for region in touched:
            sign = -1.0 if inside[region] else 1.0
            on_rim = 0.5 < contact[region, 0] and (
                sign > 0 or contact[region, 0] < graph.moments[region, PERIMETER] - 0.5
            )
            if (
                moved[region]
                or not on_rim
                or graph.moments[region, AREA] > (2.0 if sign > 0 else 0.5) * moments[AREA]
            ):
                continue
            trial_wall = _after(graph, region, sign, contact, moments, wall, trial)
            merit = _likeness(histogram, graph.histograms[region], sign, roots, trial[AREA])
            if (
                merit + WALL_WEIGHT * trial_wall / trial[PERIMETER] > top
            ):  # The rest of `_form` only takes away.
                merit += _form(trial, trial_wall, shape)
                if merit > top:
                    choice, top = region, merit
        if choice < 0:
            break
        sign = -1.0 if inside[choice] else 1.0
        wall = _after(graph, choice, sign, contact, moments, wall, moments)
        histogram += np.float32(sign) * graph.histograms[choice]
        inside[choice], moved[choice] = not inside[choice], True
        _touch(graph, choice, sign, contact, touched)
        moves[steps] = choice
        steps += 1
        if top > best:
            best, out[:], kept = top, moments, steps
    for region in moves[kept:steps]:
        inside[region] = not inside[region]
    return best


@kernel
def _after(
    graph: Graph, region: int, sign: float, contact: Floats, moments: Floats, wall: float, out: Floats
) -> float:
    """The group's moments, in `out`, and its wall once `region` has come or gone."""
    for column in range(7):
        out[column] = moments[column] + sign * graph.moments[region, column]
    out[PERIMETER] = max(out[PERIMETER] - 2 * sign * contact[region, 0], 1.0)
    return float(wall + sign * (graph.walls[region] - 2 * contact[region, 1]))


@kernel
def _likeness(histogram: Floats, change: Floats, sign: float, roots: Floats, area: float) -> float:
    """The Bhattacharyya coefficient of a target with `histogram + sign * change`."""
    total, step = np.float32(0), np.float32(sign)
    for i in range(BINS):
        total += np.sqrt(max(histogram[i] + step * change[i], np.float32(0))) * roots[i]
    return float(total / math.sqrt(max(area, 1.0)))


@kernel
def _form(moments: Floats, wall: float, shape: Floats) -> float:
    """A group's merit apart from its colours: a strong outline, of a shape that the object can have."""
    elongation, raggedness = shape_of(moments)
    return float(
        WALL_WEIGHT * wall / max(moments[PERIMETER], 1.0)
        - ELONGATION_WEIGHT * max(shape[0] - elongation, elongation - shape[1], 0.0)
        - RAGGED_WEIGHT * max(raggedness - shape[2], 0.0)
        - SMALL / max(moments[AREA], 1.0)
    )


@kernel
def _touch(graph: Graph, region: int, sign: float, contact: Floats, touched: list[int]) -> None:
    for border in range(graph.starts[region], graph.starts[region + 1]):
        other = graph.neighbours[border]
        if contact[other, 0] == 0:
            contact[other, 0] = 1e-6  # Never quite zero again, so that it is listed once.
            touched.append(other)
        contact[other, 0] += sign * graph.lengths[border]
        contact[other, 1] += sign * graph.strengths[border]


@kernel
def _mark_leaves(children: Ints, node: int, marks: Bools) -> None:
    stack = [node]
    while stack:
        node = stack.pop()
        if children[node, 0] < 0:
            marks[node] = True
        else:
            stack.append(children[node, 0])
            stack.append(children[node, 1])
