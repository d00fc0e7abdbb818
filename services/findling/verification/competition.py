"""Candidates compete for pixels: what a better one explains is no evidence for another."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.shared.scoring import probability
from findling.verification.candidates import Candidates, boxes
from findling.verification.rounds import SURE
from findling.verification.templates import Grids, Templates

CONTEST = (
    "log-odds",
    "share of its agreement that better candidates claim",
    "share of its disagreement that others explain",
    "share that a better one of its object covers",
    "lead over the best other object in its place",
    "closer fit than that object's",
    "odds below its object's best in the scene",
    "fit below that one's",  # Beside a true copy, a look-alike shows.
    "lead over its object's next best place",
    "size and turn of its object's best",  # For flat views, whose copies hide each other's outlines.
)
SAME_INSTANCE = 0.55  # Two candidates of one object are one when either covers this much of the other.
ECHO = 0.15  # From this much, one that fits half as well is a misplaced copy of the other.
WORSE = 0.15  # So is one inside the other's box that fits worse by this much.
SAME_PLACE = 0.6  # Two of different objects are rivals when each covers this much of the other.
NOTHING_ELSE = -5.0  # The log-odds of the places that did not come this far.
IN_A_ROW = 0.12  # The share by which the poses of such copies differ.
UNRIVALLED = 8.0  # The greatest lead that counts, in log-odds.
DECISIVE = 20.0  # Log-odds for leaving e times less of the pattern unexplained than a rival does.
SAMPLES = 5  # One cell in this many is followed into the other candidates.


class Rivals(NamedTuple):
    """For each winner, the best other object in its place."""

    objects: Ints
    """-1 if there is none."""
    chances: Floats
    """That the place is the rival's, if it is either's."""


def contest(candidates: Candidates, templates: Templates, level: int) -> tuple[Candidates, Rivals, Bools]:
    """Those that keep their place, with (n, CONTEST) as their evidence, and which they are.

    They must come best first.
    """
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
    kept, evidence, rivals = _contest(templates.levels[level], standing)
    merits = np.minimum(standing.odds, SURE) - DECISIVE * np.log(1.005 - np.minimum(candidates.fits, 1))
    chances = probability(merits[rivals] - merits) * (rivals >= 0)
    objects = np.where(rivals >= 0, standing.objects[rivals], -1)
    return replace(candidates, evidence=evidence)[kept], Rivals(objects[kept], chances[kept]), kept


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
def _contest(grids: Grids, field: _Standing) -> tuple[Bools, Floats, Ints]:
    kept, evidence = np.ones(len(field.views), np.bool_), np.zeros((len(field.views), len(CONTEST)))
    rivals = np.full(len(kept), -1)
    evidence[:, 4], evidence[:, 5] = UNRIVALLED, 0.3
    for i in range(len(kept)):
        for j in range(i):
            if kept[i] and kept[j] and _touch(field.boxes[i], field.boxes[j]):
                _duel(grids, field, i, j, kept, evidence, rivals)
    for i in range(len(kept)):
        if not kept[i]:
            continue
        evidence[i, 0] = field.odds[i]
        evidence[i, 1], evidence[i, 2] = _claims(grids, field, i, kept)
        _among_its_own(field, i, grids.flat[field.views[i]], kept, evidence[i, 6:])
    return kept, evidence, rivals


@kernel
def _among_its_own(field: _Standing, i: int, flat: bool, kept: Bools, out: Floats) -> None:
    """How candidate i stands beside the best other place of its object."""
    other = NOTHING_ELSE
    for j in range(len(kept)):
        if kept[j] and j != i and field.objects[j] == field.objects[i]:
            other = max(other, field.odds[j])
            out[1] = max(field.fits[j] - field.fits[i], 0.0) * (j < i and other > 0)
            unlike = np.abs(field.poses[i, :2, :2] - field.poses[j, :2, :2]).sum()
            out[3] = flat and other > 2 and unlike < IN_A_ROW * np.abs(field.poses[j, :2, :2]).sum()
            break
    out[0] = min(max(min(other, 5.0) - field.odds[i], 0.0), UNRIVALLED) * (1 - out[3])
    out[2] = min(max(field.odds[i] - other, 0.0), 4.0)


@kernel
def _duel(
    grids: Grids, field: _Standing, i: int, j: int, kept: Bools, evidence: Floats, rivals: Ints
) -> None:
    """Settle whether candidate i can stand beside the better candidate j."""
    under, over, lead = _share(grids, field, i, j), _share(grids, field, j, i), field.odds[j] - field.odds[i]
    if field.objects[i] != field.objects[j]:
        kept[i] = min(under, over) < SAME_PLACE
        if not kept[i] and rivals[j] < 0:
            rivals[j] = i
        if not kept[i] and lead < evidence[j, 4]:
            evidence[j, 4], evidence[j, 5] = lead, min(field.fits[j] - field.fits[i], 0.3)
    else:
        echo = max(under, over) > ECHO and field.fits[i] < field.fits[j] / 2
        # Thin figures hardly cover each other, even where one stands inside the other.
        echo |= _inside(field.boxes[i], field.boxes[j]) and field.fits[i] < field.fits[j] - WORSE
        kept[i] = max(under, over) < SAME_INSTANCE and not echo
        evidence[i, 3] = max(evidence[i, 3], max(under, over) * field.chances[j])


@kernel
def _claims(grids: Grids, field: _Standing, i: int, kept: Bools) -> tuple[float, float]:
    """How much of candidate i's agreement better ones claim, and of its disagreement any explains."""
    weights, agreement = _cells(grids, field, i)
    claimed, explained = np.zeros_like(weights), np.zeros_like(weights)
    for j in range(len(kept)):
        if kept[j] and j != i and _touch(field.boxes[i], field.boxes[j]):
            cover, agreed = _seen_by(grids, field, i, j)
            for cell in range(len(weights)):
                claim = cover[cell] * agreed[cell] * field.chances[j]
                claimed[cell] = max(claimed[cell], claim * (j < i))
                explained[cell] = max(explained[cell], claim)
    agreeing = weights * agreement
    return (agreeing * claimed).sum() / (agreeing.sum() + 1), ((weights - agreeing) * explained).sum() / (
        weights.sum() + 1
    )


@kernel
def _touch(a: Floats, b: Floats) -> bool:
    return bool(a[0] < b[0] + b[2] and b[0] < a[0] + a[2] and a[1] < b[1] + b[3] and b[1] < a[1] + a[3])


@kernel
def _inside(a: Floats, b: Floats) -> bool:
    across, down = (
        min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]),
        min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]),
    )
    return bool(across * down > 0.9 * a[2] * a[3])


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
        u = ((a * x + b * y + c) / depth - x0) / step + 0.5
        v = ((d * x + e * y + f) / depth - y0) / step + 0.5
        if 0 <= u < width and 0 <= v < height:
            cell = int(v) * width + int(u)
            cover[sample] = grids.cells[3, first + cell] > 10 or grids.cells[4, first + cell] > 127
            agreed[sample] = field.agreement[field.starts[j] + cell]
    return cover, agreed
