"""A scene's text, and a detection for each of its characters."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from findling.library.reading.alphabet import Alphabet
from findling.library.reading.characters import Character
from findling.library.reading.layout import in_rows, spaces_in
from findling.library.reading.lines import ReadLine, read_lines
from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.geometry import Box, project, scale_and_angle, scaling, translation, warp
from findling.shared.products import Detection, Mask, RunnerUp, Scene

UNREAD = (
    "\N{REPLACEMENT CHARACTER}"  # Stands for a character that is not wanted, or is below the minimum score.
)
AMBIGUOUS = 0.25  # A rival with this share of the winner's score makes it ambiguous.


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadCharacter(Detection):
    character: str
    """What its object's name stands for."""
    line: int
    """From 0."""
    offset: int
    """Its index in the scene's text."""


def read_text(scene: Scene, alphabet: Alphabet, context: Context) -> tuple[str, tuple[ReadCharacter, ...]]:
    """The text, and its characters with the best first."""
    region = (context.query.region or Box(0, 0, *scene.size)).clipped(*scene.size)
    left, top, width, height = map(int, region)
    pixels = np.ascontiguousarray(scene.pixels[top : top + height, left : left + width])
    lines = read_lines(pixels, alphabet, context) if pixels.size else []
    rows = ([(line, word) for line in row for word in _words(line, alphabet)] for row in in_rows(lines))
    text, found = "", []
    for number, row in enumerate(filter(None, rows)):
        for index, (line, word) in enumerate(row):
            text += " " if index else "\n" if text else ""
            pose = translation(left, top) @ line.line.pose
            for character in word:
                is_read = character.glyph.wanted and character.score >= (context.query.min_score or 0)
                if is_read:
                    found.append(_detection(character, pose, scene.size, number, len(text)))
                text += character.glyph.text if is_read else UNREAD
    return text, tuple(sorted(found, key=lambda character: -character.score))


def _words(line: ReadLine, alphabet: Alphabet) -> list[list[Character]]:
    """Those with a character that is wanted."""
    ends = [0, *np.flatnonzero(spaces_in(line, alphabet.glyphs)).tolist(), len(line.characters)]
    words = (line.characters[start:end] for start, end in pairwise(ends))
    return [word for word in words if any(character.glyph.wanted for character in word)]


def _detection(
    character: Character, pose: Floats, size: tuple[int, int], line: int, offset: int
) -> ReadCharacter:
    glyph, rival = character.glyph, character.rival
    placed = pose @ translation(character.place, character.drop)
    transform = placed @ glyph.placement
    middle = np.array([glyph.box.center])
    scale, angle = scale_and_angle(transform, project(np.linalg.inv(glyph.placement), middle)[0])
    x, y = project(placed, middle)[0].tolist()
    whole = Box.around(project(placed, glyph.box.corners))
    box = whole.clipped(*size)
    rows, columns = glyph.ink.shape
    from_ink = (
        placed @ translation(*glyph.box[:2]) @ scaling(glyph.box.width / columns, glyph.box.height / rows)
    )
    left, top = min(int(box.x), size[0] - 1), min(int(box.y), size[1] - 1)
    span = (
        max(1, min(math.ceil(box.x + box.width), size[0]) - left),
        max(1, min(math.ceil(box.y + box.height), size[1]) - top),
    )
    return ReadCharacter(
        object=glyph.view.object,
        view=glyph.view.name,
        score=character.score,
        box=box,
        center=(x, y),
        scale=float(scale),
        angle=float(angle),
        visible=box.width * box.height / (whole.width * whole.height),
        transform=transform / transform[2, 2],
        mask=Mask(left, top, warp(glyph.ink, translation(-left, -top) @ from_ink, span) > 0.4, size),
        runner_up=rival and RunnerUp(rival[0].view.object, rival[1]),
        ambiguous=rival is not None and rival[1] > AMBIGUOUS * character.score,
        character=glyph.text,
        line=line,
        offset=offset,
    )
