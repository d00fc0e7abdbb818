"""Reading order and spaces."""

import math
from collections.abc import Sequence

import numpy as np

from findling.library.reading.glyphs import Glyph
from findling.library.reading.lines import ReadLine
from findling.shared.arrays import Floats
from findling.shared.geometry import project, rotation

SPACE, GUESSED_SPACE = 0.17, 0.26  # In a line's units: a gap's excess, with a font's bearings and without.
REGULAR = 0.1  # Of the pitch, by which the glyphs of a fixed pitch may be off their cells.


def in_rows(lines: Sequence[ReadLine]) -> list[list[ReadLine]]:
    """From top to bottom as the first line stands. Lines that go on from one another share a row."""
    upright = rotation(-lines[0].angle) if lines else rotation(0)
    rows: list[list[ReadLine]] = []
    for line in sorted(lines, key=lambda line: project(upright, line.corners)[:, 0].min()):
        if row := next((row for row in rows if _goes_on(row[-1], line)), None):
            row.append(line)
        else:
            rows.append([line])
    return sorted(rows, key=lambda row: project(upright, row[0].corners)[:, 1].mean())


def spaces_in(line: ReadLine, glyphs: Sequence[Glyph]) -> list[bool]:
    """For each character, whether a space comes before it."""
    own = [character.glyph for character in line.characters]
    steps = np.diff([character.place for character in line.characters])
    if not len(steps):
        return [False]
    is_typeset = all(glyph.bearings for glyph in own)
    if not is_typeset and _has_fixed_pitch(steps):
        return [False, *(steps > 1.5 * np.median(steps)).tolist()]
    digit = max((glyph.box.width for glyph in glyphs if glyph.text.isdigit()), default=0)
    rooms = np.array([glyph.bearings or _guessed_bearings(glyph, digit) for glyph in own])
    rooms += np.array([glyph.box.width / 2 for glyph in own])[:, None]
    excess = steps - rooms[:-1, 1] - rooms[1:, 0]
    is_sure = np.array([is_typeset or glyph.box.width > 0.3 for glyph in own])  # Bars and marks were guessed.
    telling = is_sure[:-1] & is_sure[1:]
    tracking = np.quantile(excess[telling], 0.4, method="lower") if telling.any() else 0.15
    # With only a few glyphs, a wide gap is sooner a space than the usual one.
    tracking = min(tracking, 0.08 * len(steps) + (0 if is_typeset else 0.25))
    return [
        False,
        *(excess - tracking > (SPACE if is_typeset else GUESSED_SPACE) + max(tracking, 0) / 3).tolist(),
    ]


def _goes_on(first: ReadLine, second: ReadLine) -> bool:
    corners = project(np.linalg.inv(first.line.pose), second.corners)
    is_parallel = math.cos(math.radians(first.angle - second.angle)) > 0.97
    return is_parallel and abs(corners[[0, 3], 1].mean() - 0.5) < 0.5


def _has_fixed_pitch(steps: Floats) -> bool:
    cells = steps / np.median(steps)
    return len(steps) >= 4 and bool((np.abs(cells - np.maximum(cells.round(), 1)) < REGULAR).all())


def _guessed_bearings(glyph: Glyph, digit: float) -> tuple[float, float]:
    """Digits all take the widest one's room. A display's 1 is a bare bar, at either side of it."""
    spare = digit - glyph.box.width if glyph.text.isdigit() else 0.0
    room = spare if spare > 0.6 * digit else spare / 2
    return room, room
