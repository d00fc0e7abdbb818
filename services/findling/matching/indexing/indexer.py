"""The indexer of textured objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.matching.graphs import Labels, connected_graphs
from findling.matching.indexing.codes import BRIGHTNESS, CODEBOOK, FRAME, InvertedFile, vocabulary
from findling.matching.matcher import features_of, view_points, view_transforms
from findling.shared.arrays import Bytes, Floats
from findling.shared.codebooks import shipped
from findling.shared.context import Context
from findling.shared.indexing import Leads, owners_of, pack_frames, unpack_frames
from findling.shared.model import Model
from findling.shared.products import Features
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

CHANCE = 0.65  # The support of a graph that most pictures have.
GROWTH = 4.0  # The odds of a graph grow with about this power of its support.


@dataclass(frozen=True)
class JetIndexer:
    reads: ClassVar[tuple[Product, ...]] = ("features",)

    points: int = 640
    """How many a picture keeps, at 15 bytes each."""
    probe_points: int = 1000
    """How many of an object's are looked up. Each further view adds a fifth."""
    probes: int = 4
    """Words that are searched for each. More miss fewer neighbours, more slowly."""
    rows_per_neighbour: int = 30_000
    """A table gives each point one neighbour for so many rows, so that its size hardly changes the labels."""
    fewest_neighbours: int = 8

    @property
    def version(self) -> str:
        return f"1-{self.points}-{shipped(CODEBOOK)[0]}"

    def compress(self, features: Features, size: tuple[int, int], budget: float) -> Bytes:
        kept = features[np.argsort(-worth(features), kind="stable")[: round(self.points * budget)]]
        return np.hstack(
            [pack_frames(kept.points, size, kept.scales, kept.angles), vocabulary().encode(kept.jets)]
        )

    def compile(self, views: Sequence[EnrolledView], context: Context) -> list[Model]:
        most = self.probe_points * (len(views) + 4) // (5 * len(views))
        kept = [features_of(enrolled)[:most] for enrolled in views]
        jets = np.concatenate([features.jets for features in kept])
        return [Model(vocabulary().look_up(jets, self.probes) | view_points(views, kept))]

    def shortlist(self, table: Model, probe: Model, context: Context) -> Leads:
        if not len(table.arrays["rows"]) or not len(probe.arrays["jets"]):
            return Leads.none()
        sizes = probe.arrays["sizes"]
        owners, supports, poses = connected_graphs(self._labels(table, probe))
        pictures, views = np.divmod(owners, len(sizes))
        merits = GROWTH * np.log((1 + supports) / (1 + CHANCE))
        return Leads(pictures, views, view_transforms(poses, sizes[views]), merits)

    def _labels(self, table: Model, probe: Model) -> Labels:
        """As the matcher's, but the other way round: the object's points find the pictures'."""
        rows, wanted = table.arrays["rows"], probe.arrays
        count = max(self.fewest_neighbours, len(rows) // self.rows_per_neighbour)
        distances, nearest = table.opened(InvertedFile).search(wanted, count)
        known, rank = np.nonzero(nearest >= 0)
        found, chance = nearest[known, rank], np.where(nearest >= 0, distances, 0).max(axis=1)
        pictures = owners_of(table, found)
        points, frames = unpack_frames(rows[found, FRAME], table.arrays["sizes"][pictures])
        weights = 0.25 + 2 * np.log((chance[known] + 0.03) / (distances[known, rank] + 0.03))
        return Labels(
            found,
            (pictures * len(wanted["sizes"]) + wanted["owners"][known]).astype(np.int32),
            points,
            wanted["points"][known],
            frames / wanted["frames"][known],
            weights.astype(np.float32),
        )


def worth(features: Features) -> Floats:
    """How likely each point is to tell an object. Coloured ones do best; coarse ones see its backdrop."""
    colour = (features.jets[:, BRIGHTNESS:] ** 2).sum(axis=1)
    worths: Floats = features.saliency * (colour + 0.05) ** 0.3 / features.scales**0.2
    return worths
