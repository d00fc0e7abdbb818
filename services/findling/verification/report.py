"""From a winning candidate to a detection: its box, its visible mask and its pose in the user's terms."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, project, scale_and_angle, scaling, translation, warp
from findling.shared.products import Detection, Detections, Mask, RunnerUp
from findling.verification.candidates import Candidates
from findling.verification.competition import Rivals
from findling.verification.faces import with_faces_joined
from findling.verification.templates import Grids, Templates

FACE_FIT, FACE_ODDS = 0.35, -1.0  # The least of a winner that may be one face of a box.
NEAR_TIE = 0.25  # A runner-up with this chance makes a name ambiguous.
HIDDEN = 0.4  # Where cells agree less than this on average, something else is in front.
HIDDEN_SIGMA = 1.5  # In cells. Smaller blemishes are no occlusion.


class Winners(NamedTuple):
    """All that is known of them, a row for each."""

    fitted: Candidates
    boxes: Floats
    rivals: Rivals
    scores: Floats


def reported(winners: Winners, least: Floats, templates: Templates, size: tuple[int, int]) -> Detections:
    """Those that reach their `least` score, best first."""
    fitted, boxes, rivals, scores = winners
    faces = (fitted.fits > FACE_FIT) & (fitted.odds > FACE_ODDS)
    order = np.argsort(-scores, kind="stable")
    order = order[((scores >= least) | faces)[order]]
    found = _detections(fitted[order], boxes[order], scores[order], templates, size)
    named = [_with_rival(one, rivals, row, templates) for row, one in zip(order.tolist(), found, strict=True)]
    joined = with_faces_joined(named, faces[order])
    return tuple(one for row, one in joined.items() if one.score >= least[order[row]])


def _with_rival(one: Detection, rivals: Rivals, row: int, templates: Templates) -> Detection:
    if rivals.objects[row] < 0:
        return one
    chance = float(rivals.chances[row])
    runner_up = RunnerUp(
        templates.names[rivals.objects[row]], one.score * min(1.0, chance / (1.0001 - chance))
    )
    return replace(one, runner_up=runner_up, ambiguous=chance > NEAR_TIE)


def _detections(
    winners: Candidates, boxes: Floats, scores: Floats, templates: Templates, scene_size: tuple[int, int]
) -> Iterator[Detection]:
    views, middles = winners.views, templates.sizes[winners.views] / 2
    from_views = winners.poses @ np.linalg.inv(templates.frames[views])
    placements, grids = templates.placements[views], templates.levels[-1]
    centres, zooms = project(from_views, middles[:, None])[:, 0], scale_and_angle(from_views, middles)[0]
    transforms, given_middles = from_views @ placements, project(np.linalg.inv(placements), middles[:, None])
    scales, angles = scale_and_angle(transforms, given_middles[:, 0])
    for i, (view, place) in enumerate(zip(views, boxes.tolist(), strict=True)):
        box, whole = Box(*place).clipped(*scene_size), templates.mask(view)
        mask = _placed(
            whole & _agreeing(templates, grids, view, winners.agreement[i]), from_views[i], box, scene_size
        )
        yield Detection(
            object=templates.names[templates.objects[view]],
            view=templates.view_names[view],
            score=float(scores[i]),
            box=box,
            center=tuple(centres[i].tolist()),
            scale=float(scales[i]),
            angle=float(angles[i]),
            visible=min(1.0, float(np.count_nonzero(mask.patch) / (np.count_nonzero(whole) * zooms[i] ** 2))),
            transform=transforms[i] / transforms[i, 2, 2],
            mask=mask,
            silhouette=_placed(whole, from_views[i], box, scene_size),
        )


def _agreeing(templates: Templates, grids: Grids, view: int, agreement: Floats) -> Bools:
    """Which of the view's pixels agree with the scene, taken with their surroundings."""
    (first, columns, rows), (left, top, spacing) = grids.layout[view], grids.lattice[view]
    weights = grids.cells[3, first : first + columns * rows] + np.float32(0.01)
    votes = (weights * (agreement - np.float32(HIDDEN))).reshape(rows, columns)
    to_figure = translation(left - spacing / 2, top - spacing / 2) @ scaling(spacing, spacing)
    smooth = cv2.GaussianBlur(votes, (0, 0), HIDDEN_SIGMA)
    return warp(smooth, templates.frames[view] @ to_figure, tuple(templates.sizes[view])) >= 0


def _placed(shown: Bools, transform: Floats, box: Box, scene_size: tuple[int, int]) -> Mask:
    width, height = scene_size
    left, top = min(int(box.x), width - 1), min(int(box.y), height - 1)
    right, bottom = min(math.ceil(box.x + box.width), width), min(math.ceil(box.y + box.height), height)
    size = max(1, right - left), max(1, bottom - top)
    patch = warp(shown * np.uint8(255), translation(-left, -top) @ transform, size) > 127
    return Mask(left, top, patch, scene_size)
