"""A second look for more copies.

On a shelf or a board, copies share their size, their turn and their light. So where two are sure, the
scene's own picture of one is the best template for the rest, also for those that neither engine proposed.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.verification.candidates import Candidates, boxes, radii, turns
from findling.verification.pyramid import Pyramid
from findling.verification.templates import Templates

SURE = 1.0  # Log-odds.
ALIKE = 0.2  # The most by which two copies' turns, and the logarithms of their sizes, differ.
RADIUS = 9.0  # The figure's size in the search, in pixels.
MIN_CORRELATION = 0.7


def more_copies(candidates: Candidates, templates: Templates, scene: Pyramid) -> tuple[Ints, Floats, Floats]:
    """For each place that looks like one of a pair: that candidate's row, its pose there, and how alike."""
    found = [(np.zeros(0, np.int64), np.zeros((0, 3, 3)), np.zeros(0))]
    for row, known in _leaders(candidates, templates):
        pose, box = (
            candidates.poses[row],
            boxes(templates.hulls[candidates.views[[row]], 0], candidates.poses[[row]])[0],
        )
        shifts, correlations = _places_like(box, float(radii(pose[None])[0]), scene)
        poses = np.tile(pose, (len(shifts), 1, 1))
        poses[:, :2] += shifts[:, :, None] * pose[2]
        gaps = np.abs(poses[:, None, :2, 2] - candidates.poses[known, :2, 2]) / box[2:]
        new = gaps.max(axis=2).min(axis=1) > 0.3
        found.append((np.full(new.sum(), row), poses[new], correlations[new]))
    rows, poses, correlations = map(np.concatenate, zip(*found, strict=True))
    return rows, poses, correlations


def _leaders(candidates: Candidates, templates: Templates) -> Iterator[tuple[int, Ints]]:
    """For each object, its best sure candidate that has a like one elsewhere, and all its sure ones."""
    objects, poses = templates.objects[candidates.views], candidates.poses
    sizes, centres = radii(poses), poses[:, :2, 2]
    shapes = sizes * np.exp(1j * turns(poses))
    for owner in np.flatnonzero(np.bincount(objects[candidates.odds > SURE]) > 1):
        sure = np.flatnonzero((objects == owner) & (candidates.odds > SURE))
        for row in sure:
            alike = np.abs(np.log(shapes[sure] / shapes[row])) < ALIKE
            if (alike & (np.hypot(*(centres[sure] - centres[row]).T) > 0.3 * sizes[row])).any():
                yield int(row), sure
                break


def _places_like(box: Floats, radius: float, scene: Pyramid) -> tuple[Floats, Floats]:
    """The shifts, in the scene's pixels, at which the scene repeats what is in `box`; and how well."""
    level = int(np.clip(2 * np.log2(radius / RADIUS), 0, len(scene.layout) - 1))
    (first, columns, rows), zoom = scene.layout[level], scene.zooms[level, ::2]
    grey = scene.pixels[first : first + columns * rows].astype(np.uint8).reshape(rows, columns)
    (left, top), (right, bottom) = np.maximum(
        np.rint(np.array([box[:2], box[:2] + box[2:]]) * zoom), 0
    ).astype(int)
    patch = grey[top:bottom, left:right]
    if min(patch.shape) < 3 or patch.std() < 2:
        return np.zeros((0, 2)), np.zeros(0)
    correlations = cv2.matchTemplate(grey, patch, cv2.TM_CCOEFF_NORMED)
    crests = cv2.dilate(correlations, np.ones(patch.shape, np.uint8)) == correlations
    y, x = np.nonzero(crests & (correlations > MIN_CORRELATION))
    return np.column_stack([x - left, y - top]) / zoom, correlations[y, x].astype(np.float64)
