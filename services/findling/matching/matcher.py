"""The default matcher."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.matching.graphs import Labels, connected_graphs
from findling.matching.index import JetIndex, build_index
from findling.matching.nodes import matched_graphs
from findling.shared.arrays import Array, Floats, Ints
from findling.shared.context import Context, batches
from findling.shared.errors import InputError
from findling.shared.geometry import Box, project
from findling.shared.layout import Layout, indices, numbers, raw, texts
from findling.shared.model import Model
from findling.shared.notes import GRAPHS
from findling.shared.places import rank_by_place
from findling.shared.products import Features, Hypotheses, Hypothesis
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

_BATCH = 2500  # Points for one search, whose set-up is dear.
_UNIT_SQUARE = Box(0, 0, 1, 1).corners

LAYOUT = Layout(
    {
        "codes": raw(np.int8, "jets", "values"),
        "points": numbers(np.complex64, "jets"),
        "frames": numbers(np.complex64, "jets"),
        "owners": indices("jets", into="views", dtype=np.int32),
        "sizes": numbers(np.float64, "views", 2, least=1),
        "keys": texts("views"),
        "objects": indices("views", into="objects"),
        "names": texts("objects"),
    },
    may_be_empty={"jets"},
)


@dataclass(frozen=True)
class GraphMatcher:
    version: ClassVar[str] = "2"
    reads: ClassVar[tuple[Product, ...]] = ("features",)
    learns_from: ClassVar[tuple[Product, ...]] = ("features",)

    shortlist: int = 7
    """Neighbours sought for each point. The last shows how near a jet comes by chance."""
    probes: int = 3
    """Lists of the index that are searched. More miss fewer neighbours, more slowly."""
    points_per_object: int = 8000
    """An object with many views needs few variants of each, and keeps only this many points."""
    min_weight: float = 0.17
    """Weaker labels are dropped."""
    labels_per_point: float = 1.5
    """So are the weakest beyond this many on average, since edges grow with their square."""
    sure_support: float = 2.5
    """Every graph with this support is proposed, however many there are."""
    long_shots: int = 100
    """How many of the weaker graphs are proposed too."""
    views_per_place: int = 2
    """How many views of one object are proposed for one place."""

    def points_read(self, views: int) -> int:
        """Of each view of an object that has so many. The store then loads no more."""
        return max(100, self.points_per_object // views)

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        counts = Counter(enrolled.view.object for enrolled in views)
        kept = [features_of(e)[: self.points_read(counts[e.view.object])] for e in views]
        return Model(
            build_index([features.jets for features in kept])
            | view_points(views, kept)
            | {
                "keys": np.array([enrolled.view.key for enrolled in views]),
                "objects": np.unique([enrolled.view.object for enrolled in views], return_inverse=True)[1],
                "names": np.array(sorted(counts)),
            }
        )

    def match(self, features: Features, model: Model, context: Context) -> Hypotheses:
        if not len(model.opened(LAYOUT.checked)["owners"]):  # The views are too plain to have points.
            return ()
        parts = context.spread(
            lambda rows: self._label(features, rows, model), batches(len(features), _BATCH)
        )
        labels = Labels(*map(np.concatenate, zip(*parts, strict=True)))
        views, supports, poses = connected_graphs(labels)
        context.checkpoint()
        hypotheses = self._propose(views, supports, poses, model)
        context.answer(GRAPHS, lambda: matched_graphs(hypotheses, labels, model))
        return hypotheses

    def _label(self, features: Features, rows: slice, model: Model) -> Labels:
        arrays = model.arrays
        nearest, distances = model.opened(JetIndex).search(features.jets[rows], self.shortlist, self.probes)
        objects = arrays["objects"][arrays["owners"][nearest]]
        weights = _weights(distances, objects, len(arrays["names"])) * (nearest >= 0)
        dropped = max(0, 1 - self.labels_per_point / self.shortlist)
        least = np.quantile(weights, dropped) if weights.size else 0
        point, rank = np.nonzero(weights >= max(least, self.min_weight))
        known = nearest[point, rank]
        points, frames = _complex(features, rows)
        return Labels(
            point + rows.start,
            arrays["owners"][known],
            points[point],
            arrays["points"][known],
            frames[point] / arrays["frames"][known],
            weights[point, rank].astype(np.float32),
        )

    def _propose(self, views: Ints, supports: Floats, poses: Floats, model: Model) -> Hypotheses:
        arrays = model.arrays
        radii = np.sqrt(np.maximum(poses[:, 0, 0] * poses[:, 1, 1] - poses[:, 0, 1] * poses[:, 1, 0], 0))
        most = (supports >= self.sure_support).sum() + 10 * self.long_shots
        rows = np.argsort(-supports * (radii > 3), kind="stable")[: min(most, (radii > 3).sum())]
        objects = arrays["objects"][views[rows]]
        ranks, leaders = rank_by_place(objects, poses[rows, :, 2], 0.35 * radii[rows])
        # Views that agree on a place add to each other's support, a little since they share points.
        pooled = supports[rows] + 0.2 * np.bincount(leaders, supports[rows] * (ranks > 0), len(rows))[leaders]
        pooled = pooled * 0.7**ranks * (ranks < self.views_per_place)
        most = (pooled >= self.sure_support).sum() + self.long_shots
        chosen = np.argsort(-pooled, kind="stable")[: min(most, np.count_nonzero(pooled))]
        views, scores = views[rows[chosen]], pooled[chosen] / (pooled[chosen] + self.sure_support)
        transforms = view_transforms(poses[rows[chosen]], arrays["sizes"][views])
        corners = project(transforms, _UNIT_SQUARE * arrays["sizes"][views, None])
        boxes = np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)]).tolist()
        names, keys = arrays["names"][objects[chosen]].tolist(), arrays["keys"][views].tolist()
        return tuple(map(Hypothesis, names, map(Box._make, boxes), scores.tolist(), keys, transforms))


def view_points(views: Sequence[EnrolledView], kept: Sequence[Features]) -> dict[str, Array]:
    """The points that each view keeps, as labels have them: from its centre, and in its radii."""
    owners = np.repeat(np.arange(len(views), dtype=np.int32), [len(features) for features in kept])
    sizes = np.array([enrolled.view.size for enrolled in views], np.float64)
    points, frames = (np.concatenate(column) for column in zip(*map(_complex, kept), strict=True))
    radii = _radii(sizes)[owners]
    return {
        "points": ((points - sizes[owners] @ [0.5, 0.5j]) / radii).astype(np.complex64),
        "frames": (frames / radii).astype(np.complex64),
        "owners": owners,
        "sizes": sizes,
    }


def features_of(enrolled: EnrolledView) -> Features:
    if enrolled.features is None:
        raise InputError(
            f"view {enrolled.view.name!r} of {enrolled.view.object!r} was enrolled without features"
        )
    return enrolled.features


def _complex(features: Features, rows: slice = slice(None)) -> tuple[Array, Array]:
    """Each point, and its frame: its scale times its direction."""
    points = np.ascontiguousarray(features.points[rows], np.float32).view(np.complex64)[:, 0]
    angles = features.angles[rows]
    frames = features.scales[rows] * (np.cos(angles) + 1j * np.sin(angles))
    return points, frames.astype(np.complex64)


def _radii(sizes: Floats) -> Floats:
    radii: Floats = np.sqrt(sizes.prod(axis=1)) / 2
    return radii


def _weights(distances: Floats, objects: Ints, rivals: int) -> Floats:
    """How much each of a point's neighbours is worth, from 0 to 1: Lowe's ratio test, made soft.

    Chance is measured by the nearest jet of another object and by the last of the shortlist, so that
    neither an object's other views nor one look-alike cancel a good label.
    """
    distances = np.minimum(distances, 2) + np.float32(0.03)
    nearest, last, own = distances[:, :1], distances[:, -1:], objects == objects[:, :1]
    # A shortlist of one object says the more, the more `rivals` there are in the catalog.
    other = np.where(own, (1.2 - 0.2 / rivals) * last, distances).min(axis=1, keepdims=True)
    chance = np.sqrt(np.where(own, other, nearest) * last)
    odds = (chance * last / (distances * nearest)) ** 3
    weights: Floats = np.sqrt(odds / (odds + 200))
    return weights


def view_transforms(poses: Floats, sizes: Floats) -> Floats:
    """3x3 transforms of views' pixels, from 2x3 poses of points about their centres."""
    transforms = np.zeros((len(poses), 3, 3))
    transforms[:, :2, :2] = poses[:, :, :2] / _radii(sizes)[:, None, None]
    transforms[:, :2, 2] = poses[:, :, 2] - (transforms[:, :2, :2] @ sizes[..., None])[..., 0] / 2
    transforms[:, 2, 2] = 1
    return transforms
