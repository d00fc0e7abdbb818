"""Module 3: what segmentation does to a view that lies on a background (MEMORI III-C)."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from findling.calibration.memori import paths
from findling.calibration.memori.invariance import SCALES
from findling.calibration.memori.tables import Columns, where
from findling.shared.arrays import Bools, Bytes, Floats, Ints
from findling.shared.backgrounds import background
from findling.shared.calibration import Bench
from findling.shared.context import Context
from findling.shared.figure import disc_frame
from findling.shared.geometry import scale_and_angle, translation
from findling.shared.memori.features import Sums
from findling.shared.memori.graph import Graph
from findling.shared.memori.log_polar import align, log_polar
from findling.shared.memori.parameters import Parameters
from findling.shared.memori.recogniser import Descriptors, ObjectRecogniser
from findling.shared.pasting import outline_box, paste, pose
from findling.shared.pictures import read_scene
from findling.shared.products import Mask, Scene
from findling.shared.views import View

MARGIN = 20  # Pixels of background around a pasted view.
PASTES_PER_BACKGROUND = 10
JPEG_QUALITY = 90
SURE_SCALE = 0.56  # From here up, segmentation never narrows the domain.
WELL_DETECTED = 0.8  # The overlap with which a view has survived segmentation.


def trials(
    view: View, count: int, p: Parameters, bench: Bench, rng: Generator, context: Context
) -> Iterator[tuple[dict[str, Any], Floats]]:
    """For each of `count` pastes, what was measured, and module 4's f_b along the path to the view."""
    model, own = bench.model("grouping"), log_polar(view.pixels, view.mask)
    recogniser = model.opened(ObjectRecogniser)
    for scene, truth, scale, angle in _pastes(view, count, p, bench, rng):
        regions = bench.segment(scene, context)
        graph, inside = Graph.of(regions), best_regions(regions.labels, truth)
        sums = Sums(*(rows[inside].sum(axis=0, keepdims=True) for rows in (graph.histograms, graph.moments)))
        (d,), ((nearest,), (D,)) = recogniser.d(sums.histograms).distances, recogniser.D(Descriptors.of(sums))
        mask = graph.mask(regions, np.flatnonzero(inside))
        covered, area = mask.to_array(), max(int(truth.sum()), 1)
        row = {
            "object": view.object,
            "scale": scale,
            "taken_for": model.arrays["objects"][nearest],
            "d": d,
            "D": D,
            "regions": np.count_nonzero(inside),
            "added": 100 * np.count_nonzero(covered & ~truth) / area,
            "subtracted": 100 * np.count_nonzero(truth & ~covered) / area,
        }
        errors = _pose_errors(scene, mask, own, disc_frame(view.mask), scale, angle)
        yield row | errors, paths.f_b(graph, inside, recogniser, p, rng, context)


def survived(pastes: Columns) -> Bools:
    """Which pastes were well cut out, and then classified as their own object."""
    mu = (100 - pastes["subtracted"]) / (100 + pastes["added"])
    alive: Bools = (pastes["taken_for"] == pastes["object"]) & (mu > WELL_DETECTED)
    return alive


def least_scale(pastes: Columns, alpha_1: float, epsilon: float) -> float:
    """alpha_1, raised past the scales at which segmentation costs more than `epsilon` of the views.

    The features hold for smaller objects than the segmenter can cut out. Left in, those would set the
    percentiles, and so loosely that patches of background pass.
    """
    alive, scales = survived(pastes), pastes["scale"]
    for low, high in pairwise(SCALES[(alpha_1 <= SCALES) & (SCALES <= SURE_SCALE)].tolist()):
        within, above = alive[(low <= scales) & (scales < high)], alive[scales >= high]
        if not len(above) or (len(within) and within.mean() >= above.mean() - epsilon):
            return float(low)
    return max(alpha_1, SURE_SCALE)


def estimate(pastes: Columns, percentiles: Mapping[str, float]) -> dict[str, float]:
    """L, tau and the three distances. The last four stay as shipped if no paste survived."""
    values: dict[str, float] = {"L": math.ceil(np.percentile(pastes["regions"], percentiles["L"]))}
    if not survived(pastes).any():
        return values
    good = where(pastes, survived(pastes))
    tau = max(np.percentile(good[column], percentiles["tau"]) for column in ("added", "subtracted"))
    distances = {name: np.percentile(good[name[0]], percentiles[name]) for name in ("d_o", "d_g", "D_g")}
    return values | {name: float(value) for name, value in (distances | {"tau": tau}).items()}


def best_regions(labels: Ints, truth: Bools) -> Bools:
    """The regions whose union has the greatest weighted overlap index with `truth`: equation 1.

    The index grows with the ratio A(Q) / (w_1 + w_2). Given a ratio, each region can tell alone whether
    it would raise it, and repeating that finds the maximum exactly (Dinkelbach's method).
    """
    inside = cv2.resize(truth.view(np.uint8), labels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    depths = (cv2.distanceTransform(side, cv2.DIST_L1, 3) for side in (inside, 1 - inside))
    Q, w_1, w_2 = (np.bincount(labels.ravel(), weights.ravel()) for weights in (inside, *depths))
    best, ratio = Q.max() == Q, 0.0
    while True:
        chosen = Q + ratio * (w_1 - w_2) > 0
        better = Q[chosen].sum() / max(w_1[~chosen].sum() + w_2[chosen].sum(), 1e-9)
        if better <= ratio:
            return np.asarray(best)
        best, ratio = chosen, better


def random_pose(p: Parameters, rng: Generator) -> tuple[float, float]:
    """A scale and an angle in the domain of invariance."""
    return rng.uniform(p.alpha_1, p.alpha_2), rng.uniform(-180, 180)


def photographed(canvas: Bytes) -> Scene:
    """As a camera would store it. JPEG bleeds colour across outlines, which is much of the noise."""
    _, file = cv2.imencode(".jpg", canvas[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return read_scene(file.tobytes())


def _pastes(
    view: View, count: int, p: Parameters, bench: Bench, rng: Generator
) -> Iterator[tuple[Scene, Bools, float, float]]:
    """The images of the set I, each with the view's pixels, scale and angle."""
    side = max(480, math.ceil(p.alpha_2 * math.hypot(*view.size)) + 2 * MARGIN + 1)
    for number in range(count):
        if number % PASTES_PER_BACKGROUND == 0:
            ground = background((side, side), bench.backgrounds, rng)
        scale, angle = random_pose(p, rng)
        box = outline_box(view, turned := pose(view, scale, angle))
        width, height = math.ceil(box.width) + 2 * MARGIN, math.ceil(box.height) + 2 * MARGIN
        left, top = rng.integers(side - width + 1), rng.integers(side - height + 1)
        canvas = ground[top : top + height, left : left + width].copy()
        truth = paste(canvas, view, translation(MARGIN - box.x, MARGIN - box.y) @ turned)
        yield photographed(canvas), truth, scale, angle


def _pose_errors(
    scene: Scene, mask: Mask, own: Bytes, frame: Floats, scale: float, angle: float
) -> dict[str, float]:
    transform = align(scene, mask, own) @ np.linalg.inv(frame)
    alpha_lp, theta_lp = map(float, scale_and_angle(transform, np.zeros(2)))
    return {
        "E_scale": abs(scale - alpha_lp),
        "E_angle": math.radians(abs((angle - theta_lp + 180) % 360 - 180)),
    }
