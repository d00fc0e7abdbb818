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

TOLL = 0.05  # Of a usual glyph's energy, for each glyph, so that one beats its own pieces.
WORTH = 0.25  # The share of its own energy that a glyph must gain.
MARK_WORTH = 0.35  # The same for a mark, beyond what its neighbours explain.
MARK_SHARES = 0.05, 0.6  # The most of its energy that it shares with them: within a glyph's box, and outside.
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
    drops = np.unique([-play, 0, play])
    matches = np.array([_windows(np.roll(strip, -drop, axis=0), type) @ type.by_column for drop in drops])
    matches[drops != 0] *= 0.985  # Of equals, the level one.
    gains = 2 * matches.max(axis=0) - type.energies

    def setting(glyphs: Ints, columns: Ints) -> Setting:
        return Setting(glyphs, columns, drops[matches[:, columns, glyphs].argmax(axis=0)], gains)

    glyphs, columns = _best_sequence(gains * ~type.is_mark, type)
    if type.is_mark.any():
        marks, places = _marks(setting(glyphs, columns), type, strip.shape)
        order = np.argsort(np.append(columns, places), kind="stable")
        glyphs, columns = np.append(glyphs, marks)[order], np.append(columns, places)[order]
    return setting(glyphs, columns)


def _windows(strip: Floats, type: Type) -> Floats:
    """For each column, what a glyph's canvas covers from there."""
    _, rows, width = type.inks.shape
    return np.ascontiguousarray(sliding_window_view(strip.T.ravel(), rows * width)[::rows])


def _best_sequence(gains: Floats, type: Type) -> tuple[Ints, Ints]:
    """Glyphs and their columns."""
    is_peak = (gains >= np.roll(gains, 1, axis=0)) & (gains >= np.roll(gains, -1, axis=0))
    peaks = gains * (is_peak & (gains > WORTH * type.energies))
    # By gain alone, parts of wide glyphs would crowd out a narrow one.
    columns, glyphs = np.nonzero(_highest(peaks, RIVALS) | _highest(peaks / type.energies, 1))
    worth = gains[columns, glyphs].astype(np.float64) - TOLL * np.median(type.energies)
    kerning = KERNING * type.print.resolution
    path = _longest_path(glyphs.copy(), columns.copy(), worth, type.inks, type.widths, kerning)
    return glyphs[path], columns[path]


def _marks(setting: Setting, type: Type, shape: tuple[int, ...]) -> tuple[Ints, Ints]:
    """Marks for the ink that is left. In the sequence, they would patch up glyphs that fit badly."""
    marks = np.flatnonzero(type.is_mark)
    shared = _windows(rendered(setting, type, shape), type) @ type.by_column[:, marks]
    left, energies = setting.gains[:, marks] - 2 * shared, type.energies[marks]
    distances = np.abs(np.arange(len(left))[:, None] - setting.columns)
    is_within = (distances < type.widths[setting.glyphs] / 2).any(axis=1, keepdims=True)
    left *= (left > MARK_WORTH * energies) & (shared < np.where(is_within, *MARK_SHARES) * energies)
    found = []
    while left.max() > 0:
        column, mark = divmod(int(left.argmax()), len(marks))
        found.append((marks[mark], column))
        clear = (type.widths[marks] + type.widths[marks[mark]]) / 2 + 1
        left[np.abs(np.arange(len(left)) - column)[:, None] < clear] = 0
    glyphs, columns = np.array(found, np.int64).reshape(-1, 2).T
    return glyphs, columns


def rendered(setting: Setting, type: Type, shape: tuple[int, ...]) -> Floats:
    canvas = np.zeros(shape, np.float32)
    for glyph, column, drop in zip(*(part.tolist() for part in setting[:3]), strict=True):
        ink = np.roll(type.inks[glyph], drop, axis=0) if drop else type.inks[glyph]
        canvas[:, column : column + ink.shape[1]] += ink
    return canvas


@kernel
def _highest(values: Floats, most: int) -> Bools:
    """The highest few positive values of each row."""
    chosen = np.zeros(values.shape, np.bool_)
    for row in range(len(values)):
        for _ in range(most):
            best, highest = -1, 0.0
            for column in range(values.shape[1]):
                if values[row, column] > highest and not chosen[row, column]:
                    best, highest = column, values[row, column]
            if best < 0:
                break
            chosen[row, best] = True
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
