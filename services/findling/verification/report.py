"""From a winning candidate to a detection: its box, its visible mask and its pose in the user's terms."""

import math

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.geometry import Box, project, scale_and_angle, scaling, translation, warp
from findling.shared.products import Detection, Mask
from findling.verification.candidates import Candidates, boxes
from findling.verification.templates import Grids, Templates

FIRM_FIT = 0.55  # A plain crop whose gradients agree less than this was found without its corners.
HIDDEN = 0.4  # Where cells agree less than this on average, something else is in front.
HIDDEN_SIGMA = 1.5  # In cells. Smaller blemishes are no occlusion.


def found_boxes(candidates: Candidates, templates: Templates) -> Floats:
    """(n, 4) around each candidate's whole object, unclipped."""
    loose = candidates.fits < FIRM_FIT
    return boxes(templates.hulls[candidates.views, loose.astype(np.intp)], candidates.poses)


def report(
    winners: Candidates, scores: Floats, templates: Templates, grids: Grids, scene_size: tuple[int, int]
) -> list[Detection]:
    views = winners.views
    from_views = winners.poses @ np.linalg.inv(templates.frames[views])
    transforms = from_views @ templates.placements[views]
    middles = templates.sizes[views, None] / 2
    scales, angles = scale_and_angle(
        transforms, project(np.linalg.inv(templates.placements[views]), middles)[:, 0]
    )
    centres, detections = project(from_views, middles)[:, 0].tolist(), []
    for i, (view, place) in enumerate(zip(views, found_boxes(winners, templates), strict=True)):
        box = Box(*place.tolist()).clipped(*scene_size)
        shown = _shown(templates, grids, view, winners.agreement[i])
        mask = _mask(shown, from_views[i], box, scene_size)
        whole = np.count_nonzero(templates.mask(view)) * scale_and_angle(from_views[i], middles[i, 0])[0] ** 2
        detections.append(
            Detection(
                object=templates.names[templates.objects[view]],
                view=templates.view_names[view],
                score=float(scores[i]),
                box=box,
                center=(centres[i][0], centres[i][1]),
                scale=float(scales[i]),
                angle=float(angles[i]),
                visible=min(1.0, float(np.count_nonzero(mask.patch) / whole)),
                transform=transforms[i] / transforms[i, 2, 2],
                mask=mask,
            )
        )
    return detections


def _shown(templates: Templates, grids: Grids, view: int, agreement: Floats) -> Bools:
    """The view's mask, less the parts that disagree with the scene."""
    (first, columns, rows), (left, top, spacing) = grids.layout[view], grids.lattice[view]
    weights = grids.cells[3, first : first + columns * rows] + np.float32(0.01)
    votes = (weights * (agreement - np.float32(HIDDEN))).reshape(rows, columns)
    smooth = cv2.GaussianBlur(votes, (0, 0), HIDDEN_SIGMA)
    to_view = (
        templates.frames[view] @ translation(left, top) @ scaling(spacing, spacing) @ translation(-0.5, -0.5)
    )
    shown: Bools = templates.mask(view).view(np.bool_) & (
        warp(smooth, to_view, tuple(templates.sizes[view])) >= 0
    )
    return shown


def _mask(shown: Bools, transform: Floats, box: Box, scene_size: tuple[int, int]) -> Mask:
    left, top = min(int(box.x), scene_size[0] - 1), min(int(box.y), scene_size[1] - 1)
    right, bottom = (
        min(math.ceil(box.x + box.width), scene_size[0]),
        min(math.ceil(box.y + box.height), scene_size[1]),
    )
    size = max(1, right - left), max(1, bottom - top)
    return Mask(
        left, top, warp(shown * np.uint8(255), translation(-left, -top) @ transform, size) > 127, scene_size
    )
