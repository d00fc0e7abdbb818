"""The default grouper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.grouping.graph import build_graph
from findling.grouping.growth import grow, nearest_objects, seed_merits
from findling.grouping.hierarchy import Hierarchy, merge_alike
from findling.grouping.looks import Looks, compile_looks
from findling.grouping.statistics import AREA, SUM_X, SUM_Y, group_corners
from findling.shared import polar
from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.context import Context
from findling.shared.figure import disc_frame
from findling.shared.geometry import Box, scaling, translation
from findling.shared.jit import kernel
from findling.shared.model import Model
from findling.shared.notes import GROUPS, MergedRegions
from findling.shared.places import rank_by_place
from findling.shared.products import Hypotheses, Hypothesis, Regions
from findling.shared.query import Query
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
    long_shots: int = 45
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
        nodes, towards, merits = self._seeds(tree, looks, _in_region(tree, regions, context.query))
        best = self._best(looks.owners[towards], tree.moments[nodes], merits, self.seeds)
        members, merits, moments = grow(graph, tree, looks.targets, nodes[best], towards[best])
        context.checkpoint()
        chosen = self._best(looks.owners[towards[best]], moments, merits, self.long_shots)
        owners, corners = looks.owners[towards[best[chosen]]], group_corners(regions.labels, members[chosen])
        scores = np.clip(merits[chosen] / _BEST_MERIT, 0, 1)
        groups = zip(members[chosen], corners.tolist(), owners.tolist(), scores.tolist(), strict=True)
        posed = [tuple(self._posed(regions, looks, *group)) for group in groups]
        firsts = (poses[0] for poses in posed)
        context.answer(GROUPS, lambda: map(MergedRegions, firsts, map(np.flatnonzero, members[chosen])))
        return tuple(hypothesis for poses in posed for hypothesis in poses)

    def _seeds(self, tree: Hierarchy, looks: Looks, allowed: Bools) -> tuple[Ints, Ints, Floats]:
        """Pairs of a node and a target that it resembles, one for each of its likeliest objects."""
        nodes = np.flatnonzero(allowed & (tree.moments[:, AREA] >= self.min_area))
        roots = np.sqrt(tree.histograms[nodes] / tree.moments[nodes, AREA, None].astype(np.float32))
        likeness = roots @ looks.targets.roots.T
        nearest = nearest_objects(likeness, looks.owners, self.objects_per_seed, self.min_likeness)
        rows, towards = np.nonzero(nearest >= 0)[0], nearest[nearest >= 0]
        merits = seed_merits(tree, looks.targets, nodes[rows], towards, likeness[rows, towards])
        return nodes[rows], towards, merits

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
        best: Ints = order[np.argsort(-urgency, kind="stable")[: count + sure.sum()]]
        return best

    def _posed(
        self, regions: Regions, looks: Looks, members: Bools, corners: list[int], owner: int, score: float
    ) -> Iterator[Hypothesis]:
        """The views and angles of its object that a group looks most like."""
        (left, top, right, bottom), (first, last) = corners, looks.starts[owner : owner + 2]
        window = np.s_[top:bottom, left:right]
        mask = members.take(regions.labels[window])
        frame = disc_frame(mask)
        shape = polar.signature(regions.pixels[window], mask, frame)
        views, rays = _dips(polar.distances(shape, looks.signatures[first:last]), self.poses)
        x, y = np.divide(regions.scene_size, regions.labels.shape[::-1]).tolist()
        box = Box(x * left, y * top, x * (right - left), y * (bottom - top))
        to_scene = scaling(x, y) @ translation(left, top) @ frame
        transforms = to_scene @ polar.TURNS[rays] @ looks.to_disc[first + views]
        for view, transform in zip(views.tolist(), transforms, strict=True):
            yield Hypothesis(looks.names[owner], box, score, looks.keys[first + view], transform, "grouping")


def _in_region(tree: Hierarchy, regions: Regions, query: Query) -> Bools:
    zoom, areas = regions.scene_size[0] / regions.labels.shape[1], np.maximum(tree.moments[:, AREA], 1)
    return query.allows_centre(zoom * tree.moments[:, [SUM_X, SUM_Y]] / areas[:, None], zoom * np.sqrt(areas))


@kernel
def _dips(distances: Floats, count: int) -> tuple[Ints, Ints]:
    """The views and rays of the least distances, preferring each next one to be at another angle."""
    views, rays, turns = np.empty(count, np.int64), np.empty(count, np.int64), distances.shape[1]
    for ray in range(turns):  # Of turns that fit alike, the smaller is likelier.
        distances[:, ray] += 0.03 * (1 - np.cos(2 * np.pi * ray / turns))
    for i in range(count):
        views[i], rays[i] = divmod(distances.argmin(), turns)
        for near in range(rays[i] - 2, rays[i] + 3):
            distances[:, near % turns] += 0.15
            distances[views[i], near % turns] = 1e9
    return views, rays
