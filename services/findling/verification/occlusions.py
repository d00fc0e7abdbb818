"""A plain part with something in front of it.

Alignment takes the occluder's edge for the part's own, and shrinks the view into what is left. So the rim of
the part's colours is compared with the view's once more. If most of it is just that of a larger copy, and
all the rest lies inside that copy, then the rest is another thing's edge.

Points are complex numbers, and a similarity takes z to turn * z + shift.
"""

from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Bytes, Floats
from findling.shared.geometry import project, warp
from findling.verification.overlays import Overlay
from findling.verification.patches import patch_of, square_about
from findling.verification.pyramid import Pyramid

SIDE, ROOM = 112, 1.5  # Pixels a side of the patch, which reaches this many times as far as the fit does.
SHADING = 0.4  # The weight of brightness against chroma.
GRAIN = 5.0  # Levels by which one colour varies at least.
RIM_POINTS, VIEW_POINTS, ANCHORS = 60, 72, 6
FINALISTS, STEPS = 12, 5
ROUGH, EXACT = 2.0, 0.8  # In cells, how near a point is to be on the view's rim: at first, and in the end.
WHOLE = 0.88  # A fit that has this share of the rim on its own leaves nothing to explain.
MOSTLY, STRAYING = 0.55, 0.04  # The least share of the rim on the copy's, and the most beyond it.
VISIBLE = 0.45, 0.9
TIE = 0.02  # Shares of the rim that differ by less decide nothing.
_SQUARE = np.ones((3, 3), np.uint8)


class Uncovered(NamedTuple):
    poses: Floats
    """(n, 3, 3) of the whole part. They are equally good, as those of a symmetric one are."""
    shown: Bytes
    """1 where its colours are."""
    from_shown: Floats
    """3x3, into the scene."""

    def agreement(self, fit: Overlay, pose: Floats) -> Floats:
        """For each of the view's cells at one of the poses, whether it is in sight."""
        to_cells = np.linalg.inv(pose @ fit.to_figure) @ self.from_shown
        return warp(cv2.dilate(self.shown, _SQUARE).astype(np.float32), to_cells, fit.cover.shape[::-1])


def uncovered(scene: Pyramid, fit: Overlay) -> Uncovered | None:
    """The larger copy of which the fit has only a part, if there is one."""
    if not (fit.cover > 0.5).any():
        return None
    silhouette, from_cells = _Silhouette(fit.cover), fit.pose @ fit.to_figure
    from_patch = _frame_around(project(from_cells, _as_pairs(silhouette.rim)))
    to_patch = np.linalg.inv(from_patch) @ from_cells
    inside = warp(fit.cover, to_patch, (SIDE, SIDE)) > 0.7
    if not inside.any():
        return None
    shown = _of_one_colour(patch_of(scene, from_patch, SIDE), inside)
    if not shown.any() or shown[[0, -1]].any() or shown[:, [0, -1]].any():  # Its colour runs on, with no rim.
        return None
    rim = _rim(shown, RIM_POINTS)
    as_fitted = _on_rim(silhouette.depths(_as_points(project(np.linalg.inv(to_patch), _as_pairs(rim)))))
    if as_fitted >= WHOLE:
        return None
    zooms = np.sqrt(np.array(VISIBLE) * fit.cover.sum() / shown.sum())
    turns, shifts = silhouette.refined(rim, *silhouette.guesses(rim, zooms))
    depths = silhouette.depths(turns[:, None] * rim + shifts[:, None])
    sound = (
        ((depths < -2 * EXACT).mean(axis=1) <= STRAYING) & (zooms[0] < abs(turns)) & (abs(turns) < zooms[1])
    )
    shares = _on_rim(depths) * sound
    best = shares >= max(MOSTLY, as_fitted - TIE, shares.max(initial=0) - TIE)
    to_figure = fit.to_figure @ _as_matrices(turns[best], shifts[best])
    return Uncovered(from_patch @ np.linalg.inv(to_figure), shown, from_patch) if best.any() else None


class _Silhouette:
    """A view's, in its cells."""

    def __init__(self, cover: Floats) -> None:
        solid = (cover > 0.5).view(np.uint8)
        inward, outward = (cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (solid, 1 - solid))
        depths = np.where(solid, inward - 0.5, 0.5 - outward)
        self._depths = np.where(abs(depths) < 1, 1.4 * (cover - 0.5), depths).astype(np.float32)
        down, across = np.gradient(cv2.blur(self._depths, (3, 3)))
        self._slopes = across + 1j * down
        self.rim = _rim(solid, VIEW_POINTS)

    def depths(self, points: Array) -> Floats:
        """How far inside the rim each lies."""
        cells, beyond = self._cells(points)
        depths: Floats = self._depths.take(cells) + (self._slopes.take(cells).conj() * beyond).real
        return np.where(abs(beyond) < 1, depths, np.minimum(depths, -abs(beyond)))

    def guesses(self, rim: Array, zooms: Floats) -> tuple[Array, Array]:
        """The best similarities that take two points of `rim` to two of its own, within the `zooms`."""
        starts = np.arange(ANCHORS) * len(rim) // ANCHORS
        first, second = rim[starts, None, None], rim[starts - len(rim) // 4, None, None]
        earlier = self.rim[np.arange(VIEW_POINTS)[:, None] - np.arange(2, VIEW_POINTS // 2)]
        turns = (self.rim[:, None] - earlier) / (first - second + 1e-9)
        kept = (zooms[0] < abs(turns)) & (abs(turns) < zooms[1])
        turns, shifts = turns[kept], (self.rim[:, None] - turns * first)[kept]
        depths = self._depths.take(self._cells(turns[:, None] * rim[::2] + shifts[:, None])[0])
        merits = np.maximum(1 - abs(depths) / ROUGH, 0).sum(axis=1) - (depths < -ROUGH).sum(axis=1)
        best = np.argsort(-merits, kind="stable")[:FINALISTS]
        return turns[best], shifts[best]

    def refined(self, rim: Array, turns: Array, shifts: Array) -> tuple[Array, Array]:
        """Gauss-Newton on the depths of the points that are near its rim."""
        for reach in np.geomspace(ROUGH, EXACT, STEPS):
            points = turns[:, None] * rim + shifts[:, None]
            depths, slopes = self.depths(points), self._slopes.take(self._cells(points)[0])
            levers = slopes * (rim - rim.mean()).conj()
            causes = np.stack([levers.real, levers.imag, slopes.real, slopes.imag], axis=1)
            weighted = causes / (1 + (depths[:, None] / reach) ** 4)
            normal = weighted @ causes.transpose(0, 2, 1) + 0.1 * np.eye(4)
            turn, shift = _as_points(
                -np.linalg.solve(normal, weighted @ depths[..., None]).reshape(-1, 2, 2)
            ).T
            turns, shifts = turns + turn, shifts + shift - turn * rim.mean()
        return turns, shifts

    def _cells(self, points: Array) -> tuple[Array, Array]:
        """The nearest cell to each, and how far it lies from that one's middle."""
        rows, columns = self._depths.shape
        x, y = points.real.clip(0, columns - 1).astype(np.intp), points.imag.clip(0, rows - 1).astype(np.intp)
        return y * columns + x, points - (x + 0.5) - 1j * (y + 0.5)


def _frame_around(points: Floats) -> Floats:
    """3x3, from a patch into the scene."""
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    return square_about(middle, ROOM * float(np.linalg.norm(points - middle, axis=1).max()), SIDE)


def _of_one_colour(patch: Floats, inside: Bools) -> Bytes:
    """The blot that has the usual colour of the `inside`. It ends halfway to the next colour."""
    offsets = (patch - np.median(patch[inside], axis=0)) * np.array([SHADING, 1, 1], np.float32)
    distances = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))
    usual = float(np.median(distances[inside]))
    limits = np.maximum(cv2.dilate(distances, _SQUARE) / 2, GRAIN + 2 * usual)
    alike = cv2.morphologyEx((distances < limits).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    count, labels = cv2.connectedComponents(alike, connectivity=4)
    shares = np.bincount(labels[inside], minlength=count + 1)[1:]
    return np.asarray(labels == 1 + shares.argmax(), np.uint8)


def _rim(solid: Bytes, count: int) -> Array:
    """Points at even steps along the longest outer edge of its pixels."""
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    middles = _as_points(max(contours, key=len)[:, 0] + 0.5)
    at = np.arange(count) * len(middles) // count
    tangents = middles.take(at + 2, mode="wrap") - middles.take(at - 2, mode="wrap")
    rim: Array = middles[at] + 0.45j * tangents / (abs(tangents) + 1e-9)
    return rim


def _on_rim(depths: Floats) -> Floats:
    shares: Floats = (abs(depths) < EXACT).sum(axis=-1) / RIM_POINTS
    return shares


def _as_points(pairs: Array) -> Array:
    points: Array = pairs[..., 0] + 1j * pairs[..., 1]
    return points


def _as_pairs(points: Array) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def _as_matrices(turns: Array, shifts: Array) -> Floats:
    matrices = np.tile(np.eye(3), (len(turns), 1, 1))
    matrices[:, :2] = np.stack([_as_pairs(z) for z in (turns, 1j * turns, shifts)], axis=2)
    return matrices
