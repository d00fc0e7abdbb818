"""The outline matcher."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.matching.outlines.choice import needs_outlines
from findling.matching.outlines.fields import Field, scene_fields
from findling.matching.outlines.fits import Fits, as_points, fitted, poses_at
from findling.matching.outlines.plan import LARGEST_SCALE, Sweep, plan
from findling.matching.outlines.shortlist import SURE, credible, shortlist, with_rivals
from findling.matching.outlines.stencils import Stencils, compile_stencils
from findling.matching.outlines.sweeps import find_peaks
from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.geometry import Box, project
from findling.shared.model import Model
from findling.shared.products import Hypotheses, Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.stages import Product, idle_model
from findling.shared.views import EnrolledView

FEWEST_PEAKS, MOST_PEAKS = 4, 60  # Of one sweep, fitted at a time, in a scene of a megapixel.
PAYING = 1 / 8  # More are fitted while this share of them give a sure fit.
_UNIT_SQUARE = Box(0, 0, 1, 1).corners


@dataclass(frozen=True)
class OutlineMatcher:
    version: ClassVar[str] = "2"
    reads: ClassVar[tuple[Product, ...]] = ("scene",)
    learns_from: ClassVar[tuple[Product, ...]] = ()
    takes_sketches: ClassVar[bool] = True

    all_views: bool = False
    """Whether to look for every view, and not only for the small, thin, plain and sketched ones."""
    budget: float = 40.0
    """Billions of additions for a scene of a megapixel. Like `peaks`, it grows with the area's root."""
    peaks: int = 2000
    """How many peaks are fitted in such a scene, beside those of sweeps that keep giving sure fits."""
    long_shots: int = 40
    """How many of an object's unsure places are proposed. The more objects, the fewer for each."""
    poses_per_place: int = 3
    """How many poses of one object are proposed for one place."""

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        chosen = [enrolled.view for enrolled in views if self.all_views or needs_outlines(enrolled.view)]
        return Model(compile_stencils(chosen, context)) if chosen else idle_model()

    def match(self, scene: Scene, model: Model, context: Context) -> Hypotheses:
        stencils, query = model.opened(Stencils.of), context.query
        names, objects = np.unique(model.arrays["objects"][stencils.views], return_inverse=True)
        wanted = np.isin(names, query.objects)[objects] | (not query.objects)
        left, top, right, bottom = _window(scene, query, stencils)
        size = right - left, bottom - top
        effort, shapes = math.sqrt(size[0] * size[1] / 1e6), np.flatnonzero(wanted).tolist()
        if min(size) < 4 or not (sweeps := plan(stencils, shapes, size, query, self.budget * 1e9 * effort)):
            return ()
        levels = {level for sweep in sweeps for level in _levels(sweep, stencils)}
        fields = scene_fields(scene.pixels[top:bottom, left:right], levels, complex(left, top), context)
        peaks = find_peaks(sweeps, stencils, fields, context)
        count = math.ceil(max(effort, 1) * min(max(self.peaks / len(sweeps), FEWEST_PEAKS), MOST_PEAKS))
        parts = context.spread(
            lambda n: _followed(sweeps[n], peaks[n], count, stencils, fields, context), range(len(sweeps))
        )
        fits = credible(Fits.join(parts), stencils, scene.size, query)
        fits = shortlist(fits, stencils, objects, self.long_shots, self.poses_per_place)
        return _hypotheses(
            with_rivals(fits, np.flatnonzero(~wanted), stencils, fields), stencils, model.arrays
        )


def _window(scene: Scene, query: Query, stencils: Stencils) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of all that a shape may cover, if the query wants it."""
    if query.region is None or (stencils.sketched.any() and not query.scale):
        return 0, 0, *scene.size
    margin = 0.75 * stencils.sides.max() * (query.scale[1] if query.scale else LARGEST_SCALE) + 4
    corners = query.region.corners[::2] + margin * np.array([[-1], [1]])
    left, top, right, bottom = np.clip(corners, 0, scene.size).astype(int).ravel().tolist()
    return left, top, right, bottom


def _levels(sweep: Sweep, stencils: Stencils) -> list[int]:
    """Its own, and one up to an octave finer, as far as the view has the detail. A sketch has none."""
    spare = round(2 * math.log2(stencils.details[sweep.shape] / sweep.side))
    finer = 0 if stencils.sketched[sweep.shape] else min(2, max(spare, 0), sweep.level)
    return sorted({sweep.level, sweep.level - finer}, reverse=True)


def _followed(
    sweep: Sweep, peaks: Array, count: int, stencils: Stencils, fields: Mapping[int, Field], context: Context
) -> Fits:
    """The fits of the best `count` peaks, and of more for as long as that pays."""
    field, parts = fields[sweep.level], list[Fits]()
    centres = as_points(field.origin + peaks / field.zoom)
    peaks = peaks[context.query.allows_centre(centres, sweep.side / field.zoom / 2)]
    while True:
        context.checkpoint()
        fits, peaks = poses_at(peaks[:count], sweep, stencils, field), peaks[count:]
        for level in _levels(sweep, stencils):
            fits = fitted(fits, stencils, fields[level])
        parts.append(fits)
        if not len(peaks) or np.count_nonzero(fits.likeness >= SURE) < PAYING * count:
            return Fits.join(parts)


def _hypotheses(fits: Fits, stencils: Stencils, arrays: Mapping[str, Array]) -> Hypotheses:
    poses = np.tile(np.eye(3), (len(fits.shapes), 1, 1))
    poses[:, :2] = np.stack([as_points(z) for z in (fits.turns, 1j * fits.turns, fits.centres)], axis=2)
    views, transforms = stencils.views[fits.shapes], poses @ stencils.to_shape[fits.shapes]
    corners = project(transforms, _UNIT_SQUARE * arrays["sizes"][views, None])
    boxes = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]).tolist()
    scores = fits.likeness**3  # Chance reaches a likeness of 0.8, which so becomes a half.
    names, keys = arrays["objects"][views].tolist(), arrays["keys"][views].tolist()
    return tuple(map(Hypothesis, names, map(Box._make, boxes), scores.tolist(), keys, transforms))
