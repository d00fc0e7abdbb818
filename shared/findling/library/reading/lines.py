"""The lines of a scene: chains are read in order of promise, and compete for their places."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import cv2
import numpy as np

from findling.library.halvings import Halvings
from findling.library.reading.alphabet import Alphabet, Print
from findling.library.reading.chains import Chain, find_chains
from findling.library.reading.characters import Character, characters_of
from findling.library.reading.fitting import CLOSE, FINE, HOPELESS, Fit, fine_fit, rough_fits
from findling.library.reading.strips import Line
from findling.shared.arrays import Bytes, Floats
from findling.shared.context import Context
from findling.shared.geometry import scaling, translation
from findling.shared.query import Query

PATIENCE = 30  # After this many chains in a row that read as nothing, the less promising are left.
UPRIGHT = 0.012  # The likeness that a line must gain to be read against the others, or upside down.
# The likeness that a line needs: with many sharp glyphs; in addition for a single one, which chance makes;
# and for each unit of blur, under which glyphs look like anything.
LIKE, ALONE, VAGUE = 0.76, 0.17, 1.0
SMALLEST = 7  # Pixels to a line's unit.
# No chain is read in the place of a line with this likeness; or with that, once it has beaten a rival.
SETTLED, PROVEN = 0.975, 0.9
TAKEN = 0.3  # The share of either of two lines from which they are rivals.
ENDS = 2.0  # In a line's units, how far it is read beyond its chain, which lacks marks and broken glyphs.


@dataclass(frozen=True, eq=False)
class ReadLine:
    line: Line
    """In whose units the characters' places are."""
    print: Print
    characters: list[Character]
    span: tuple[float, float]
    """Where they start and end."""
    likeness: float

    @classmethod
    def of(cls, fit: Fit) -> "ReadLine | None":
        if not (characters := characters_of(fit)):
            return None
        first, last = characters[0], characters[-1]
        span = first.place + first.glyph.box.x, last.place - last.glyph.box.x
        return cls(fit.line, fit.type.print, characters, span, fit.likeness_to(fit.rendering, *span))

    @cached_property
    def corners(self) -> Floats:
        return self.line.between(*self.span).corners

    @cached_property
    def angle(self) -> float:
        return _angle_of(self.line)

    @cached_property
    def substance(self) -> float:
        """How many glyphs it has. Bars and dots are everywhere, and # or * fits any speckle."""
        named = (
            one.glyph for one in self.characters if not one.glyph.text.isascii() or one.glyph.text.isalnum()
        )
        return sum(min(1.0, 2.5 * glyph.box.width * glyph.box.height) for glyph in named)

    @property
    def unit_area(self) -> float:
        return _area(self.line.corners) / self.line.length

    @property
    def is_text(self) -> bool:
        least = LIKE + ALONE / math.sqrt(max(self.substance, 0.7)) + VAGUE * self.print.blur
        usual = float(np.median([one.likeness for one in self.characters]))
        is_legible = self.substance > 0 and self.unit_area >= SMALLEST**2
        return is_legible and min(self.likeness, usual) >= min(least, 0.98)

    def merit(self, favour: float = 0.0) -> float:
        """Grows with the area that it explains, so that a line beats its own pieces."""
        areas = (one.glyph.box.width * one.glyph.box.height for one in self.characters)
        explained = sum(area * min(1.0, 2.5 * area) for area in areas) * self.unit_area
        return explained / (1.03 - self.likeness - favour) ** 2


def read_lines(pixels: Bytes, alphabet: Alphabet, context: Context) -> list[ReadLine]:
    """Best first."""
    grey = Halvings(_most_telling_grey(pixels))
    found: list[ReadLine] = []
    proven: set[ReadLine] = set()
    failures = 0
    for chain in find_chains(grey):
        context.checkpoint()
        corners = Line(chain.pose, chain.length, chain.light).corners
        settled = (line for line in found if line.likeness >= (PROVEN if line in proven else SETTLED))
        if sum(_covered(corners, line.corners) for line in settled) > 0.7:
            continue
        line = _read(grey, chain, alphabet, found[0].angle if found else 0.0, context.query)
        rivals = [other for other in found if line and _are_rivals(line, other)]
        proven.update(rival for rival in rivals if line and line.merit() > rival.merit() / 4)
        if line and line.merit() > sum(rival.merit() for rival in rivals):
            found = sorted([*(one for one in found if one not in rivals), line], key=lambda one: -one.merit())
            failures = 0
        elif (failures := failures + 1) > PATIENCE:
            break
    return [line for rank, line in enumerate(found) if not _crosses(line, found[:rank])]


def _read(
    grey: Halvings, chain: Chain, alphabet: Alphabet, usual_angle: float, query: Query
) -> ReadLine | None:
    """The chain read in the better of its two directions, if either gives text."""
    ahead = Line(chain.pose, chain.length, chain.light)
    ways = ahead, ahead.reshaped(translation(0, 1) @ scaling(-1, -1))
    allowed = Query(angle=query.angle).allows_pose(np.ones(2), np.array(list(map(_angle_of, ways))), (1, 5))
    roughs = [rough_fits(grey, way, alphabet) for way in compress(ways, allowed)]
    least = max([HOPELESS + 0.05, *(likeness - CLOSE for fits in roughs for likeness, _ in fits)])
    lines = []
    for fits in roughs:
        for likeness, rough in sorted(fits, key=lambda fit: -fit[0]):
            if likeness >= least and (line := _followed(grey, rough, alphabet)) and line.is_text:
                lines.append(line)
                if line.likeness >= SETTLED - 0.02:
                    break

    def merit(line: ReadLine) -> float:
        return line.merit(UPRIGHT / 2 * math.cos(math.radians(line.angle - usual_angle)))

    return max(lines, key=merit, default=None)


def _followed(grey: Halvings, line: Line, alphabet: Alphabet) -> ReadLine | None:
    """A line fitted, and fitted again for as long as its glyphs prove to end elsewhere."""
    type, read = alphabet[FINE], None
    for _ in range(4):
        fit = fine_fit(grey, line, type)
        if fit.likeness < LIKE - 0.03:
            break
        read = ReadLine.of(Fit.of(grey, fit.line.between(-ENDS, fit.line.length + ENDS), fit.type, play=1))
        if not read or np.abs(np.subtract(read.span, (ENDS, ENDS + fit.line.length))).max() < 0.6:
            break
        line, type = read.line.between(*read.span), fit.type
    return read


def _are_rivals(first: ReadLine, second: ReadLine) -> bool:
    return max(_covered(first.corners, second.corners), _covered(second.corners, first.corners)) > TAKEN


def _crosses(line: ReadLine, better: list[ReadLine]) -> bool:
    """Whether it runs through many lines, as a column of their like characters does, and so rivals none."""
    return sum(_covered(line.corners, other.corners) for other in better) > TAKEN


def _most_telling_grey(pixels: Bytes) -> Bytes:
    """The mix of colours that changes most between near pixels, so that red on green has contrast."""
    step = max(1, round(math.sqrt(pixels.size / 100_000)))
    few = pixels[::step, ::step].astype(np.float32)
    changes = (few[:, 1:] - few[:, :-1]).reshape(-1, 3)
    mix = np.linalg.eigh(changes.T @ changes + 1)[1][:, -1]
    mix /= math.copysign(np.abs(mix).sum(), mix.sum())
    return np.asarray(cv2.transform(pixels, np.append(mix, -255 * mix[mix < 0].sum())[None]), np.uint8)


def _angle_of(line: Line) -> float:
    (left, top), (right, level) = line.corners[:2].tolist()
    return math.degrees(math.atan2(top - level, right - left))


def _area(corners: Floats) -> float:
    return cv2.contourArea(corners.astype(np.float32))


def _covered(corners: Floats, by: Floats) -> float:
    shared, _ = cv2.intersectConvexConvex(corners.astype(np.float32), by.astype(np.float32))
    return max(shared, 0) / max(_area(corners), 1e-6)
