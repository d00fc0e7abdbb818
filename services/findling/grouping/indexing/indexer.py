"""The indexer of plain objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.grouping.growth import shape_of
from findling.grouping.indexing.codes import (
    CODEBOOK,
    COLOURS,
    FRAME,
    SIGNATURE,
    ColourIndex,
    codes,
    forms_of,
    unit,
)
from findling.grouping.indexing.groups import AMPLE, distinct_groups
from findling.grouping.indexing.parts import parts_of
from findling.grouping.looks import relit
from findling.shared import polar
from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.codebooks import shipped
from findling.shared.context import Context
from findling.shared.figure import Figure
from findling.shared.indexing import Leads, owners_of, unpack_frames
from findling.shared.model import Model
from findling.shared.products import Regions
from findling.shared.stages import Product
from findling.shared.views import EnrolledView, View

GAINS, CAST = (1.0, 0.8, 0.62, 1.2), 0.07  # Views are also seen in these lights, white and tinted six ways.
_TINTS = np.vstack([np.ones(3), 1 + CAST * np.cos(np.pi / 3 * (np.arange(6)[:, None] + [0, 2, 4]))])
LIGHTS = np.concatenate([gain * _TINTS for gain in GAINS])
PART_EFFORT = 0.4  # A part is judged against this share of the groups that the whole is.

# Log-odds for each unit of evidence: first of colour and form, then of the polar signature.
FORM_WEIGHTS = {
    "unlikeness": -8.0,
    "wall": 9.5,
    "raggedness": 1.0,
    "wrong raggedness": -3.0,
    "wrong elongation": -1.5,
    "area": 0.8,
}
SIGNATURE_WEIGHTS = {"wrong outline": -2.1, "wrong pattern": -5.5, "wrong contrast": 2.0, "contrast": 5.0}


@dataclass(frozen=True)
class RegionIndexer:
    reads: ClassVar[tuple[Product, ...]] = ("regions",)

    groups: int = 170
    """How many a picture keeps, at 49 bytes each."""
    parts: int = 3
    """How many parts of a view are looked for too."""
    by_colour: float = 0.06
    """The share of a table's groups that faiss finds for each brightness, and whose form is then judged."""
    by_form: float = 0.025
    """The share whose signature is compared too."""
    fewest: int = 200
    """Neither is fewer than this."""

    @property
    def version(self) -> str:
        return f"1-{self.groups}-{shipped(CODEBOOK)[0]}"

    def compress(self, regions: Regions, size: tuple[int, int], budget: float) -> Bytes:
        return codes().encode(distinct_groups(regions, round(self.groups * budget)), size)

    def compile(self, views: Sequence[EnrolledView], context: Context) -> list[Model]:
        """A probe of the whole views, then one of their largest parts, of their next largest, and so on."""
        parts = [parts_of(one.view, one.regions, self.parts) if one.regions else [] for one in views]
        probes = [_probe([one.view for one in views], 1.0, context)]
        for turn in range(max(map(len, parts))):
            some = [own[turn] if turn < len(own) else one.view for own, one in zip(parts, views, strict=True)]
            probes.append(_probe(some, PART_EFFORT, context))
        return probes

    def shortlist(self, table: Model, probe: Model, context: Context) -> Leads:
        rows, wanted = table.arrays["rows"], probe.arrays
        if not len(rows):
            return Leads.none()
        found = table.opened(ColourIndex).likest(wanted["means"], self._share(self.by_colour, rows, probe))
        forms = _form_evidence(rows[found], wanted["roots"], wanted["shapes"])
        merits = forms @ list(FORM_WEIGHTS.values())
        best = np.argsort(-merits, kind="stable")[: self._share(self.by_form, rows, probe)]
        found, pictures = found[best], owners_of(table, found[best])
        fits, signatures = _signature_evidence(rows[found], wanted["signatures"])
        views, rays = np.divmod(fits, polar.RAYS)
        discs = _discs(rows[found], table.arrays["sizes"][pictures])
        poses = discs @ polar.TURNS[rays] @ wanted["to_disc"][views]
        return Leads(pictures, views, poses, merits[best] + signatures @ list(SIGNATURE_WEIGHTS.values()))

    def _share(self, share: float, rows: Bytes, probe: Model) -> int:
        return max(self.fewest, round(share * float(probe.arrays["effort"][0]) * len(rows)))


def _probe(views: Sequence[View], effort: float, context: Context) -> Model:
    histograms, shapes, signatures, to_disc = map(np.array, zip(*context.spread(_look, views), strict=True))
    dim = LIGHTS.mean(axis=1) < 0.9
    means = np.array([histograms[:, lights].mean(axis=(0, 1)) for lights in (dim, ~dim)])
    turned = np.stack([np.roll(signatures, ray, axis=1) for ray in range(polar.RAYS)], axis=1)
    return Model(
        {
            "means": codes().roots(means),
            "roots": codes().roots(np.concatenate(histograms)),
            "shapes": np.array([shapes.min(axis=0), shapes.max(axis=0)]),
            "signatures": turned.reshape(len(views) * polar.RAYS, -1),
            "to_disc": to_disc,
            "effort": np.array([effort]),
        }
    )


def _look(view: View) -> tuple[Floats, tuple[float, float], Floats, Floats]:
    figure = Figure.of(view)
    histograms, moments = relit(view, figure, LIGHTS)
    signature = polar.signature(view.pixels, figure.mask, figure.frame)
    return histograms, shape_of(moments), signature, np.linalg.inv(figure.frame)


def _form_evidence(rows: Bytes, roots: Floats, shapes: Floats) -> Floats:
    """The columns of `FORM_WEIGHTS`. `shapes` has the views' least and most elongation and raggedness."""
    likeness = (roots @ unit(codes().colours.decode(rows[:, COLOURS])).T).max(axis=0)
    forms = forms_of(rows)
    wrong = np.abs(forms[:, 1:3] - np.clip(forms[:, 1:3], *shapes))
    area = np.minimum(forms[:, 3], np.log(AMPLE))
    return np.column_stack(
        [np.log(1.03 - likeness), forms[:, 0], forms[:, 2], wrong[:, 1], wrong[:, 0], area]
    )


def _signature_evidence(rows: Bytes, signatures: Floats) -> tuple[Ints, Floats]:
    """Which of the `signatures` each group fits best, and the columns of `SIGNATURE_WEIGHTS`."""
    book = codes().signatures
    groups, views = book.decode(rows[:, SIGNATURE]), book.turned(signatures)
    fits = (groups @ views.T - (views**2).sum(axis=1) / 2).argmax(axis=1)
    # Each axis is of the cover alone or of the pattern alone.
    cover = (book.axes[3::4] ** 2).sum(axis=0) > 0.5
    errors = (groups - views[fits]) ** 2
    contrasts, wanted = ((signature**2) @ ~cover for signature in (groups, views))
    return fits, np.column_stack(
        [
            np.log(errors @ cover + 0.02),
            np.log(errors @ ~cover + 0.05),
            np.abs(contrasts - wanted[fits]),
            contrasts,
        ]
    )


def _discs(rows: Bytes, sizes: Ints) -> Array:
    """(n, 3, 3) from the unit disc to each group's."""
    centres, _ = unpack_frames(rows[:, FRAME], sizes)
    discs = np.zeros((len(rows), 3, 3))
    discs[:, 0, 0] = discs[:, 1, 1] = np.sqrt(sizes.prod(axis=1, dtype=np.float64)) * np.exp(
        -forms_of(rows)[:, 4]
    )
    discs[:, 0, 2], discs[:, 1, 2], discs[:, 2, 2] = centres.real, centres.imag, 1
    return discs
