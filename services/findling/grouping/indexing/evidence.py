"""How a group of the index compares with a probe: roughly for many groups, and in full for the likeliest."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from findling.grouping.indexing.codes import COLOURS, SIGNATURE, codes, forms_of, unit
from findling.grouping.indexing.groups import AMPLE
from findling.grouping.indexing.probes import LIGHTS, TINTED
from findling.grouping.statistics import BRIGHTNESSES, TINTS
from findling.shared.arrays import Array, Bytes, Floats, Ints

Probe = Mapping[str, Array]

ROUGH_WEIGHTS = {
    "unlikeness": -8.0,
    "wall": 9.5,
    "raggedness": 1.0,
    "wrong elongation": -1.5,
    "wrong raggedness": -3.0,
    "area": 0.8,
}
TRACE = 0.004  # A bin with this share of a histogram is half in its palette.


def rough_merits(rows: Bytes, probe: Probe) -> Floats:
    """By colour and form alone."""
    likeness, forms = (probe["roots"] @ _roots(rows).T).max(axis=0), forms_of(rows)
    wrong, area = np.abs(_departures(forms, probe)), np.minimum(forms[:, 3], np.log(AMPLE))
    columns = np.column_stack([np.log(1.03 - likeness), forms[:, 0], forms[:, 2], wrong, area])
    merits: Floats = columns @ list(ROUGH_WEIGHTS.values())
    return merits


def full_evidence(rows: Bytes, probe: Probe) -> tuple[Floats, Ints]:
    """The ranker's columns for each group, and which of the probe's signatures it fits best."""
    forms, (patterns, fits) = forms_of(rows), _pattern(rows, probe["signatures"])
    columns = [*_colour(_roots(rows), probe["roots"]), *forms.T, *_departures(forms, probe).T, *patterns]
    columns += [*probe["shapes"].mean(axis=0), *probe["share"]]
    return np.array(np.broadcast_arrays(*columns), np.float32).T, fits


def _roots(rows: Bytes) -> Floats:
    return unit(codes().colours.decode(rows[:, COLOURS]))


def _departures(forms: Floats, probe: Probe) -> Floats:
    """Of elongation and raggedness, from the range that the views have."""
    departures: Floats = forms[:, 1:3] - np.clip(forms[:, 1:3], *probe["shapes"])
    return departures


class _Tone(NamedTuple):
    """What is left of a histogram when a cast or a shadow moves all of it."""

    tint: Array
    """The mean, as a complex number."""
    tint_spread: Floats
    brightness: Floats
    brightness_spread: Floats
    rarity: Floats

    @classmethod
    def of(cls, histograms: Floats) -> "_Tone":
        x, y, tint_square, brightness, brightness_square, rarity = _bin_values() @ histograms.T
        tint_spread = np.log(np.maximum(tint_square - x**2 - y**2, 0) + 0.003) / 2
        brightness_spread = np.log(np.maximum(brightness_square - brightness**2, 0) + 0.03) / 2
        return cls(x + 1j * y, tint_spread, brightness, brightness_spread, rarity)


@cache
def _bin_values() -> Floats:
    tints, brightness = np.tile(TINTS * abs(TINTS), len(BRIGHTNESSES)), np.log(BRIGHTNESSES + 20.0)
    brightness, rarity = brightness.repeat(len(TINTS)), np.log(codes().rarities)
    values = np.array([tints.real, tints.imag, abs(tints) ** 2, brightness, brightness**2, rarity])
    return codes().colours.turned(values)


def _colour(roots: Floats, wanted: Floats) -> list[Floats]:
    """`wanted` has each view under each of the lights, of which the first is its own."""
    likeness, seen, relit = wanted @ roots.T, codes().histograms(roots), codes().histograms(wanted)
    palette, given = relit.mean(axis=0), relit[:: len(LIGHTS)].mean(axis=0, keepdims=True)
    tone, own = _Tone.of(seen), _Tone.of(given)
    gap, vividness = abs(tone.tint - own.tint), abs(own.tint)
    aside = np.sqrt(np.maximum(gap**2 - (abs(tone.tint) - vividness) ** 2, 0))
    return [
        np.log(1.02 - likeness.max(axis=0)),
        np.log(1.02 - likeness[:: len(TINTED)].max(axis=0)),
        likeness.mean(axis=0),
        seen @ (palette / (palette + TRACE)),
        (seen / (seen + TRACE)) @ given[0],
        np.log(gap + 0.03),
        np.log((abs(tone.tint) + 0.08) / (vividness + 0.08)),
        aside / (vividness + 0.15),
        np.sqrt(vividness),
        *own[1:],
        *(theirs - its for theirs, its in zip(tone[1:], own[1:], strict=True)),
    ]


def _pattern(rows: Bytes, views: Floats) -> tuple[list[Floats], Ints]:
    book = codes().signatures
    groups = book.decode(rows[:, SIGNATURE])
    merits = groups @ views.T - (views**2).sum(axis=1) / 2
    fits = merits.argmax(axis=1)
    # Each axis is of the cover alone or of the pattern alone.
    cover = (book.axes[3::4] ** 2).sum(axis=0) > 0.5
    parts = np.array([cover, ~cover], np.float32)
    seen, own, both = parts @ (groups**2).T, (parts @ (views**2).T)[:, fits], parts @ (groups * views[fits]).T
    errors = np.log(np.maximum(seen + own - 2 * both, 0) + np.array([[0.02], [0.05]]))
    return [*errors, *both, seen[1], own[1], merits.max(axis=1) - merits.mean(axis=1)], fits
