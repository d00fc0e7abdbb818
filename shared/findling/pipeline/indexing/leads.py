"""From the indexers' leads to one order of all pictures, each with the poses that are worth trying."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from findling.pipeline.indexing.shards import hashes_in
from findling.shared.arrays import Array, Floats, Ints
from findling.shared.calibration import Record
from findling.shared.indexing import Leads
from findling.shared.model import Model

POSES = 3  # Of each probe, for each picture.
JETS_ALONE = 3  # Jets alone put a picture at this many times their own rank; regions alone, at their own.
PART = 2  # A part puts a picture at this many times its own rank.
TOGETHER = 20  # What divides the product of two middling ranks.


class Lead(NamedTuple):
    """A picture that may show the object."""

    hash: str
    page: int
    views: Ints
    """(probes, POSES) the best first; -1 pads."""
    poses: Floats
    """(probes, POSES, 2, 3)."""


def by_picture(leads: Sequence[Leads], shard: Model) -> Record:
    """A row for each picture of a shard, from the leads of the jets, of the regions and of any parts."""
    merits, views, poses = zip(*(_best(some, len(shard.arrays["pages"])) for some in leads), strict=True)
    found = {"merits": merits, "views": views, "poses": poses}
    return {name: shard.arrays[name] for name in ("hashes", "pages")} | {
        name: np.stack(parts, axis=1) for name, parts in found.items()
    }


def ranked(shortlists: Sequence[Record]) -> Record:
    """The rows of all shards, the likeliest first. It fuses ranks: what a merit is worth varies by object."""
    if not shortlists:
        return {"pages": np.zeros(0, np.int32)}
    rows = {name: np.concatenate([one[name] for one in shortlists]) for name in shortlists[0]}
    jets, whole, *parts = (np.searchsorted(np.sort(-one), -one, "right") for one in rows["merits"].T)
    regions = np.min([whole, *(PART * part for part in parts)], axis=0)
    fused = np.minimum(np.minimum(regions, JETS_ALONE * jets), regions * np.sqrt(jets) / TOGETHER)
    # Ties go by contents, so that the order does not depend on how pictures were cut into shards.
    order = np.lexsort((rows["pages"], *rows["hashes"].T[:4], fused))
    return {name: column[order] for name, column in rows.items()}


def leads_in(rows: Mapping[str, Array], part: slice) -> Iterator[Lead]:
    columns = rows["pages"][part].tolist(), rows["views"][part], rows["poses"][part]
    return map(Lead, hashes_in(rows["hashes"][part]), *columns)


def _best(leads: Leads, count: int) -> tuple[Floats, Ints, Floats]:
    """Each picture's greatest merit, and the views and poses of its best leads."""
    leads = leads.only(np.lexsort((-leads.merits, leads.pictures)))
    turns = np.arange(len(leads.pictures)) - np.searchsorted(leads.pictures, leads.pictures)
    leads, turns = leads.only(turns < POSES), turns[turns < POSES]
    merits = np.full((count, POSES), -np.inf, np.float32)
    views, poses = np.full((count, POSES), -1, np.int16), np.zeros((count, POSES, 2, 3), np.float32)
    for table, column in (merits, leads.merits), (views, leads.views), (poses, leads.poses[:, :2]):
        table[leads.pictures, turns] = column
    return merits[:, 0], views, poses
