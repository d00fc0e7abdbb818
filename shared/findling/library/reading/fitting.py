"""From a chain to the pose, the print and the glyphs that explain its line best."""

import math
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import cv2
import numpy as np

from findling.library.halvings import Halvings
from findling.library.reading.alphabet import Alphabet, Print, Type
from findling.library.reading.decoding import Setting, decode, rendered
from findling.library.reading.strips import Line, strip_of
from findling.shared.arrays import Floats
from findling.shared.geometry import Box, scaling, translation

ROUGH, FINE = Print(12, 0.02), Print(24, 0.02)
BLURS, WEIGHTS = (0.0, 0.02, 0.04, 0.06, 0.085), (-1, 0, 1, 2, 3)
SAMPLE = 9  # In heights, of the part of a chain on which its units are chosen.
SHEARS, STRETCHES, ZOOMS = (-0.36, -0.18, 0.18, 0.36), (0.75, 0.87, 1.15, 1.33), (0.9, 1.1)
ODD = 0.05  # The likeness that a shear or a stretch must gain, for each unit of it.
LARGER = 0.15  # The same for larger units.
HOPELESS, PLAIN = 0.62, 0.92  # The rough likenesses between which other shapes are worth a try.
CLOSE = 0.07  # Rough likenesses that differ by less decide nothing.
ROUNDS = 4
BODY = 0.15  # In a line's units, around it: where stray ink counts against it.
STIFFNESS = 0.01  # Against a change of pose, as a share of one glyph's evidence for a shift.


def _about_middle(shear: float = 0.0, wider: float = 1.0, taller: float = 1.0) -> Floats:
    return np.array([[wider, shear, -shear / 2], [0, taller, (1 - taller) / 2], [0, 0, 1]])


_CHANGES = (
    [_about_middle(shear) for shear in SHEARS],
    [_about_middle(wider=wider) for wider in STRETCHES],
    [_about_middle(0, zoom, zoom) for zoom in ZOOMS],
)


@dataclass(frozen=True, eq=False)
class Fit:
    line: Line
    type: Type
    strip: Floats
    setting: Setting

    @classmethod
    def of(cls, grey: Halvings, line: Line, type: Type, play: int = 0) -> "Fit":
        strip = strip_of(grey, line, type)
        return cls(line, type, strip, decode(strip, type, play))

    @cached_property
    def rendering(self) -> Floats:
        return rendered(self.setting, self.type, self.strip.shape)

    @cached_property
    def likeness(self) -> float:
        return self.likeness_to(self.rendering)

    @property
    def places(self) -> Floats:
        """The middle of each glyph, in the line's units."""
        return self.setting.columns / self.type.print.resolution

    def likeness_to(self, rendering: Floats, start: float = 0.0, end: float | None = None) -> float:
        """The correlation over the line's body. Ink that no glyph explains counts against it."""
        alphabet, resolution = self.type.alphabet, self.type.print.resolution
        end = self.line.length if end is None else end
        rows = np.array([-BODY, 1 + BODY]) - alphabet.top
        columns = np.array([start - BODY, end + BODY]) + alphabet.half
        body = tuple(slice(*(resolution * ends).round().clip(0).astype(int)) for ends in (rows, columns))
        return correlation(self.strip[body], rendering[body])


def correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(np.vdot(first, second) / math.sqrt(np.vdot(first, first) * np.vdot(second, second) + 1e-9))


def rough_fits(grey: Halvings, chain: Line, alphabet: Alphabet) -> list[tuple[float, Line]]:
    """The likely units of a chain's line, each with the likeness that it gives a sample."""
    skipped = max(0.0, chain.length - SAMPLE) / 2
    sample = chain.between(skipped, chain.length - skipped)

    def tried(change: Floats) -> tuple[float, Floats]:
        oddness = abs(change[0, 1] / change[1, 1]) + abs(math.log(change[0, 0] / change[1, 1]))
        # In larger units, the same ink has more paper around it, which is easy to explain.
        doubt = ODD * oddness + LARGER * max(math.log(change[1, 1]), 0)
        return Fit.of(grey, sample.reshaped(change), alphabet[ROUGH]).likeness - doubt, change

    def improved(best: tuple[float, Floats]) -> tuple[float, Floats]:
        for changes, least in zip(_CHANGES, (HOPELESS - 0.1, HOPELESS, HOPELESS), strict=True):
            if least < best[0] < PLAIN:
                best = max(best, *(tried(best[1] @ change) for change in changes), key=itemgetter(0))
        return best

    spans = [tried(scaling(*[1 / (low - high)] * 2) @ translation(0, -high)) for high, low in alphabet.spans]
    least = max(likeness for likeness, _ in spans) - CLOSE
    fits = (improved(span) for span in spans if span[0] >= least)
    return [(likeness, chain.reshaped(change)) for likeness, change in fits]


def fine_fit(grey: Halvings, line: Line, type: Type) -> Fit:
    """Decode the line, and fit its pose and its print to what was read, in turns."""
    best = fit = Fit.of(grey, line, type, play=2)  # Its play flatters it, so it is no mark to beat.
    for round in range(ROUNDS):
        if not len(fit.places) or fit.likeness < HOPELESS:
            break
        fit = Fit.of(grey, fit.line.reshaped(_correction(fit)), _best_type(fit), play=1)
        gained = fit.likeness - best.likeness if round else math.inf
        best = fit if gained > 0 else best
        if gained < 0.25 * (1 - best.likeness) ** 2 + 0.002 or best.likeness > 0.98:
            break
    return best


def _best_type(fit: Fit) -> Type:
    """The blur, and then the weight, under which the same glyphs are most like the strip."""

    def likeness(print: Print) -> float:
        return fit.likeness_to(rendered(fit.setting, fit.type.alphabet[print], fit.strip.shape))

    print = max((fit.type.print._replace(blur=blur) for blur in BLURS), key=likeness)
    near = (weight for weight in WEIGHTS if abs(weight - print.weight) <= 1)
    return fit.type.alphabet[max((print._replace(weight=weight) for weight in near), key=likeness)]


def _correction(fit: Fit) -> Floats:
    """One Gauss-Newton step on the line's units: drop and height, each with a trend, and width and shear.

    Each glyph may also slide along the line and change its strength, so neither says anything of the pose.
    """
    type, setting, resolution = fit.type, fit.setting, fit.type.print.resolution
    inks = np.array(
        [np.roll(type.inks[g], d, axis=0) for g, d in zip(setting.glyphs, setting.drops, strict=True)]
    )
    count, rows, columns = inks.shape
    errors = (fit.strip - fit.rendering)[:, setting.columns[:, None] + np.arange(columns)].transpose(1, 0, 2)
    down, across = (resolution * slope for slope in np.gradient(inks, axis=(1, 2)))
    errors = errors - down * (setting.drops / resolution)[:, None, None]
    y = ((np.arange(rows, dtype=np.float32) + 0.5) / resolution + type.alphabet.top - 0.5)[:, None]
    x = (np.arange(columns, dtype=np.float32) + 0.5) / resolution - type.alphabet.half
    span = max(fit.line.length, 6.0)  # A short line tells little of a trend.
    along = ((fit.places - fit.line.length / 2) / span).astype(np.float32)[:, None, None]
    basis = [down, down * along, down * y, down * y * along, across * x, across * y, across, inks]
    slopes = np.stack([*basis, errors.astype(np.float32)], axis=1).reshape(count, 9, -1)
    sums = (slopes @ slopes.transpose(0, 2, 1)).astype(np.float64)
    sums[type.is_mark[setting.glyphs]] *= 0.01  # A mark may stand for any stray ink.
    own, shared = [6, 7], [0, 1, 2, 3, 4, 5, 8]
    links = sums[:, own][:, :, shared]
    free = np.linalg.solve(sums[:, own][:, :, own] + 1e-6 * np.eye(2), links)
    total = (sums[:, shared][:, :, shared] - links.transpose(0, 2, 1) @ free).sum(axis=0)
    step = -np.linalg.solve(total[:6, :6] + STIFFNESS * sums[:, 0, 0].mean() * np.eye(6), total[:6, 6])
    drop, tilt, taller, taper, wider, shear = np.clip(step, -0.3, 0.3).tolist()
    length = fit.line.length
    new = Box(0, 0, length / (1 + wider), 1).corners
    ends, heights = (np.array([-0.5, 0.5, 0.5, -0.5]) * length), new[:, 1] - 0.5
    sinks = drop + tilt * ends / span + heights * (taller + taper * ends / span)
    old = np.column_stack([length / 2 + ends + shear * heights, new[:, 1] + sinks])
    return np.asarray(cv2.getPerspectiveTransform(new.astype(np.float32), old.astype(np.float32)), np.float64)
