"""Detections in a trial's scene, marked against what was pasted there."""

import math
from collections.abc import Sequence

import numpy as np

from findling.calibration.pastes.notes import MISSED, Notes, Paste, Stray
from findling.calibration.pastes.scenes import SIZE, Placement
from findling.shared.geometry import box_overlaps, project, scale_and_angle
from findling.shared.pasting import outline_box
from findling.shared.products import Detection, Detections

FOUND = 0.5  # The overlap of boxes from which a detection is right.
TOUCHING = 0.05  # Below this it has nothing to do with a paste.


def marked(detections: Detections, placements: Sequence[Placement], held_out: Sequence[bool]) -> Notes:
    boxes = [outline_box(one.view, one.transform).clipped(*SIZE) for one in placements]
    overlaps = box_overlaps(np.reshape([d.box for d in detections], (-1, 4)), np.reshape(boxes, (-1, 4)))
    finds: dict[int, Detection] = {}
    strays = []
    for detection, row in zip(detections, overlaps, strict=True):
        nearest = int(row.argmax()) if row.max(initial=0) >= TOUCHING else None
        on = "" if nearest is None else placements[nearest].view.object
        if nearest is not None and on == detection.object and row[nearest] >= FOUND and nearest not in finds:
            finds[nearest] = detection
        else:
            strays.append(Stray(detection.object, log_odds(detection.score), on))
    pastes = [_paste(one, held_out[number], finds.get(number)) for number, one in enumerate(placements)]
    return Notes(pastes=pastes, strays=strays)


def log_odds(score: float) -> float:
    score = min(max(score, 1e-9), 1 - 1e-9)
    return math.log(score / (1 - score))


def _paste(placement: Placement, held_out: bool, found: Detection | None) -> Paste:
    view, trouble, transform = placement
    middle = np.array(view.size) / 2
    size = max(view.size) * float(scale_and_angle(transform, middle)[0])
    scale, angle = map(float, scale_and_angle(transform @ view.placement, middle))
    errors = [math.nan] * 3
    if found:
        errors[0] = math.dist(found.center, project(transform, middle[None])[0])
    if found and found.view == view.name:
        errors[1:] = abs(found.scale / scale - 1), abs((found.angle - angle + 180) % 360 - 180)
    odds = log_odds(found.score) if found else MISSED
    return Paste(view.object, held_out, trouble, size, scale, angle, odds, *errors)
