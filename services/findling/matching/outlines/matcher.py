"""The outline matcher."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.matching.outlines.choice import needs_outlines
from findling.matching.outlines.fields import Field, scene_fields, zoom_of
from findling.matching.outlines.fits import Fits, fitted, poses_at
from findling.matching.outlines.plan import Sweep, plan, scale_range
from findling.matching.outlines.stencils import Stencils, compile_stencils
from findling.matching.outlines.sweeps import find_peaks
from findling.shared.arrays import Array, Floats, Ints
from findling.shared.context import Context
from findling.shared.geometry import Box, project
from findling.shared.model import Model
from findling.shared.places import rank_by_place
from findling.shared.products import Hypotheses, Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.stages import Product, idle_model
from findling.shared.views import EnrolledView

FEWEST_PEAKS, MOST_PEAKS = 4, 60  # Of one sweep, fitted at first, in a scene of a megapixel.
TIE = 0.03  # The likeness by which a turned pose must beat an upright one.
RIVALLING = 0.1  # An object that was not asked for is proposed where its likeness is within this.
SKETCH_SHOTS = 3  # A sketch gets this many times the long shots, since its likeness says less.
SHRINKAGE = 0.8  # A fit may end at this share of the least scale that is sought.
MOSTLY = 0.7  # A pose that is not sure must have this share of its edges in the scene.
_UNIT_SQUARE = Box(0, 0, 1, 1).corners


@dataclass(frozen=True)
class OutlineMatcher:
    version: ClassVar[str] = "1"
    reads: ClassVar[tuple[Product, ...]] = ("scene",)
    learns_from: ClassVar[tuple[Product, ...]] = ()
    takes_sketches: ClassVar[bool] = True

    all_views: bool = False
    """Whether to look for every view, and not only for the small, thin, plain and sketched ones."""
    budget: float = 40.0
    """Billions of additions for a scene of a megapixel. Like `peaks`, it grows with the area's root."""
    peaks: int = 2000
    """How many peaks are fitted in such a scene, beside those of sweeps that keep giving sure fits."""
    sure_likeness: float = 0.8
    """Every place with this likeness is proposed, however many there are."""
    long_shots: int = 40
    """How many of an object's other places are proposed too. The more objects, the fewer for each."""
    poses_per_place: int = 3
    """How many poses of one object are proposed for one place."""

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        chosen = [enrolled.view for enrolled in views if self.all_views or needs_outlines(enrolled.view)]
        return Model(compile_stencils(chosen, context)) if chosen else idle_model()

    def match(self, scene: Scene, model: Model, context: Context) -> Hypotheses:
        stencils, query = model.opened(Stencils.of), context.query
        objects = model.arrays["objects"][stencils.views]
        wanted = np.isin(objects, query.objects) | (not query.objects)
        left, top, right, bottom = _window(scene, query, float(stencils.sides.max()))
        size = right - left, bottom - top
        if min(size) < 4:
            return ()
        effort = math.sqrt(size[0] * size[1] / 1e6)
        sweeps = plan(stencils, np.flatnonzero(wanted).tolist(), size, query, self.budget * 1e9 * effort)
        if not sweeps:
            return ()
        levels = {level for sweep in sweeps for level in _levels(sweep, stencils)}
        fields = scene_fields(scene.pixels[top:bottom, left:right], levels, complex(left, top), context)
        peaks = find_peaks(sweeps, stencils, fields, context)
        first = math.ceil(max(effort, 1) * min(max(self.peaks / len(sweeps), FEWEST_PEAKS), MOST_PEAKS))
        parts = context.spread(
            lambda n: self._follow(sweeps[n], peaks[n], first, stencils, fields, context), range(len(sweeps))
        )
        fits = self._shortlist(self._credible(Fits.join(parts), stencils, scene, query), stencils, objects)
        return _hypotheses(
            Fits.join([fits, *_rivals(fits, ~wanted, stencils, fields)]), stencils, model.arrays
        )

    def _follow(
        self,
        sweep: Sweep,
        peaks: Array,
        count: int,
        stencils: Stencils,
        fields: Mapping[int, Field],
        context: Context,
    ) -> Fits:
        """Fit the best `count` peaks, and then more for as long as they are mostly sure."""
        field, parts = fields[sweep.level], list[Fits]()
        centres = field.origin + peaks / field.zoom
        peaks = peaks[context.query.allows_centre(_points(centres), sweep.side / field.zoom / 2)]
        while True:
            context.checkpoint()
            fits, peaks = poses_at(peaks[:count], sweep, stencils, field), peaks[count:]
            for level in _levels(sweep, stencils):
                fits = fitted(fits, stencils, fields[level])
            parts.append(fits)
            if not len(peaks) or 8 * np.count_nonzero(fits.likeness >= self.sure_likeness) < count:
                return Fits.join(parts)

    def _credible(self, fits: Fits, stencils: Stencils, scene: Scene, query: Query) -> Fits:
        """Less those that shrank to a speck, which anything fits, and the unsure ones that the border cuts."""
        shapes, rows = np.unique(fits.shapes, return_inverse=True)
        least = np.array([scale_range(stencils, shape, scene.size, query)[0] for shape in shapes])[rows]
        large = np.abs(fits.turns) > SHRINKAGE * least * stencils.sides[fits.shapes]
        return fits.take(
            large & ((fits.likeness >= self.sure_likeness) | (_inside(fits, stencils, scene) > MOSTLY))
        )

    def _shortlist(self, fits: Fits, stencils: Stencils, objects: Array) -> Fits:
        """The best few poses in each place that is sure, and in the least likely to be chance of the rest."""
        upright = np.abs(np.angle(fits.turns)) < 0.1
        fits = fits.take(np.argsort(-fits.likeness - TIE * upright, kind="stable"))
        kinds, sides = np.unique(objects, return_inverse=True)[1][fits.shapes], np.abs(fits.turns)
        reaches = 0.3 * sides * np.maximum(stencils.girths[fits.shapes], 0.2)
        _, leaders = rank_by_place(kinds, _points(fits.centres), reaches)
        sure = fits.likeness >= self.sure_likeness
        places = np.flatnonzero((leaders == np.arange(len(leaders))) & ~sure)
        # The larger a shape, the more rarely it fits by chance.
        rarity = (np.arctanh(fits.likeness[places]) + 3 * TIE * upright[places]) * np.minimum(
            sides[places], 200
        ) ** 0.25
        places = places[np.argsort(-rarity, kind="stable")]
        shots = self.long_shots / math.sqrt(max(len(np.unique(kinds)), 1))
        sure[places] = _ranks(kinds[places]) < shots * np.where(
            stencils.sketched[fits.shapes[places]], SKETCH_SHOTS, 1
        )
        rows = np.flatnonzero(sure[leaders] & (fits.likeness > fits.likeness[leaders] - RIVALLING))
        # Sweeps of neighbouring scales come to the same pose.
        octants = np.rint(np.angle(fits.turns[rows]) * 4 / math.pi) % 8
        poses = np.column_stack([leaders[rows], fits.shapes[rows], octants])
        rows = rows[np.sort(np.unique(poses, axis=0, return_index=True)[1])]
        return fits.take(rows[_ranks(leaders[rows]) < self.poses_per_place])


def _ranks(groups: Ints) -> Ints:
    """How many earlier ones are of each one's group."""
    return rank_by_place(groups, np.zeros((len(groups), 2)), np.ones(len(groups)))[0]


def _window(scene: Scene, query: Query, side: float) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of all that a shape with this side may cover, if the query wants it."""
    if query.region is None:
        return 0, 0, *scene.size
    margin = 0.75 * side * (query.scale[1] if query.scale else 4) + 4
    corners = query.region.corners[::2] + margin * np.array([[-1], [1]])
    left, top, right, bottom = np.clip(corners, 0, scene.size).astype(int).ravel().tolist()
    return left, top, right, bottom


def _levels(sweep: Sweep, stencils: Stencils) -> list[int]:
    """Its own, and one up to an octave finer, as far as the view has the detail. A sketch has none."""
    spare = round(2 * math.log2(stencils.details[sweep.shape] / sweep.side))
    finer = 0 if stencils.sketched[sweep.shape] else min(2, max(spare, 0), sweep.level)
    return sorted({sweep.level, sweep.level - finer}, reverse=True)


def _inside(fits: Fits, stencils: Stencils, scene: Scene) -> Floats:
    """The share of each pose's edges that lie in the scene."""
    probes = fits.centres[:, None] + fits.turns[:, None] * stencils.probes[fits.shapes, -1, 0, :24]
    (width, height), x, y = scene.size, probes.real, probes.imag
    shares: Floats = ((x > -1) & (x < width + 1) & (y > -1) & (y < height + 1)).mean(axis=1)
    return shares


def _rivals(fits: Fits, unwanted: Array, stencils: Stencils, fields: Mapping[int, Field]) -> list[Fits]:
    """Unwanted shapes where they fit about as well, so that a look-alike does not take a wanted name."""
    shapes, parts = np.flatnonzero(unwanted), []
    for row in range(len(fits.shapes) if len(shapes) else 0):
        level = min(fields, key=lambda level: abs(math.log(abs(fits.turns[row]) * zoom_of(level) / 32)))
        tried = fitted(fits.take(np.full(len(shapes), row))._replace(shapes=shapes), stencils, fields[level])
        parts.append(tried.take(tried.likeness > fits.likeness[row] - RIVALLING))
    return parts


def _points(places: Array) -> Floats:
    return np.column_stack([places.real, places.imag])


def _hypotheses(fits: Fits, stencils: Stencils, arrays: Mapping[str, Array]) -> Hypotheses:
    poses = np.tile(np.eye(3), (len(fits.shapes), 1, 1))
    poses[:, :2] = np.stack([_points(fits.turns), _points(1j * fits.turns), _points(fits.centres)], axis=2)
    views, transforms = stencils.views[fits.shapes], poses @ stencils.to_shape[fits.shapes]
    corners = project(transforms, _UNIT_SQUARE * arrays["sizes"][views, None])
    boxes = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]).tolist()
    names, keys, scores = arrays["objects"][views].tolist(), arrays["keys"][views].tolist(), fits.likeness**3
    return tuple(map(Hypothesis, names, map(Box._make, boxes), scores.tolist(), keys, transforms))
