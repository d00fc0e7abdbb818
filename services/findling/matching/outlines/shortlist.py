"""Which of the fitted poses are worth a verifier's time."""

import math
from collections.abc import Mapping

import numpy as np

from findling.matching.outlines.fields import Field, zoom_of
from findling.matching.outlines.fits import Fits, as_points, fitted
from findling.matching.outlines.plan import scale_range
from findling.matching.outlines.stencils import Stencils
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.places import rank_by_place
from findling.shared.query import Query

SURE = 0.8  # Every place with this likeness is proposed, however many there are.
TIE = 0.03  # The likeness by which a turned pose must beat an upright one.
RIVALLING = 0.1  # Other poses and objects are proposed for a place if their likeness is within this.
SHRINKAGE = 0.8  # A fit may end at this share of the least scale that is sought.
MOSTLY = 0.7  # A pose that is not sure must have this share of its edges in the scene.
SKETCH_SHOTS = 3  # A sketch gets this many times the long shots, since its likeness says less.
# A large shape fits by chance more rarely: its likeness counts with this power of its side, up to a limit.
SIZE_POWER, LARGE = 0.33, 200
RIVAL_SIDE = 32  # In field pixels.


def credible(fits: Fits, stencils: Stencils, size: tuple[int, int], query: Query) -> Fits:
    """Less those that shrank to a speck, which anything fits, and the unsure ones that the border cuts."""
    shapes, rows = np.unique(fits.shapes, return_inverse=True)
    least = np.array([scale_range(stencils, shape, size, query)[0] for shape in shapes])[rows]
    large = np.abs(fits.turns) > SHRINKAGE * least * stencils.sides[fits.shapes]
    return fits.take(large & ((fits.likeness >= SURE) | (_inside(fits, stencils, size) > MOSTLY)))


def shortlist(fits: Fits, stencils: Stencils, objects: Ints, long_shots: int, per_place: int) -> Fits:
    """The best few poses in each place that is sure, and in some that are not. `objects` are the shapes'."""
    fits = fits.take(np.argsort(-fits.likeness - TIE * _upright(fits), kind="stable"))
    reaches = 0.3 * np.abs(fits.turns) * np.maximum(stencils.girths[fits.shapes], 0.2)
    _, leaders = rank_by_place(objects[fits.shapes], as_points(fits.centres), reaches)
    chosen = fits.likeness >= SURE
    unsure = np.flatnonzero((leaders == np.arange(len(leaders))) & ~chosen)
    chosen[unsure] = _long_shots(fits.take(unsure), stencils, objects, long_shots)
    rows = np.flatnonzero(chosen[leaders] & (fits.likeness > fits.likeness[leaders] - RIVALLING))
    # Sweeps of neighbouring scales come to the same pose.
    octants = np.rint(np.angle(fits.turns[rows]) * 4 / math.pi) % 8
    poses = np.column_stack([leaders[rows], fits.shapes[rows], octants])
    rows = rows[np.sort(np.unique(poses, axis=0, return_index=True)[1])]
    return fits.take(rows[_ranks(leaders[rows]) < per_place])


def with_rivals(fits: Fits, unwanted: Ints, stencils: Stencils, fields: Mapping[int, Field]) -> Fits:
    """These, and unwanted shapes that fit their places as well, so that no look-alike takes a wanted name."""
    parts = [fits]
    for row in np.flatnonzero(fits.likeness >= SURE) if len(unwanted) else ():
        level = min(fields, key=lambda at: abs(math.log(abs(fits.turns[row]) * zoom_of(at) / RIVAL_SIDE)))
        starts = fits.take(np.full(len(unwanted), row))._replace(shapes=unwanted)
        tried = fitted(starts, stencils, fields[level])
        parts.append(tried.take(tried.likeness > fits.likeness[row] - RIVALLING))
    return Fits.join(parts)


def _long_shots(fits: Fits, stencils: Stencils, objects: Ints, count: int) -> Bools:
    """Of each object's, those that are least likely to be chance."""
    owners, sides = objects[fits.shapes], np.minimum(np.abs(fits.turns), LARGE)
    rarity = (np.arctanh(fits.likeness) + 3 * TIE * _upright(fits)) * sides**SIZE_POWER
    order = np.argsort(-rarity, kind="stable")
    shares = np.where(stencils.sketched[fits.shapes], SKETCH_SHOTS, 1) / math.sqrt(len(set(owners)) or 1)
    chosen: Bools = _ranks(owners[order])[np.argsort(order)] < count * shares
    return chosen


def _upright(fits: Fits) -> Bools:
    upright: Bools = np.abs(np.angle(fits.turns)) < 0.1
    return upright


def _inside(fits: Fits, stencils: Stencils, size: tuple[int, int]) -> Floats:
    """The share of each pose's edges that lie in a scene of this size."""
    probes = fits.centres[:, None] + fits.turns[:, None] * stencils.probes[fits.shapes, -1, 0, :24]
    x, y = probes.real, probes.imag
    shares: Floats = ((x > -1) & (x < size[0] + 1) & (y > -1) & (y < size[1] + 1)).mean(axis=1)
    return shares


def _ranks(groups: Ints) -> Ints:
    """How many earlier ones are of each one's group."""
    return rank_by_place(groups, np.zeros((len(groups), 2)), np.ones(len(groups)))[0]
