"""A sketch's lines, traced along the scene's edges.

The scene is sampled across the lines. Dynamic programming then finds the smooth path of offsets that
keeps most to edges, as for a snake (Amini et al., 1990), and the pose is fitted to that path.
"""

from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.geometry import project
from findling.shared.jit import kernel
from findling.verification.pyramid import Pyramid
from findling.verification.sketches.strokes import Strokes

STEPS = 80  # Samples across a line are this many to the side of the square with a sketch's box's area.
REACH = 8  # In samples. A longer one forgives more of a shaky hand, and more of clutter.
FLANK = 3  # Samples beyond that, for the colours on either side.
BENDING, STRAYING = 0.06, 0.003  # What a path pays for its squared slope and offset, in edge strengths.
KNEE = 0.9  # The contrast at which an edge has half its greatest strength.
STIFFNESS = 0.003  # How much a pose resists a change.

f32 = np.float32


class Trace(NamedTuple):
    """Of some candidates, a row each."""

    poses: Floats
    colours: Floats
    """(n, points, samples, 3) across the lines."""
    strengths: Floats
    """(n, points, 2 * REACH + 1) of the edges that run along the lines, from 0 to 1."""
    path: Ints
    """(n, points) into `strengths`."""
    normals: Floats
    """(n, points, 2) in the scene."""

    def along(self, values: Floats, shift: int = 0) -> Floats:
        """(n, points, samples, ...) values on the path, or so many samples outside it."""
        rows, points = map(np.arange, self.path.shape)
        picked: Floats = values[rows[:, None], points, self.path + values.shape[2] // 2 - REACH + shift]
        return picked


def steps_of(strokes: Strokes, rows: Ints, poses: Floats) -> Floats:
    """The distance between samples, in the scene's pixels."""
    areas = np.abs(np.linalg.det(poses)) * strokes.sizes[rows].prod(axis=1)
    steps: Floats = np.sqrt(np.maximum(areas, 1)) / STEPS
    return steps


def trace(scene: Pyramid, strokes: Strokes, rows: Ints, poses: Floats) -> Trace:
    """At these 3x3 affine poses of the sketches in these rows."""
    (a, b), (c, d) = poses[:, :2, :2].transpose(1, 2, 0)
    normals = strokes.normals[rows] @ np.array([[d, -b], [-c, a]]).transpose(2, 0, 1)
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-9
    strips = [
        _strips(scene, points, own, step)
        for points, own, step in zip(
            project(poses, strokes.points[rows]), normals, steps_of(strokes, rows, poses), strict=True
        )
    ]
    colours, strengths = _edges(np.array(strips))
    return Trace(poses, colours, strengths, _best_paths(strengths, strokes.joined[rows]), normals)


def _strips(scene: Pyramid, points: Floats, normals: Floats, step: float) -> Array:
    """(points, 2, samples, 4) two rows across the line at each point."""
    level = int(np.clip(np.rint(2 * np.log2(step)), 0, len(scene.layout) - 1))
    (first, columns, rows), zooms = scene.layout[level], scene.zooms[level]
    picture = scene.pixels[first : first + columns * rows].view(np.uint8).reshape(rows, columns, 4)
    grid = np.arange(-REACH - FLANK, REACH + FLANK + 1) + 1j * max(1, 1 / step) * np.array([[-1], [1]])
    places = (points @ [1, 1j])[:, None] + step * (normals @ [1, 1j])[:, None] * grid.ravel()
    x, y = places.real * zooms[0] + zooms[1], places.imag * zooms[2] + zooms[3]
    left, top = (int(np.clip(z.min() - 1, 0, n - 1)) for z, n in ((x, columns), (y, rows)))
    near = picture[top : top + 30_000, left : left + 30_000]  # OpenCV takes no more.
    sampled = cv2.remap(
        near, (x - left).astype(f32), (y - top).astype(f32), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    return sampled.reshape(len(points), *grid.shape, 4)


@kernel
def _edges(strips: Array) -> tuple[Floats, Floats]:
    """The colours, in which equal steps are about equally plain in light and shade; and the strengths."""
    n, points, _, samples, _ = strips.shape
    colours, strengths = np.empty((n, points, samples, 3), f32), np.empty((n, points, 2 * REACH + 1), f32)
    rows = np.empty((2, 3, samples), f32)
    for i in range(n):
        for k in range(points):
            for side in range(2):
                for j in range(samples):
                    root = np.sqrt(f32(strips[i, k, side, j, 0]) + f32(12))
                    rows[side, 0, j] = root
                    rows[side, 1, j] = (f32(strips[i, k, side, j, 1]) - f32(128)) * f32(1.2) / root
                    rows[side, 2, j] = (f32(strips[i, k, side, j, 2]) - f32(128)) * f32(1.2) / root
            for j in range(samples):
                for c in range(3):
                    colours[i, k, j, c] = (rows[0, c, j] + rows[1, c, j]) / 2
            for j in range(FLANK, samples - FLANK):
                across = along = f32(1e-6)
                for c in range(3):
                    across += (colours[i, k, j + 1, c] - colours[i, k, j - 1, c]) ** 2
                    along += (rows[0, c, j] - rows[1, c, j]) ** 2
                contrast = np.sqrt(across)
                strengths[i, k, j - FLANK] = contrast / (contrast + f32(KNEE)) * across / (across + 2 * along)
    return colours, strengths


@kernel
def _best_paths(strengths: Floats, joined: Bools) -> Ints:
    n, points, width = strengths.shape
    paths, came = np.empty((n, points), np.int64), np.empty((points, width), np.int64)
    for i in range(n):
        totals, before = np.zeros(width), np.zeros(width)
        for k in range(points):
            before, totals = totals, before
            free = before.argmax()
            for j in range(width):
                best, came[k, j] = (-np.inf, j) if joined[i, k] else (before[free], free)
                for other in range(max(0, j - 3), min(width, j + 4)):
                    total = before[other] - BENDING * (j - other) ** 2
                    if total > best:
                        best, came[k, j] = total, other
                totals[j] = best + strengths[i, k, j] - STRAYING * (j - REACH) ** 2
        paths[i, -1] = totals.argmax()
        for k in range(points - 1, 0, -1):
            paths[i, k - 1] = came[k, paths[i, k]]
    return paths


def refitted(traced: Trace, strokes: Strokes, rows: Ints) -> Floats:
    """The poses that bring the lines nearest to the paths, where those are on edges."""
    sizes, points = strokes.sizes[rows, None], strokes.points[rows]
    frames = np.tile(np.eye(3), (len(rows), 1, 1))
    frames[:, 0, 0], frames[:, 1, 1], frames[:, :2, 2] = 2 / sizes[:, 0, 0], 2 / sizes[:, 0, 1], -1
    terms = np.dstack([project(frames, points), np.ones(points.shape[:2])])
    motions = (traced.normals[..., None] * terms[:, :, None]).reshape(*points.shape[:2], 6)
    weighted = (motions * traced.along(traced.strengths)[..., None] ** 2).swapaxes(1, 2)
    offsets = (traced.path - REACH) * steps_of(strokes, rows, traced.poses)[:, None]
    normal = weighted @ motions + STIFFNESS * points.shape[1] * np.eye(6)
    changes = np.linalg.solve(normal, weighted @ offsets[..., None]).reshape(-1, 2, 3) @ frames
    return traced.poses + np.pad(changes, ((0, 0), (0, 1), (0, 0)))
