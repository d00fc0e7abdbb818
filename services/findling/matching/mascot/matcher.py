"""MASCOT's matcher: the steps of section 3 for each object graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from findling.matching.mascot.edges import connected_graphs, matching_edges, scale_steps
from findling.matching.mascot.instances import Instance
from findling.matching.mascot.labels import SearchImage, label
from findling.matching.mascot.object_graph import (
    ObjectGraph,
    as_complex,
    compile_graphs,
    expect_upright,
    object_graphs,
)
from findling.matching.mascot.similarity import measure
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.notes import GRAPHS
from findling.shared.products import Features, Hypotheses
from findling.shared.stages import Product
from findling.shared.views import EnrolledView

FEWEST_POI = 3  # Any single edge has a perfect AGM, and chance makes many.


@dataclass(frozen=True)
class MascotMatcher:
    version: ClassVar[str] = "2"
    reads: ClassVar[tuple[Product, ...]] = ("features",)
    learns_from: ClassVar[tuple[Product, ...]] = ("features",)

    min_cosine: float = 0.9
    """From which two jets are similar."""
    labels_per_node: int = 2
    """Only a node's most similar places get its label. More let chance edges join all into one graph."""
    theta: float = 8.0
    """The degrees by which an edge may be turned."""
    t_min: float = 0.5
    """The least scale of an edge, relative to the object graph's resolution."""
    t_max: float = 2.0
    m: int = 20
    """How many overlapping intervals divide those scales. More tolerate less distortion."""
    delta: float = 6.0
    """The pixels within which two ends of edges have the same position."""
    scatter_unit: float = 8.0
    """The pixels of scatter at which a node's geometrical matching has fallen to 0.61."""
    c1: float = 0.5
    """The weight of N_POI / N in the similarity."""
    c2: float = 0.5
    """The weight of AGM."""
    sure_share: float = 0.25
    """After a graph with this N_POI / N, the rest of the scene is searched for another copy."""
    long_shots: int = 30
    """How many of the weaker graphs are proposed too."""

    def __post_init__(self) -> None:
        counts = self.labels_per_node, self.m, self.long_shots
        rules = {
            "labels_per_node, m and long_shots must be whole numbers from 1": all(
                isinstance(count, int) and count >= 1 for count in counts
            ),
            "theta must be between 0 and 90": 0 < self.theta < 90,
            "t_min must be between 0 and 1, and t_max above 1": 0 < self.t_min < 1 < self.t_max < np.inf,
            "scatter_unit and sure_share must be positive": min(self.scatter_unit, self.sure_share) > 0,
            "c1 and c2 must add up to 1, and neither be negative": min(self.c1, self.c2) >= 0
            and abs(self.c1 + self.c2 - 1) < 1e-9,
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise InputError("; ".join(broken))

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        return compile_graphs(views)

    def match(self, features: Features, model: Model, context: Context) -> Hypotheses:
        expect_upright(features)
        graphs = object_graphs(model)
        if features.jets.shape[1] != (length := model.arrays["jets"].shape[1]):
            raise InputError(f"the model has jets of {length} values, not {features.jets.shape[1]}")
        image = _search_image(features)
        searches = context.spread(lambda graph: self._copies(graph, features, image, context), graphs)
        found = sorted(chain.from_iterable(searches), key=lambda instance: -instance.similarity)
        proposed = [one for rank, one in enumerate(found) if rank < self.long_shots or self._is_sure(one)]
        context.answer(GRAPHS, lambda: map(Instance.matched_graph, proposed))
        return tuple(instance.hypothesis() for instance in proposed)

    def _copies(
        self, graph: ObjectGraph, features: Features, image: SearchImage, context: Context
    ) -> list[Instance]:
        """The best instance and, as long as that is a sure one, the best of what it leaves."""
        copies: list[Instance] = []
        while len(features) and (best := self._best(graph, image, float(features.scales[0]), context)):
            copies.append(best)
            if not self._is_sure(best) or not (taken := best.covers(image.places)).any():
                break
            context.checkpoint()
            features = features[~taken]
            image = _search_image(features)
        return copies

    def _best(
        self, graph: ObjectGraph, image: SearchImage, sigma: float, context: Context
    ) -> Instance | None:
        labels = label(graph.jets, image, self.min_cosine, self.labels_per_node)
        nodes = graph.points * (sigma / graph.sigma)  # As large as at the graph's own resolution.
        edges = matching_edges(labels, nodes, self.theta, self.t_min, self.t_max)
        steps = scale_steps(edges, self.t_min, self.t_max, self.m)
        graphs = connected_graphs(labels, edges, steps, self.m, self.delta)
        n_poi, agm = measure(graphs.of_label, len(graphs.edge_counts), *labels, float(self.scatter_unit))
        similarity = np.minimum(self.c1 * n_poi / len(graph) + self.c2 * agm, 1)  # Equation 8.
        instances = [
            Instance(graph, labels, edges, graphs, g, int(n_poi[g]), float(agm[g]), float(similarity[g]))
            for g in np.flatnonzero(n_poi >= FEWEST_POI).tolist()
        ]
        context.note("graphs", instances)
        return max(instances, key=lambda instance: instance.similarity, default=None)

    def _is_sure(self, instance: Instance) -> bool:
        return instance.n_poi >= self.sure_share * len(instance.model)


def _search_image(features: Features) -> SearchImage:
    return SearchImage.of(as_complex(features.points), features.jets)
