"""The last hundredths of a pixel.

Cells are blurred, and never quite as the scene's pyramid is, which costs a thousandth of the scale. So a
close fit is finished on single pixels of the view, where an exact copy leaves no error at all.
"""

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats
from findling.shared.views import View
from findling.verification.pyramid import Pyramid

MARKS, FEWEST_MARKS = 640, 60
FAINT = 6  # Grey levels across two pixels.
SCALES = 0.5, 2.2  # Outside these, one picture has too much detail that the other lacks.
STEPS = 3
UNSEEN = 0.35  # Pixels. Less shear and perspective than this is noise, and more movement a misfit.


def marks_of(view: View) -> Array:
    """(6, MARKS) x, y, brightness, two slopes and curvature at strong edges all over the view; 0 pads."""
    grey = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2GRAY)
    slopes = [cv2.Sobel(grey, cv2.CV_16S, across, 1 - across, ksize=1) for across in (1, 0)]
    inner = cv2.erode(view.mask.view(np.uint8), np.ones((5, 5), np.uint8), borderValue=0)
    strength = cv2.magnitude(*(slope.astype(np.float32) for slope in slopes)) * inner
    usable = np.flatnonzero(strength > FAINT)
    merits = (strength / np.sqrt(cv2.blur(strength, (15, 15)) + FAINT)).ravel()[usable]
    best = usable[np.sort(np.argsort(-merits, kind="stable")[: 2 * MARKS])]
    y, x = np.divmod(best[:: 1 + (len(best) > MARKS)], grey.shape[1])
    marks = np.zeros((6, MARKS), np.int16)
    planes = grey, *slopes, cv2.Laplacian(grey, cv2.CV_16S)
    marks[:, : len(x)] = [x, y, *(plane[y, x] for plane in planes)]
    return marks


def polished(scene: Pyramid, marks: Array, frame: Floats, pose: Floats, rigid: bool) -> Floats:
    """`pose` with its place, its turn and, unless it is `rigid`, its size refined. `frame` is the view's."""
    x, y, brightness, across, down, curvature = marks[:, marks[3:5].any(axis=0)].astype(np.float64)
    radius, start = frame[0, 0], _without_noise(pose)
    if len(x) < FEWEST_MARKS or not SCALES[0] < np.sqrt(abs(np.linalg.det(start))) / radius < SCALES[1]:
        return pose
    points = np.linalg.inv(frame) @ [x + 0.5, y + 0.5, np.ones_like(x)]
    (u, v, one), dx, dy = points, across * radius / 2, down * radius / 2
    # What may explain the scene's brightness: the light, a blur, and a small move.
    causes = np.array([brightness, one, curvature, dx, dy, u * dy - v * dx, (u * dx + v * dy) * (not rigid)])
    moved, says = start, one
    for _ in range(STEPS):
        seen, inside = _brightness(scene, moved @ points)
        for _ in range(2):
            weighted = causes * says * inside
            amounts = np.linalg.solve(weighted @ causes.T + 1e-6 * np.eye(7), weighted @ seen)
            errors = (seen - amounts @ causes) ** 2
            says = 1 / (1 + errors / (9 * np.median(errors) + 1)) ** 2
        right, lower, turn, growth = -amounts[3:] / max(amounts[0], 0.1)
        moved = moved @ np.array([[1 + growth, -turn, right], [turn, 1 + growth, lower], [0, 0, 1]])
    return moved / moved[2, 2] if np.abs(moved - start)[:2].max() < 2 * UNSEEN else pose


def _without_noise(pose: Floats) -> Floats:
    """The nearest similarity, if it is all but the same."""
    (a, b), (c, d) = pose[:2, :2] - pose[:2, 2:] * pose[2:, :2]
    cos, sin = (a + d) / 2, (c - b) / 2
    departure = np.hypot(a - d, c + b) / 2 + np.hypot(cos, sin) * np.hypot(*pose[2, :2])
    return (
        np.array([[cos, -sin, pose[0, 2]], [sin, cos, pose[1, 2]], [0, 0, 1]]) if departure < UNSEEN else pose
    )


def _brightness(scene: Pyramid, points: Floats) -> tuple[Floats, Array]:
    """At (3, n) homogeneous points, and which of them are in the scene. OpenCV would round the places."""
    _, columns, rows = scene.layout[0]
    places = points[:2] / points[2] - 0.5
    corners = np.clip(places, 0, [[columns - 2], [rows - 2]]).astype(np.intp)
    (u, v), first = places - corners, corners[1] * columns + corners[0]
    a, b, c, d = (scene.pixels[first + np.array([[0], [1], [columns], [columns + 1]])] & 255).astype(
        np.float64
    )
    return (1 - v) * (a + u * (b - a)) + v * (c + u * (d - c)), (np.abs(u - 0.5) < 1) & (np.abs(v - 0.5) < 1)
