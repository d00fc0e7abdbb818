"""The default grouper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.grouping.graph import build_graph
from findling.grouping.growth import grow, nearest_objects, seed_merits
from findling.grouping.hierarchy import Hierarchy, merge_alike
from findling.grouping.looks import Looks, compile_looks
from findling.grouping.statistics import AREA, SUM_X, SUM_Y, region_corners
from findling.shared import polar
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.context import Context
from findling.shared.figure import disc_frame
from findling.shared.geometry import Box, rotation, scaling, translation
from findling.shared.model import Model
from findling.shared.places import rank_by_place
from findling.shared.products import Hypotheses, Hypothesis, Regions
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

_BEST_MERIT = 1.4  # About that of a perfect copy on a contrasting ground.


@dataclass(frozen=True)
class RegionGrouper:
    version: ClassVar[str] = "1"
    reads: ClassVar[tuple[Product, ...]] = ("regions",)
    learns_from: ClassVar[tuple[Product, ...]] = ()

    min_area: int = 40
    """Smaller groups are no seeds. In working pixels."""
    min_likeness: float = 0.55
    """Nor are groups whose colours are less like an object's than this."""
    objects_per_seed: int = 3
    seeds: int = 250
    """How many seeds grow."""
    long_shots: int = 60
    """How many groups are proposed, beside the sure ones."""
    sure_merit: float = 1.22
    """Every group with this merit is proposed, however many there are."""
    poses: int = 3
    """How many views and angles are proposed for a group."""

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        return Model(compile_looks([enrolled.view for enrolled in views], context))

    def group(self, regions: Regions, model: Model, context: Context) -> Hypotheses:
        looks, graph = model.opened(Looks), build_graph(regions)
        tree = merge_alike(graph)
        context.checkpoint()
        nodes, towards, merits = self._seeds(tree, looks)
        best = self._best(looks.owners[towards], tree.moments[nodes], merits, self.seeds)
        members, merits, moments = grow(graph, tree, looks.targets, nodes[best], towards[best])
        context.checkpoint()
        owners, corners = (
            looks.owners[towards[best]],
            region_corners(np.array(regions.labels, np.int32), len(regions)),
        )
        return tuple(
            hypothesis
            for i in self._best(owners, moments, merits, self.long_shots)
            for hypothesis in self._posed(regions, corners, members[i], owners[i], merits[i], looks)
        )

    def _seeds(self, tree: Hierarchy, looks: Looks) -> tuple[Ints, Ints, Floats]:
        """Pairs of a node and a target that it resembles, one for each of its likeliest objects."""
        nodes = np.flatnonzero(tree.moments[:, AREA] >= self.min_area)
        roots = np.sqrt(tree.histograms[nodes] / tree.moments[nodes, AREA, None].astype(np.float32))
        likeness = roots @ looks.targets.roots.T
        nearest = nearest_objects(likeness, looks.owners, self.objects_per_seed, self.min_likeness)
        rows, towards = np.nonzero(nearest >= 0)[0], nearest[nearest >= 0]
        return (
            nodes[rows],
            towards,
            seed_merits(tree, looks.targets, nodes[rows], towards, likeness[rows, towards]),
        )

    def _best(self, owners: Ints, moments: Floats, merits: Floats, count: int) -> Ints:
        """The rows of the best groups, one for each object and place."""
        # Each object's first few places come early, so that one common colour cannot take the budget.
        order = np.argsort(-merits, kind="stable")
        centres = moments[order][:, [SUM_X, SUM_Y]] / moments[order, AREA, None]
        ranks, _ = rank_by_place(owners[order], centres, 0.15 * np.sqrt(moments[order, AREA]))
        order = order[ranks == 0]
        turn, _ = rank_by_place(owners[order], np.zeros((len(order), 2)), np.ones(len(order)))
        sure = merits[order] >= self.sure_merit
        urgency = merits[order] - 0.05 * np.log1p(turn) + sure
        return order[np.argsort(-urgency, kind="stable")[: count + sure.sum()]]

    def _posed(
        self, regions: Regions, corners: Ints, members: Bools, owner: int, merit: float, looks: Looks
    ) -> Iterator[Hypothesis]:
        """The views and angles of its object that a group looks most like."""
        (left, top), (right, bottom) = corners[members, :2].min(axis=0), corners[members, 2:].max(axis=0)
        window = np.s_[top:bottom, left:right]
        mask = members[regions.labels[window]]
        frame, first = disc_frame(mask), looks.starts[owner]
        shape = polar.signature(regions.pixels[window], mask, frame)
        distances, turns = polar.compare(shape, looks.signatures[first : looks.starts[owner + 1]])
        x, y = np.divide(regions.scene_size, regions.labels.shape[::-1]).tolist()
        box = Box(x * float(left), y * float(top), x * float(right - left), y * float(bottom - top))
        to_scene = scaling(x, y) @ translation(left, top) @ frame
        score = min(max(float(merit) / _BEST_MERIT, 0), 1)
        for view, ray in _dips(distances, self.poses):
            transform = to_scene @ rotation(turns[ray]) @ looks.to_disc[first + view]
            yield Hypothesis(looks.names[owner], box, score, looks.keys[first + view], transform, "grouping")


def _dips(distances: Floats, count: int) -> Iterator[tuple[int, int]]:
    """The least of (views, rays) distances, preferring each next one to be at another angle."""
    # Of turns that fit alike, the smaller is likelier.
    distances = distances + 0.03 * (1 - np.cos(np.arange(polar.RAYS) * (2 * np.pi / polar.RAYS)))
    for _ in range(count):
        view, ray = divmod(int(distances.argmin()), polar.RAYS)
        yield view, ray
        near = np.arange(ray - 2, ray + 3) % polar.RAYS
        distances[:, near] += 0.15
        distances[view, near] = np.inf
