"""The indexer of plain objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from findling.grouping.indexing.codes import CODEBOOK, FRAME, ColourIndex, codes, forms_of
from findling.grouping.indexing.evidence import full_evidence, rough_merits
from findling.grouping.indexing.groups import distinct_groups
from findling.grouping.indexing.parts import parts_of
from findling.grouping.indexing.probes import probe_of
from findling.shared import polar
from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.codebooks import shipped
from findling.shared.context import Context
from findling.shared.indexing import Leads, owners_of, unpack_frames
from findling.shared.model import Model
from findling.shared.networks import Network
from findling.shared.products import Regions
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

RANKER = Path(__file__).with_name("ranker.npz")
CHANCE = -7.0  # The ranker's log-odds for a group that has little more than the object's colours.
PART_EFFORT = 0.4  # A part is judged against this share of the groups that the whole is.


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
    """The share that the ranker then judges."""
    fewest: int = 200
    """Neither is fewer than this."""

    @property
    def version(self) -> str:
        return f"1-{self.groups}-{shipped(CODEBOOK)[0]}"

    def compress(self, regions: Regions, size: tuple[int, int], budget: float) -> Bytes:
        return codes().encode(distinct_groups(regions, round(self.groups * budget)), size)

    def compile(self, views: Sequence[EnrolledView], context: Context) -> list[Model]:
        """A probe of the whole views, then one of their largest parts, of their next largest, and so on."""
        wholes = [one.view for one in views]
        parts = [parts_of(one.view, one.regions, self.parts) if one.regions else [] for one in views]
        probes = [probe_of(wholes, 1.0, context)]
        for turn in range(max(map(len, parts))):
            some = [own[turn] if turn < len(own) else whole for own, whole in zip(parts, wholes, strict=True)]
            share = sum(part.mask.sum() for part in some) / sum(whole.mask.sum() for whole in wholes)
            probes.append(probe_of(some, share, context))
        return probes

    def shortlist(self, table: Model, probe: Model, context: Context) -> Leads:
        if not len(table.arrays["rows"]):
            return Leads.none()
        leads, evidence = self.candidates(table, probe)
        return leads._replace(merits=Network.named("ranker", shipped(RANKER)[1]).odds(evidence) - CHANCE)

    def candidates(self, table: Model, probe: Model) -> tuple[Leads, Floats]:
        """The groups that are worth the ranker's time, with their rough merits; and its evidence."""
        rows, wanted = table.arrays["rows"], probe.arrays
        found = table.opened(ColourIndex).likest(wanted["means"], self._share(self.by_colour, rows, probe))
        merits = rough_merits(rows[found], wanted)
        best = np.argsort(-merits, kind="stable")[: self._share(self.by_form, rows, probe)]
        rows, pictures = rows[found[best]], owners_of(table, found[best])
        evidence, fits = full_evidence(rows, wanted)
        views, rays = np.divmod(fits, polar.RAYS)
        poses = _discs(rows, table.arrays["sizes"][pictures]) @ polar.TURNS[rays] @ wanted["to_disc"][views]
        return Leads(pictures, views, poses, merits[best]), evidence

    def _share(self, share: float, rows: Bytes, probe: Model) -> int:
        effort = PART_EFFORT if probe.arrays["share"][0] < 1 else 1
        return max(self.fewest, round(share * effort * len(rows)))


def _discs(rows: Bytes, sizes: Ints) -> Array:
    """(n, 3, 3) from the unit disc to each group's."""
    centres, _ = unpack_frames(rows[:, FRAME], sizes)
    discs, sides = np.zeros((len(rows), 3, 3)), np.sqrt(sizes.prod(axis=1, dtype=np.float64))
    discs[:, 0, 0] = discs[:, 1, 1] = sides * np.exp(-forms_of(rows)[:, 4])
    discs[:, 0, 2], discs[:, 1, 2], discs[:, 2, 2] = centres.real, centres.imag, 1
    return discs
