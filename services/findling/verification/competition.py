"""Candidates compete for pixels: what a better one explains is no evidence for another."""

from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.verification.candidates import Candidates, boxes
from findling.verification.judges import probability
from findling.verification.templates import Grids, Templates

CONTEST = (
    "log-odds",
    "share of its agreement that better candidates claim",
    "share of its disagreement that others explain",
    "share that a better one of its object covers",
    "lead over the best other object in its place",
    "closer fit than that object's",
)
SAME_INSTANCE = 0.55  # Two candidates of one object are one when either covers this much of the other.
SAME_PLACE = 0.6  # Two of different objects are rivals when each covers this much of the other.
UNRIVALLED = 8.0  # The greatest lead that counts, in log-odds.
SAMPLES = 5  # One cell in this many is followed into the other candidates.


def contest(candidates: Candidates, templates: Templates, level: int) -> tuple[Bools, Floats]:
    """Which candidates keep their place, and (n, CONTEST) for each. They must come best first."""
    views, poses = candidates.views, candidates.poses
    starts = np.cumsum([0, *map(len, candidates.agreement)])
    agreement = np.concatenate([np.zeros(0, np.float32), *candidates.agreement])
    standing = _Standing(
        views,
        templates.objects[views],
        poses,
        np.linalg.inv(poses),
        boxes(templates.hulls[views, 0], poses),
        starts,
        agreement,
        candidates.odds,
        probability(candidates.odds),
        candidates.fits,
    )
    return _contest(templates.levels[level], standing)


class _Standing(NamedTuple):
    views: Ints
    objects: Ints
    poses: Floats
    inverses: Floats
    boxes: Floats
    starts: Ints
    agreement: Floats
    odds: Floats
    chances: Floats
    fits: Floats


@kernel
def _contest(grids: Grids, field: _Standing) -> tuple[Bools, Floats]:
    count = len(field.views)
    kept, evidence = np.ones(count, np.bool_), np.zeros((count, len(CONTEST)))
    evidence[:, 0], evidence[:, 4], evidence[:, 5] = field.odds, UNRIVALLED, 0.3
    for i in range(count):
        for j in range(i):
            if kept[i] and kept[j] and _touch(field.boxes[i], field.boxes[j]):
                shares = _share(grids, field, i, j), _share(grids, field, j, i)
                if field.objects[i] == field.objects[j]:
                    kept[i] = max(shares) < SAME_INSTANCE
                    evidence[i, 3] = max(evidence[i, 3], max(shares) * field.chances[j])
                elif min(shares) > SAME_PLACE:
                    kept[i] = False
                    if field.odds[j] - field.odds[i] < evidence[j, 4]:
                        evidence[j, 4], evidence[j, 5] = (
                            field.odds[j] - field.odds[i],
                            min(field.fits[j] - field.fits[i], 0.3),
                        )
    for i in np.flatnonzero(kept):
        weights, agreement = _cells(grids, field, i)
        claimed, explained = np.zeros_like(weights), np.zeros_like(weights)
        for j in np.flatnonzero(kept):
            if j != i and _touch(field.boxes[i], field.boxes[j]):
                cover, agreed = _seen_by(grids, field, i, j)
                explained = np.maximum(explained, cover * agreed * field.chances[j])
                if j < i:
                    claimed = np.maximum(claimed, cover * agreed * field.chances[j])
        evidence[i, 1] = (weights * agreement * claimed).sum() / ((weights * agreement).sum() + 1)
        evidence[i, 2] = (weights * (1 - agreement) * explained).sum() / (weights.sum() + 1)
    return kept, evidence


@kernel
def _touch(a: Floats, b: Floats) -> bool:
    return bool(a[0] < b[0] + b[2] and b[0] < a[0] + a[2] and a[1] < b[1] + b[3] and b[1] < a[1] + a[3])


@kernel
def _share(grids: Grids, field: _Standing, i: int, j: int) -> float:
    """How much of candidate i lies under candidate j."""
    weights, _ = _cells(grids, field, i)
    return float((weights * _seen_by(grids, field, i, j)[0]).sum() / (weights.sum() + 1e-6))


@kernel
def _cells(grids: Grids, field: _Standing, i: int) -> tuple[Floats, Floats]:
    """The weights and the agreement of a candidate's sampled cells."""
    first, columns, rows = grids.layout[field.views[i]]
    weights = grids.cells[3, first : first + columns * rows : SAMPLES] / 255
    return weights, field.agreement[field.starts[i] : field.starts[i + 1] : SAMPLES]


@kernel
def _seen_by(grids: Grids, field: _Standing, i: int, j: int) -> tuple[Floats, Floats]:
    """At each of candidate i's sampled cells: whether candidate j covers it, and how well j agrees there."""
    (_, columns, rows), (left, top, spacing) = grids.layout[field.views[i]], grids.lattice[field.views[i]]
    (first, width, height), (x0, y0, step) = grids.layout[field.views[j]], grids.lattice[field.views[j]]
    to_other = np.zeros((3, 3))
    for k in range(3):
        to_other += np.outer(field.inverses[j, :, k], field.poses[i, k])
    (a, b, c), (d, e, f), (g, h, w) = to_other[0], to_other[1], to_other[2]
    cover = np.zeros(-(-columns * rows // SAMPLES))
    agreed = np.zeros_like(cover)
    for sample in range(len(cover)):
        row, column = divmod(sample * SAMPLES, columns)
        x, y = left + column * spacing, top + row * spacing
        depth = max(g * x + h * y + w, 1e-6)
        u, v = (
            ((a * x + b * y + c) / depth - x0) / step + 0.5,
            ((d * x + e * y + f) / depth - y0) / step + 0.5,
        )
        if 0 <= u < width and 0 <= v < height:
            cell = int(v) * width + int(u)
            cover[sample] = grids.cells[3, first + cell] > 10
            agreed[sample] = field.agreement[field.starts[j] + cell]
    return cover, agreed
