"""How likely it is that a trace follows the thing that was sketched."""

import numpy as np

from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.verification.sketches.strokes import Strokes
from findling.verification.sketches.tracing import FLANK, REACH, Trace, steps_of

CLEAR = 0.35, 0.45  # Between these strengths an edge becomes one that anyone would see.
UPRIGHT = 0.25  # In radians.

# Log-odds for each unit of evidence, from `python -m benchmarks.sketches --fit`.
WEIGHTS = {
    "share of the lines on clear edges": 6.32,
    "edges across the main direction": 6.48,
    "share on the strongest edge around": 7.84,
    "other colours inside than outside": 1.72,
    "offset from the lines": -6.45,
    "roughness of the trace": -4.75,
    "change of proportions": -9.54,
    "upright": 1.73,
    "size": 1.47,
    "likeness to a box": -2.59,
}
BIAS = -14.22


def odds_of(evidence: Floats) -> Floats:
    odds: Floats = evidence @ list(WEIGHTS.values()) + BIAS
    return odds


def evidence_of(traced: Trace, strokes: Strokes, rows: Ints) -> Floats:
    """(n, WEIGHTS)."""
    directions = (strokes.normals[rows] @ [1, 1j]) ** 2
    return np.column_stack(
        [
            *_of_edges(traced, directions),
            _apart(
                traced.along(traced.colours, -FLANK), traced.along(traced.colours, FLANK), strokes.outer[rows]
            ),
            np.sqrt(((traced.path / REACH - 1) ** 2).mean(axis=1)),
            _mean(np.abs(np.diff(traced.path, axis=1, prepend=REACH)), strokes.joined[rows]),
            *_of_pose(traced.poses),
            np.log(np.minimum(steps_of(strokes, rows, traced.poses), 2)),
            np.abs(np.mean(directions**2, axis=1)),  # The world is full of boxes.
        ]
    )


def _of_edges(traced: Trace, directions: Array) -> list[Floats]:
    strengths, main = traced.along(traced.strengths), directions.mean(axis=1, keepdims=True)
    # Lines that all run one way fit in many places.
    rarities = 1.05 - (directions * main.conj()).real / (np.abs(main) + 0.05)
    aside = np.abs(np.arange(2 * REACH + 1) - traced.path[..., None]) > 2
    return [
        np.interp(strengths, CLEAR, (0, 1)).mean(axis=1),
        _mean(strengths, rarities),
        (strengths > np.maximum((traced.strengths * aside).max(axis=2), CLEAR[0] / 2)).mean(axis=1),
    ]


def _of_pose(poses: Floats) -> list[Floats]:
    longest, shortest = np.linalg.svd(poses[:, :2, :2], compute_uv=False).T + 1e-9
    (a, b), (c, d) = poses[:, :2, :2].transpose(1, 2, 0)
    return [np.log(longest / shortest) ** 2, np.exp(-((np.arctan2(b - c, a + d) / UPRIGHT) ** 2))]


def _apart(inner: Floats, outer: Floats, where: Bools) -> Floats:
    """Up to 1: how much more each colour beside the outline is like those on its side than the other's."""
    colours, where = np.hstack([inner[:, ::4], outer[:, ::4]]), np.tile(where[:, ::4], 2)
    squares = (colours**2).sum(axis=2)
    near = np.exp(colours @ colours.swapaxes(1, 2) - (squares[:, :, None] + squares[:, None]) / 2)
    near *= where[:, None] * ~np.eye(where.shape[1], dtype=np.bool_)
    sides = np.repeat([1, -1], where.shape[1] // 2)
    return _mean(near @ sides * sides / (near.sum(axis=2) + 0.3), where)


def _mean(values: Array, weights: Array) -> Floats:
    means: Floats = (values * weights).sum(axis=1) / np.maximum(weights.sum(axis=1), 1)
    return means
