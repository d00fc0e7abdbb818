"""Whether a place shows its view's mirror image, which the symmetric parts of the view agree with."""

import cv2
import numpy as np

from findling.shared.geometry import project, rotation, scaling, translation
from findling.verification.alignment import align
from findling.verification.doubts import mirrored
from findling.verification.evidence import closeness, measure
from findling.verification.overlays import Overlay, overlay
from findling.verification.pyramid import Pyramid
from findling.verification.rounds import COARSE, FINE, STEPS
from findling.verification.templates import Templates

EXACT = 0.85  # From this closeness, it is the view itself.
PROMISING = 0.6  # The least closeness, at the coarse level, that is followed up.
ROUGH_STEPS = 4
_FLIPS = np.array([rotation(30 * axis) @ scaling(1, -1) for axis in range(12)])


def flipped(scene: Pyramid, templates: Templates, view: int, one: Overlay) -> Overlay | None:
    """The view on `scene.mirrored()`, if it fits better when flipped about an axis through what agrees."""
    if one.closeness > EXACT:
        return None
    agreeing = cv2.moments(one.weights * one.agreement**2)
    middle = np.array([[agreeing["m10"], agreeing["m01"]]]) / (agreeing["m00"] + 1e-9) + 0.5
    (centre,) = project(one.to_figure, middle)
    # Alignment knows no flipped poses, so the scene is flipped too.
    poses = scaling(-1, 1) @ one.pose @ translation(*centre) @ _FLIPS @ translation(*-centre)
    mirror, grids, views = scene.mirrored(), templates.levels[COARSE], np.full(len(poses), view, np.int64)
    rough = align(mirror, grids, views, poses / poses[:, 2:, 2:], ROUGH_STEPS, np.zeros(len(poses), np.bool_))
    fits = closeness(measure(grids, views, rough)[0], templates.outlined[view])
    if fits.max() < max(PROMISING, one.closeness):
        return None
    best = overlay(mirror, templates, FINE, view, rough.poses[fits.argmax()], STEPS[FINE])
    return best if mirrored(one.closeness, best.closeness) else None
