"""From the indexers' leads to one order of all pictures, each with the poses that are worth trying."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from findling.pipeline.indexing.shards import hashes_in
from findling.shared.arrays import Array, Floats, Ints
from findling.shared.calibration import Record
from findling.shared.indexing import Leads
from findling.shared.model import Model

WEIGHED, POSES = 5, 3  # Of each probe's leads in a picture, so many are weighed, and so many kept.
# For a lead of the jets, of the whole's regions and of a part's: log-odds to begin with, for each unit of
# its own merit, and for each unit that it lends to other probes' leads in its place.
PRIOR, OWN, LENT = np.array([1.8, -0.3, -1.0]), np.array([1.0, 0.82, 0.6]), np.array([0.72, 0.4])
SAME_CENTRE, SAME_SIZE = 0.55, 0.5  # In radii, and as a logarithm: how far apart one place's leads lie.


class Lead(NamedTuple):
    """A picture that may show the object."""

    hash: str
    page: int
    places: Record
    """Where to glance: (probes, POSES) "views", of which -1 pads, and their 2x3 "poses"; or else a "box"."""


def by_picture(leads: Sequence[Leads], shard: Model, sizes: Ints) -> Record:
    """A row for each picture of a shard, from the leads of the jets, of the regions and of any parts.

    `sizes` are those of the views.
    """
    tables = zip(*(_best(some, len(shard.arrays["pages"])) for some in leads), strict=True)
    merits, views, poses = (np.stack(parts, axis=1) for parts in tables)
    odds = np.where(views >= 0, _fused(np.maximum(merits, 0), poses, sizes[views]), -np.inf)
    kept = np.argsort(-odds, kind="stable")[..., :POSES]
    return {name: shard.arrays[name] for name in ("hashes", "pages")} | {
        "odds": np.logaddexp.reduce(odds, axis=(1, 2)),
        "views": np.take_along_axis(views, kept, axis=2),
        "poses": np.take_along_axis(poses, kept[..., None, None], axis=2),
    }


def ranked(shortlists: Sequence[Record]) -> Record:
    """The rows of all shards, the likeliest first."""
    if not shortlists:
        return {"pages": np.zeros(0, np.int32)}
    rows = {name: np.concatenate([one[name] for one in shortlists]) for name in shortlists[0]}
    # Ties go by contents, so that the order does not depend on how pictures were cut into shards.
    order = np.lexsort((rows["pages"], *rows["hashes"].T[:4], -rows["odds"]))
    return {name: column[order] for name, column in rows.items()}


def leads_in(rows: Mapping[str, Array], part: slice) -> Iterator[Lead]:
    pairs = zip(rows["views"][part], rows["poses"][part], strict=True)
    places = ({"views": views, "poses": poses} for views, poses in pairs)
    return map(Lead, hashes_in(rows["hashes"][part]), rows["pages"][part].tolist(), places)


def _best(leads: Leads, count: int) -> tuple[Floats, Ints, Floats]:
    """The merits, views and poses of each picture's best leads."""
    order = np.lexsort((-leads.merits, leads.pictures))
    turns = np.arange(len(order)) - np.searchsorted(leads.pictures[order], leads.pictures[order])
    leads, turns = leads.only(order[turns < WEIGHED]), turns[turns < WEIGHED]
    merits, views = np.zeros((count, WEIGHED), np.float32), np.full((count, WEIGHED), -1, np.int16)
    poses = np.zeros((count, WEIGHED, 2, 3), np.float32)
    for table, column in (merits, leads.merits), (views, leads.views), (poses, leads.poses[:, :2]):
        table[leads.pictures, turns] = column
    return merits, views, poses


def _fused(merits: Floats, poses: Floats, sizes: Ints) -> Floats:
    """(pictures, probes, leads) log-odds. Weak leads that agree on a place make a strong one."""
    (a, b, right), (c, d, down) = np.moveaxis(poses, (-2, -1), (0, 1))
    across, tall = np.moveaxis(sizes.astype(np.float32) / 2, -1, 0)
    centres = (a * across + b * tall + right) + 1j * (c * across + d * tall + down)
    radii = np.hypot(a + d, c - b) / 2 * np.sqrt(across * tall) + 1e-3
    kinds = np.minimum(np.arange(merits.shape[1]), len(OWN) - 1)[:, None]
    odds: Floats = PRIOR[kinds] + OWN[kinds] * merits
    for lender, share in enumerate(LENT):
        there, radius, merit = (one[:, lender, None, None] for one in (centres, radii, merits))
        gaps = abs(centres[..., None] - there) ** 2 / (radii[..., None] * radius)
        nearness = np.exp(-gaps / SAME_CENTRE**2 - (np.log(radii[..., None] / radius) / SAME_SIZE) ** 2)
        odds += share * (kinds != lender) * (nearness * merit).max(axis=-1)
    return odds
