"""Which poses of which shapes are swept over a scene, within a budget."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from findling.matching.outlines.fields import zoom_of
from findling.matching.outlines.stencils import PROBES, Stencils
from findling.shared.arrays import Array
from findling.shared.query import Query

PLAY = 2.8  # Neighbouring poses are this far apart, in field pixels per side. Less misses fewer, more slowly.
# A shape's side in the field grows with its side in the scene, where there is more detail and less room.
ICON_SIDE, FIELD_SIDE, GROWTH, LONGEST_SIDE = 16, 11.0, 0.4, 32.0
SKETCH_SIDE = 20.0
SMALLEST, SMALLEST_SKETCH = 13, 36  # In the scene's pixels.
SPECKS = 180  # In a large scene, no view is sought smaller than it was given and than this part of the side.
LARGEST_SCALE = 4.0
OVERHEAD, SET_UP = 100, 2e7  # Additions that a sweep is worth besides its own: at each place, and once.
# Icons and sketched things mostly stand upright: a turn is as odd as this many half octaves of scale.
LARGEST_ICON, TURNED = 48, 4.0


class Sweep(NamedTuple):
    shape: int
    level: int
    side: float
    """In pixels of that level's field."""
    turns: Array
    """The poses, as multiples of `side`."""

    @property
    def probes(self) -> int:
        return min(PROBES, 8 * round(0.35 * self.side))


class _Band(NamedTuple):
    """Half an octave of a shape's scales, either upright or turned."""

    oddness: float
    shape: int
    scale: float
    upright: bool


def plan(
    stencils: Stencils, shapes: Sequence[int], size: tuple[int, int], query: Query, budget: float
) -> list[Sweep]:
    """The likeliest sweeps that `budget` additions pay for, on a scene of this width and height."""
    bands = sorted(band for shape in shapes for band in _bands(stencils, shape, size, query))
    sweeps: dict[tuple[int, float], Sweep] = {}
    for band in bands:
        if budget < SET_UP:
            break
        sweep, earlier = _sweep(stencils, band, query), sweeps.get((band.shape, band.scale))
        places = size[0] * size[1] * zoom_of(sweep.level) ** 2
        cost = places * sweep.probes * len(sweep.turns) + (0 if earlier else places * OVERHEAD + SET_UP)
        if len(sweep.turns) and (cost <= budget or not sweeps):
            turns = np.append(earlier.turns, sweep.turns) if earlier else sweep.turns
            sweeps[band.shape, band.scale], budget = sweep._replace(turns=turns), budget - cost
    return list(sweeps.values())


def scale_range(stencils: Stencils, shape: int, size: tuple[int, int], query: Query) -> tuple[float, float]:
    """The least and the greatest scale at which a shape is sought."""
    side, girth = float(stencils.sides[shape]), math.sqrt(stencils.girths[shape])
    if query.scale:
        return max(query.scale[0], SMALLEST / 2 / side), query.scale[1]
    if stencils.sketched[shape]:
        return max(SMALLEST_SKETCH / girth, max(size) / 20) / side, math.inf
    return min(1, max(SMALLEST, math.sqrt(size[0] * size[1]) / SPECKS) / side / girth), LARGEST_SCALE


def _bands(stencils: Stencils, shape: int, size: tuple[int, int], query: Query) -> Iterator[_Band]:
    side, sketched = float(stencils.sides[shape]), bool(stencils.sketched[shape])
    fitting = 1.2 * min(max(size), min(size) / stencils.girths[shape]) / side
    least, most = scale_range(stencils, shape, size, query)
    # A sketch says nothing of the object's size, and a large one costs least.
    likeliest = min(max(fitting if sketched else 1, least), most)
    turned = TURNED if sketched or side <= LARGEST_ICON else 0.5
    for step in range(
        round(2 * math.log2(least / likeliest)), round(2 * math.log2(min(most, fitting) / likeliest)) + 1
    ):
        for upright in (True, False):
            yield _Band(abs(step) + (0 if upright else turned), shape, likeliest * 2 ** (step / 2), upright)


def _sweep(stencils: Stencils, band: _Band, query: Query) -> Sweep:
    in_scene = float(stencils.sides[band.shape]) * band.scale
    wanted = min(FIELD_SIDE * (in_scene / ICON_SIDE) ** GROWTH, LONGEST_SIDE)
    wanted = max(wanted, stencils.coarsest(band.shape))
    level = max(
        0, round(2 * math.log2(in_scene / (SKETCH_SIDE if stencils.sketched[band.shape] else wanted)))
    )
    side = in_scene * zoom_of(level)
    scales, angles = math.ceil(math.log(2) / 2 * side / PLAY), 4 * math.ceil(math.pi / 2 * side / PLAY)
    factors = 2 ** ((np.arange(scales) - scales // 2) / scales / 2)
    degrees = np.zeros(1) if band.upright else np.arange(1, angles) * 360 / angles
    factors, degrees = np.repeat(factors, len(degrees)), np.tile(degrees, scales)
    allowed = query.allows_pose(band.scale * factors, degrees, (2 ** (0.26 / scales), 181 / angles))
    return Sweep(band.shape, level, side, (factors * np.exp(-1j * np.radians(degrees)))[allowed])
