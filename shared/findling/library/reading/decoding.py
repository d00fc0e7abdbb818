"""The glyphs that best explain a strip (Kopec and Chou, "Document Image Decoding", 1994).

A glyph's gain is the squared error that it takes away. The best sequence is a longest path, so touching
characters need no cutting apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from findling.library.reading.alphabet import Alphabet, Print, Type
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.jit import kernel

TOLL = 0.012  # Of a usual glyph's energy, for each glyph, so that one beats its own pieces.
WORTH = 0.25  # The share of its own energy that a glyph must gain.
RIVALS = 4  # Glyphs that are tried in each column.
KERNING = 0.4  # In a line's units, the most by which the boxes of neighbours overlap.


class Setting(NamedTuple):
    """Glyphs along a strip, from left to right."""

    glyphs: Ints
    columns: Ints
    """Where each one's canvas starts."""
    drops: Ints
    """How many rows lower it sits."""
    gains: Floats
    """(columns, glyphs) of every glyph everywhere."""


def decode(strip: Floats, type: Type, play: int = 0) -> Setting:
    """`play` is how many rows a glyph may also sit higher or lower."""
    _, rows, width = type.inks.shape
    drops = np.unique([-play, 0, play])
    by_drop = []
    for drop in drops:
        lifted = np.ascontiguousarray(np.roll(strip, -drop, axis=0).T).ravel()
        windows = np.ascontiguousarray(sliding_window_view(lifted, rows * width)[::rows])
        by_drop.append(2 * (windows @ type.by_column) - type.energies * np.float32(1.03 if drop else 1))
    gains = np.max(by_drop, axis=0)
    tolls = np.minimum(TOLL * np.median(type.energies), WORTH / 2 * type.energies)
    worthy = np.where(gains > WORTH * type.energies, gains, 0)
    # By gain alone, parts of large glyphs would crowd out a full stop.
    columns, glyphs = np.nonzero(_peaks(worthy, RIVALS) | _peaks(worthy / type.energies, RIVALS // 2))
    worth = gains[columns, glyphs].astype(np.float64) - tolls[glyphs]
    path = _longest_path(
        glyphs.copy(), columns.copy(), worth, type.inks, type.widths, KERNING * type.print.resolution
    )
    glyphs, columns = glyphs[path], columns[path]
    return Setting(glyphs, columns, drops[np.argmax([g[columns, glyphs] for g in by_drop], axis=0)], gains)


def rendered(setting: Setting, type: Type, shape: tuple[int, ...]) -> Floats:
    canvas = np.zeros(shape, np.float32)
    for glyph, column, drop in zip(*(part.tolist() for part in setting[:3]), strict=True):
        ink = np.roll(type.inks[glyph], drop, axis=0) if drop else type.inks[glyph]
        canvas[:, column : column + ink.shape[1]] += ink
    return canvas


@kernel
def _peaks(values: Floats, most: int) -> Bools:
    """In each column, the highest few of the glyphs whose positive value peaks there."""
    chosen = np.zeros(values.shape, np.bool_)
    for x in range(len(values)):
        here, before, after = values[x], values[max(x - 1, 0)], values[min(x + 1, len(values) - 1)]
        for _ in range(most):
            best, highest = -1, 0.0
            for glyph in range(len(here)):
                value = here[glyph]
                if value > highest and value >= max(before[glyph], after[glyph]) and not chosen[x, glyph]:
                    best, highest = glyph, value
            if best < 0:
                break
            chosen[x, best] = True
    return chosen


@kernel
def _longest_path(
    glyphs: Ints, columns: Ints, worth: Floats, inks: Floats, widths: Floats, kerning: float
) -> Ints:
    """Rows of the candidates. Ink that neighbours share is counted once."""
    count, span = len(glyphs), inks.shape[2]
    totals, previous = np.zeros(count), np.full(count, -1)
    far, best_far, last = 0, -1, -1
    for i in range(count):
        while columns[far] <= columns[i] - span:
            if best_far < 0 or totals[far] > totals[best_far]:
                best_far = far
            far += 1
        best, previous[i] = (totals[best_far] if best_far >= 0 else 0.0), best_far
        for j in range(i - 1, far - 1, -1):
            step, a, b = columns[i] - columns[j], glyphs[j], glyphs[i]
            overlap = (widths[a] + widths[b]) / 2 - step
            if totals[j] <= best or overlap > min(kerning, 0.5 * min(widths[a], widths[b]) + 1):
                continue
            shared = 0.0
            for y in range(inks.shape[1]):
                for x in range(span - step):
                    shared += inks[a, y, x + step] * inks[b, y, x]
            if totals[j] - 2 * shared > best:
                best, previous[i] = totals[j] - 2 * shared, j
        totals[i] = best + worth[i]
        if last < 0 or totals[i] > totals[last]:
            last = i
    path, length = np.empty(count, np.int64), 0
    while last >= 0:
        path[length], last = last, previous[last]
        length += 1
    return path[:length][::-1].copy()


def warm_up(alphabet: Alphabet) -> None:
    """Load the kernels, which the first scene would be timed for."""
    type = alphabet[Print(12)]
    decode(type.inks[0], type)
