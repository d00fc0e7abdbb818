"""Whether a place shows its view's mirror image, which the symmetric parts of the view agree with."""

import cv2
import numpy as np

from findling.shared.geometry import project, rotation, scaling, translation
from findling.verification.alignment import align
from findling.verification.evidence import measure
from findling.verification.overlays import Overlay, closeness, overlay
from findling.verification.pyramid import Pyramid
from findling.verification.rounds import COARSE, FINE, STEPS
from findling.verification.templates import Templates

SUSPECT = (
    0.3,
    0.85,
)  # A mirror image is this close to the view. More is the view itself, and less a loose fit.
PROMISING = 0.6  # The least closeness, at the coarse level, that is followed up.
_FLIPS = np.array([rotation(30 * axis) @ scaling(1, -1) for axis in range(12)])


def flipped_closeness(scene: Pyramid, templates: Templates, view: int, one: Overlay) -> float:
    """How closely the view fits once it is flipped about an axis through the part that agrees, or 0."""
    if not SUSPECT[0] < one.closeness < SUSPECT[1]:
        return 0.0
    agreeing = cv2.moments(one.weights * one.agreement**2)
    middle = np.array([[agreeing["m10"], agreeing["m01"]]]) / (agreeing["m00"] + 1e-9) + 0.5
    (centre,) = project(one.to_figure, middle)
    # Alignment knows no flipped poses, so the scene is flipped too.
    poses = scaling(-1, 1) @ one.pose @ translation(*centre) @ _FLIPS @ translation(*-centre)
    mirror, grids, views = scene.mirrored(), templates.levels[COARSE], np.full(len(poses), view, np.int64)
    rough = align(
        mirror, grids, views, poses / poses[:, 2:, 2:], STEPS[COARSE], np.zeros(len(poses), np.bool_)
    )
    fits = closeness(measure(grids, views, rough)[0], bool(one.cover.any()))
    if fits.max() < max(PROMISING, one.closeness):
        return 0.0
    return overlay(mirror, templates.levels[FINE], view, rough.poses[fits.argmax()], STEPS[FINE]).closeness
