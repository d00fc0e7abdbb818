"""The fine search: poses are read off at a sweep's peaks, and fitted to finer and finer fields."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from findling.matching.outlines.fields import UNIT, Field
from findling.matching.outlines.plan import Sweep
from findling.matching.outlines.stencils import Stencils, rung_for
from findling.matching.outlines.sweeps import UPRIGHT
from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.jit import kernel

TURNS_PER_PEAK = 4  # Nearly symmetric shapes answer to several, which only finer fields tell apart.
NEARLY = 0.8  # The least share of the best one's answer that the others have.
APART = 0.5  # In radians, between them.
STEPS = 4  # Of Gauss-Newton, on each field.
BOLDEST = 0.2  # The most that one step grows or turns a pose.
HOPELESS = 0.3  # A pose with less likeness takes no further step.

f32, c64 = np.float32, np.complex64


class Fits(NamedTuple):
    """Poses in the scene's pixels."""

    shapes: Ints
    centres: Array
    turns: Array
    likeness: Floats
    """The correlation of the shape's field with the scene's."""

    def take(self, rows: Ints | Bools) -> "Fits":
        return Fits._make(column[rows] for column in self)

    @classmethod
    def join(cls, parts: Sequence["Fits"]) -> "Fits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def as_points(places: Array) -> Floats:
    """(n, 2) x and y, from complex numbers."""
    return np.column_stack([places.real, places.imag])


def poses_at(places: Array, sweep: Sweep, stencils: Stencils, field: Field) -> Fits:
    """The sweep's best few poses at each of these places in its field."""
    probes = np.array(stencils.probes[sweep.shape, rung_for(sweep.side), :, : sweep.probes])
    turns = (sweep.side * sweep.turns).astype(c64)
    rows, poses = np.nonzero(_best_turns(field.values, probes, turns, places))
    centres = field.origin + places[rows].astype(complex) / field.zoom
    return Fits(
        np.full(len(rows), sweep.shape),
        centres,
        turns[poses].astype(complex) / field.zoom,
        np.ones(len(rows)),
    )


def fitted(fits: Fits, stencils: Stencils, field: Field) -> Fits:
    """Those that are not hopeless, moved to where they fit this field best."""
    centres, turns = (
        ((fits.centres - field.origin) * field.zoom).astype(c64),
        (fits.turns * field.zoom).astype(c64),
    )
    rungs = rung_for(np.abs(turns))
    likeness = _fit(field.values, stencils.samples, stencils.descent, fits.shapes, rungs, centres, turns)
    moved = field.origin + centres.astype(complex) / field.zoom, turns.astype(complex) / field.zoom
    return Fits(fits.shapes, *moved, likeness).take(likeness > HOPELESS)


@kernel
def _best_turns(field: Array, probes: Array, turns: Array, places: Array) -> Bools:
    """(places, turns) true for those that are worth a fit."""
    chosen, directions = np.zeros((len(places), len(turns)), np.bool_), turns / np.abs(turns)
    answers = np.zeros((len(places), len(turns)), f32)
    for pose in range(len(turns)):
        answers[:, pose] = UPRIGHT * UNIT * (np.abs(probes[1]) ** 2).sum() * (turns[pose].imag == 0)
        for k in range(probes.shape[1]):
            offset, value = turns[pose] * probes[0, k], directions[pose] * directions[pose] * probes[1, k]
            for i in range(len(places)):
                x, y = (
                    int(places[i].real + offset.real + f32(0.5)),
                    int(places[i].imag + offset.imag + f32(0.5)),
                )
                if 0 <= x < field.shape[2] and 0 <= y < field.shape[1]:
                    answers[i, pose] += value.real * f32(field[0, y, x]) + value.imag * f32(field[1, y, x])
    for i in range(len(places)):
        least = NEARLY * answers[i].max()
        for _ in range(TURNS_PER_PEAK):
            best = answers[i].argmax()
            chosen[i, best] |= answers[i, best] >= least
            for pose in range(len(turns)):
                if (directions[pose] * directions[best].conjugate()).real > np.cos(APART):
                    answers[i, pose] = -np.inf
    return chosen


@kernel
def _fit(
    field: Array, samples: Array, descent: Array, shapes: Ints, rungs: Ints, centres: Array, turns: Array
) -> Floats:
    """Moves `centres` and `turns`, and gives each one's likeness."""
    likeness, seen = np.zeros(len(shapes)), np.empty(samples.shape[-1], c64)
    for i in range(len(shapes)):
        stencil, centre, turn = samples[shapes[i], rungs[i]], centres[i], turns[i]
        for _ in range(STEPS + 1):
            correlation, gain = _look(field, stencil, centre, turn, seen)
            progress = correlation - likeness[i]
            if progress > 0:
                likeness[i], centres[i], turns[i] = correlation, centre, turn
            if progress < 0.005 or correlation < HOPELESS:
                break
            shift, change = _step(descent[shapes[i], rungs[i]], stencil[1], seen, gain)
            centre, turn = c64(centre - turn * shift), c64(turn * (1 - change))
    return likeness


@kernel
def _look(field: Array, stencil: Array, centre: complex, turn: complex, seen: Array) -> tuple[float, float]:
    """Fills `seen` with the field at the samples, turned back. Gives its correlation with them, and gain."""
    back = c64(turn.conjugate() / turn / UNIT)
    both = own = other = f32(1e-6)
    for k in range(len(seen)):
        value = stencil[1, k]
        seen[k] = _sample(field, centre + turn * stencil[0, k]) * back
        both += value.real * seen[k].real + value.imag * seen[k].imag
        own += value.real * value.real + value.imag * value.imag
        other += seen[k].real * seen[k].real + seen[k].imag * seen[k].imag
    return float(both / np.sqrt(own * (other + 0.02 * own))), float(both / own)


@kernel
def _sample(field: Array, at: complex) -> np.complex64:
    if not (0 <= at.real < field.shape[2] - 1 and 0 <= at.imag < field.shape[1] - 1):
        return c64(0)
    x, y = np.uint32(at.real), np.uint32(at.imag)
    right, down = f32(at.real) - f32(x), f32(at.imag) - f32(y)
    return c64(complex(_blend(field, 0, x, y, right, down), _blend(field, 1, x, y, right, down)))


@kernel
def _blend(
    field: Array, part: int, x: np.uint32, y: np.uint32, right: np.float32, down: np.float32
) -> np.float32:
    one = np.uint32(1)
    a, b = f32(field[part, y, x]), f32(field[part, y, x + one])
    c, d = f32(field[part, y + one, x]), f32(field[part, y + one, x + one])
    upper, lower = a + right * (b - a), c + right * (d - c)
    return upper + down * (lower - upper)


@kernel
def _step(descent: Array, values: Array, seen: Array, gain: float) -> tuple[complex, complex]:
    """The shift, and the growth and turn, by which the scene's field is off the shape's."""
    x = y = growth = turn = f32(0)
    undo = f32(1 / max(gain, 0.2))
    for k in range(len(seen)):
        residual = seen[k] * undo - values[k]
        x, y = x + (descent[0, k] * residual).real, y + (descent[1, k] * residual).real
        growth, turn = growth + (descent[2, k] * residual).real, turn + (descent[3, k] * residual).real
    return complex(x, y), complex(_bounded(float(growth)), _bounded(float(turn)))


@kernel
def _bounded(change: float) -> float:
    return min(max(change, -BOLDEST), BOLDEST)
