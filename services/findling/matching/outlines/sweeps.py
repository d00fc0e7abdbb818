"""The coarse search: a few probes of a shape are added up at every pixel of a field, for each pose.

As in LINE-2D (Hinterstoisser et al., 2012), the answer to each direction is tabulated first, so that a
probe costs one addition of bytes. Unlike there, an edge across a probe counts against it.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from findling.matching.outlines.fields import UNIT, Field
from findling.matching.outlines.plan import Sweep
from findling.matching.outlines.stencils import Stencils, rung_for
from findling.shared.arrays import Array, Bytes, Floats
from findling.shared.context import Context, batches
from findling.shared.jit import kernel

DIRECTIONS = 8
GAIN = 15  # Answers run from 0 to twice this, so that eight add up within a byte.
REACH = 36  # In field pixels: no probe lies farther from its shape's centre.
STRIP, CHUNK = 400_000, 2048  # Pixels for one thread, and for one stay in the cache.
FAINTEST = 0.25  # The least share of a shape's answer to itself that makes a peak.
UPRIGHT = 0.06  # What an upright pose gets on top of that share.


class Peaks(NamedTuple):
    places: Array
    """Complex, in the field's pixels."""
    heights: Floats


class _Probes(NamedTuple):
    offsets: Array
    """(poses, probes) into a strip's flat answers, from the top left of a pixel's reach."""
    bonuses: Array
    least: int


def find_peaks(
    sweeps: Sequence[Sweep], stencils: Stencils, fields: Mapping[int, Field], context: Context
) -> list[Array]:
    """For each sweep, the places in its field where some pose answers better than around, best first."""
    strips = [
        (level, rows)
        for level in sorted({sweep.level for sweep in sweeps})
        for rows in batches(fields[level].values.shape[1], max(64, STRIP // fields[level].values.shape[2]))
    ]

    def search(strip: tuple[int, slice]) -> dict[int, Peaks]:
        level, rows = strip
        answers, found = _answers(fields[level].values, rows.start, rows.stop), {}
        for number, sweep in enumerate(sweeps):
            if sweep.level == level:
                context.checkpoint()
                offsets, bonuses, least = _probes(sweep, stencils, answers)
                places, heights = _crests(_sums(answers, offsets, bonuses), least)
                found[number] = Peaks(places + 1j * (rows.start - 1), heights)
        return found

    parts = context.spread(search, strips)
    return [_best_first([part[number] for part in parts if number in part]) for number in range(len(sweeps))]


def _best_first(parts: Sequence[Peaks]) -> Array:
    places, heights = map(np.concatenate, zip(*parts, strict=True))
    ordered: Array = places[np.argsort(~heights, kind="stable")]
    return ordered


def _probes(sweep: Sweep, stencils: Stencils, answers: Bytes) -> _Probes:
    points, values = stencils.probes[sweep.shape, rung_for(sweep.side), :, : sweep.probes]
    _, rows, columns = answers.shape
    moved = sweep.side * sweep.turns[:, None] * points
    x, y = np.clip(np.rint([moved.real, moved.imag]) + REACH, 0, 2 * REACH)
    angles = np.angle(values) + 2 * np.angle(sweep.turns)[:, None]
    directions = np.rint(angles * DIRECTIONS / math.tau) % DIRECTIONS
    offsets = (directions * rows + y) * columns + x
    own = GAIN * np.abs(values).sum()
    bonuses = (UPRIGHT * own * (sweep.turns.imag == 0)).astype(np.uint16)
    return _Probes(offsets.astype(np.uint64), bonuses, int(GAIN * sweep.probes + FAINTEST * own) + 1)


@kernel
def _answers(field: Array, top: int, bottom: int) -> Bytes:
    """(DIRECTIONS, rows, columns) for these rows and one more on either side, with `REACH` all round."""
    _, rows, columns = field.shape
    out = np.full((DIRECTIONS, bottom - top + 2 * REACH + 3, columns + 2 * REACH), GAIN, np.uint8)
    for direction in range(DIRECTIONS):
        angle = math.tau * direction / DIRECTIONS
        cos, sin = np.float32(GAIN / UNIT * math.cos(angle)), np.float32(GAIN / UNIT * math.sin(angle))
        for y in range(max(0, top - 1 - REACH), min(rows, bottom + 1 + REACH)):
            row, real, imaginary = out[direction, y - top + 1 + REACH, REACH:], field[0, y], field[1, y]
            for x in range(columns):
                row[x] = np.int32(
                    cos * np.float32(real[x]) + sin * np.float32(imaginary[x]) + np.float32(GAIN + 0.5)
                )
    return out


@kernel
def _sums(answers: Bytes, offsets: Array, bonuses: Array) -> Array:
    """The best pose's sum at each pixel. Rows are as long as the answers', and end in pixels of no use."""
    flat, rows, columns = answers.ravel(), answers.shape[1] - 2 * REACH - 1, answers.shape[2]
    best, total = np.zeros(rows * columns, np.uint16), np.empty(CHUNK, np.uint16)
    for start in range(0, len(best), CHUNK):
        part, source = best[start : start + CHUNK], flat[start:]
        for pose in range(len(offsets)):
            total[:] = bonuses[pose]
            for first in range(0, offsets.shape[1], 8):
                _add_eight(source, offsets[pose, first:], total[: len(part)])
            for i in range(len(part)):
                part[i] = max(part[i], total[i])
    return best.reshape(rows, columns)


@kernel
def _add_eight(source: Bytes, offsets: Array, total: Array) -> None:
    a, b, c, d = offsets[0], offsets[1], offsets[2], offsets[3]
    e, f, g, h = offsets[4], offsets[5], offsets[6], offsets[7]
    for signed in range(len(total)):
        i = np.uint64(signed)  # An index that cannot be negative needs no test, so the loop is vectorised.
        total[i] += np.uint8(
            source[a + i] + source[b + i] + source[c + i] + source[d + i]
            + source[e + i] + source[f + i] + source[g + i] + source[h + i]
        )  # fmt: skip


@kernel
def _crests(sums: Array, least: int) -> tuple[Array, Array]:
    rows, columns = sums.shape[0], sums.shape[1] - 2 * REACH
    places = np.empty((rows // 2 + 1) * (columns // 2 + 1), np.complex64)
    heights, tops, count = np.empty(len(places), np.uint16), np.zeros(columns, np.bool_), 0
    for y in range(1, rows - 1):
        above, row, below = sums[y - 1], sums[y], sums[y + 1]
        for x in range(columns):
            before = max(above[x], above[x + 1], above[x + 2], row[x], np.uint16(least))
            after = max(below[x], below[x + 1], below[x + 2], row[x + 2])
            tops[x] = (row[x + 1] > before) & (row[x + 1] >= after)
        for x in range(columns):
            if tops[x]:
                places[count], heights[count] = complex(x + 1, y), row[x + 1]
                count += 1
    return places[:count].copy(), heights[:count].copy()
