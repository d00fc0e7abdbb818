"""Connected graphs of matching edges (MASCOT 3.2 to 3.4), and the pose of each.

Points are complex numbers, so a label's turn and scale are one factor, its `pose`.
"""

import math
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats, Ints
from findling.shared.jit import kernel

SECTORS = 10  # Labels can agree only when their turns lie in the same sector or the next.
POSE_TOLERANCE = 0.55  # Between two labels' poses, as a share of their size.
EDGE_TOLERANCE = 0.42  # Between an edge and what the labels predict, as a share of its length.
REACH = 0.7  # Between the centres that two labels imply, in radii of the view.
FIT_TOLERANCE = 0.09  # Between a label and its graph's pose, in radii of the view.
# Clutter can chain into one huge graph. Fitting it stops after this many poses with less support than this.
MOST_SCRAPS, SCRAP = 25, 2.5
STIFFNESS = 0.03  # How much a pose resists shear, in squared radii of the view.


class Labels(NamedTuple):
    """Each says: this point of the scene is that point of a view."""

    point: Ints
    """The scene point's row."""
    owner: Ints
    """The view."""
    scene: Array
    """The scene point."""
    model: Array
    """The view's point, from the view's centre and in its radii."""
    pose: Array
    """What takes `model` offsets to `scene` offsets."""
    weight: Floats


def connected_graphs(labels: Labels) -> tuple[Ints, Floats, Floats]:
    """For each instance that the labels show: its view, its support, and a 2x3 pose of `model` points."""
    centres = labels.scene - labels.pose * labels.model
    sectors = np.floor(np.angle(labels.pose) * (SECTORS / (2 * math.pi))).astype(np.int64) % SECTORS
    buckets = labels.owner.astype(np.int64) * SECTORS + sectors
    order = np.argsort(buckets * 2.0**24 + np.clip(centres.real, -(2**22), 2**22), kind="stable")
    labels = Labels._make(column[order] for column in labels)
    graphs, degrees = _connect(labels, centres[order], buckets[order])
    return _poses(labels, graphs, np.lexsort((-degrees, graphs)))


@kernel
def _connect(labels: Labels, centres: Array, buckets: Ints) -> tuple[Ints, Floats]:
    """Each label's graph, and the weight of the labels that it shares an edge with."""
    count = len(buckets)
    parent, degrees = np.arange(count), labels.weight.astype(np.float64)
    x, y = centres.real.copy(), centres.imag.copy()
    start = 0
    while start < count:
        bucket = buckets[start]
        following = bucket - bucket % SECTORS + (bucket + 1) % SECTORS
        end = np.searchsorted(buckets, bucket + 1)
        first, last = np.searchsorted(buckets, following), np.searchsorted(buckets, following + 1)
        for i in range(start, end):
            reach = REACH * abs(labels.pose[i])
            for low, high in ((i + 1, end), (first + np.searchsorted(x[first:last], x[i] - reach), last)):
                for j in range(low, high):
                    if x[j] > x[i] + reach:
                        break
                    if abs(y[j] - y[i]) < reach and _edge_matches(labels, i, j):
                        parent[_root(parent, i)] = _root(parent, j)
                        degrees[i] += labels.weight[j]
                        degrees[j] += labels.weight[i]
        start = end
    for i in range(count):
        parent[i] = _root(parent, i)
    return parent, degrees


@kernel
def _edge_matches(labels: Labels, i: int, j: int) -> bool:
    """Whether the edge between two labels has the angle and the scale that both imply."""
    pose = (labels.pose[i] + labels.pose[j]) / 2
    if labels.point[i] == labels.point[j]:
        return False
    if _square(labels.pose[i] - labels.pose[j]) > POSE_TOLERANCE**2 * _square(pose):
        return False
    edge, expected = labels.scene[j] - labels.scene[i], pose * (labels.model[j] - labels.model[i])
    return _square(edge - expected) < EDGE_TOLERANCE**2 * _square(expected) + 2


@kernel
def _poses(labels: Labels, graphs: Ints, order: Ints) -> tuple[Ints, Floats, Floats]:
    """Fit each graph from its best-connected label. Copies that touch can share one: fit what is left too."""
    views, supports = np.empty(len(order), np.int64), np.empty(len(order))
    poses, inliers = np.empty((len(order), 2, 3)), np.empty_like(order)
    counted = np.full(labels.point.max() + 1 if len(order) else 0, -1)
    found = start = 0
    while start < len(order):
        end = start + 1
        while end < len(order) and graphs[order[end]] == graphs[order[start]]:
            end += 1
        left, scraps = order[start:end], 0
        while len(left) and scraps < MOST_SCRAPS:
            taken = inliers[: _fit(labels, left, inliers, poses[found])]
            views[found], supports[found] = labels.owner[left[0]], _support(labels, taken, counted, found)
            left, scraps, found = _without(left, taken), scraps + (supports[found] < SCRAP), found + 1
        start = end
    return views[:found], supports[:found], poses[:found]


@kernel
def _support(labels: Labels, members: Ints, counted: Ints, mark: int) -> float:
    """The members' weight. A scene point counts once, however many of the view's variants it resembles."""
    support = 0.0
    for i in members:
        support += labels.weight[i] * (counted[labels.point[i]] != mark)
        counted[labels.point[i]] = mark
    return support


@kernel
def _fit(labels: Labels, members: Ints, inliers: Ints, out: Floats) -> int:
    """The affine pose of the members that agree with the first. Returns how many `inliers` there are."""
    count, seed = 1, members[0]
    inliers[0] = seed
    for i in members[1:]:
        if _edge_matches(labels, seed, i):
            inliers[count] = i
            count += 1
    shift, turn, shear = _least_squares(labels, inliers[:count])
    for slack in (2.5, 1.5, 1.0):
        count, limit = 1, (slack * FIT_TOLERANCE * abs(turn) + 1.5) ** 2
        for i in members[1:]:
            expected = shift + turn * labels.model[i] + shear * labels.model[i].conjugate()
            turned = _square(labels.pose[i] - turn) < POSE_TOLERANCE**2 * _square(turn)
            if turned and _square(labels.scene[i] - expected) < limit:
                inliers[count] = i
                count += 1
        shift, turn, shear = _least_squares(labels, inliers[:count])
    out[0, 0], out[0, 1], out[0, 2] = (turn + shear).real, (shear - turn).imag, shift.real
    out[1, 0], out[1, 1], out[1, 2] = (turn + shear).imag, (turn - shear).real, shift.imag
    return count


@kernel
def _least_squares(labels: Labels, members: Ints) -> tuple[complex, complex, complex]:
    """scene = shift + turn * model + shear * conj(model), drawn to the labels' own poses and to no shear."""
    total, model, scene, pose = 0.0, 0j, 0j, 0j
    for i in members:
        weight = labels.weight[i]
        total += weight
        model, scene = model + weight * labels.model[i], scene + weight * labels.scene[i]
        pose = pose + weight * labels.pose[i]
    model, scene = model / total, scene / total
    spread, skew, along, against = 0.0, 0j, 0.01 * pose, 0j
    for i in members:
        weight, p, q = labels.weight[i], labels.model[i] - model, labels.scene[i] - scene
        spread, skew = spread + weight * _square(p), skew + weight * p * p
        along, against = along + weight * q * p.conjugate(), against + weight * q * p
    a, b = spread + 0.01 * total, spread + STIFFNESS
    determinant = a * b - _square(skew)
    turn = (along * b - against * skew.conjugate()) / determinant
    shear = (against * a - along * skew) / determinant
    return scene - turn * model - shear * model.conjugate(), turn, shear


@kernel
def _without(members: Ints, taken: Ints) -> Ints:
    """`members` less `taken`, which is in the same order. Works in place."""
    kept = passed = 0
    for i in members:
        if passed < len(taken) and taken[passed] == i:
            passed += 1
        else:
            members[kept] = i
            kept += 1
    return members[:kept]


@kernel
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
