"""The object model (MASCOT 2.1 and 2.4): a complete graph of a view's points for each resolution.

Points are complex numbers, so the difference of two is their edge, with its angle and its distance.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from findling.shared.arrays import Array, Floats
from findling.shared.errors import InputError
from findling.shared.layout import Layout, numbers, starts, texts
from findling.shared.model import Model
from findling.shared.products import Features
from findling.shared.views import EnrolledView

if TYPE_CHECKING:
    import networkx

LAYOUT = Layout(
    {
        "objects": texts("views"),
        "keys": texts("views"),
        "sizes": numbers(np.int64, "views", 2, least=1),
        "starts": starts("views", into="nodes", shortest=0),
        "points": numbers(np.float64, "nodes", 2),
        "sigmas": numbers(np.float64, "nodes", least=1e-6),
        "jets": numbers(np.float32, "nodes", "values"),
    },
    may_be_empty={"nodes"},
)


@dataclass(frozen=True, eq=False)
class ObjectGraph:
    object: str
    view: str
    """The view's key."""
    size: tuple[int, int]
    """The view's width and height."""
    sigma: float
    """That of the primitives in the view's pixels, which tells the resolution."""
    points: Array
    """(N,) in the view's pixels."""
    jets: Floats
    """(N, n) of unit length."""

    def __len__(self) -> int:
        return len(self.points)

    def to_networkx(self) -> "networkx.Graph[int]":
        """The graph, with `position` and `jet` on its nodes, and polar coordinates on its edges.

        `phi` is in degrees counter-clockwise, seen from the lower node, and `delta` in mean distances.
        """
        import networkx

        graph: networkx.Graph[int] = networkx.Graph()
        for node, (point, jet) in enumerate(zip(self.points.tolist(), self.jets, strict=True)):
            graph.add_node(node, position=(point.real, point.imag), jet=jet)
        first, second = np.triu_indices(len(self), 1)
        edges = self.points[second] - self.points[first]
        phis, deltas = -np.angle(edges, deg=True), np.abs(edges) * len(edges) / np.abs(edges).sum()
        for i, j, phi, delta in zip(*(part.tolist() for part in (first, second, phis, deltas)), strict=True):
            graph.add_edge(i, j, phi=phi, delta=delta)
        return graph


def compile_graphs(views: Sequence[EnrolledView]) -> Model:
    nodes = [_nodes(enrolled) for enrolled in views]
    joined = Features.join(nodes)
    return Model(
        {
            "objects": np.array([enrolled.view.object for enrolled in views]),
            "keys": np.array([enrolled.view.key for enrolled in views]),
            "sizes": np.array([enrolled.view.size for enrolled in views]),
            "starts": np.cumsum([0, *map(len, nodes)]),
            "points": joined.points.astype(np.float64),
            "sigmas": joined.scales.astype(np.float64),
            "jets": joined.jets.astype(np.float32),
        }
    )


def object_graphs(model: Model) -> list[ObjectGraph]:
    """The graphs of a model that `MascotMatcher` compiled."""
    return model.opened(_open)


def as_complex(points: Floats) -> Array:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]


def expect_upright(features: Features) -> None:
    if features.angles.any():
        raise InputError('matching "mascot" needs upright jets: use encoding "mascot" with it')


def _nodes(enrolled: EnrolledView) -> Features:
    if enrolled.features is None:
        view = enrolled.view
        raise InputError(f"view {view.name!r} of {view.object!r} was enrolled without features")
    expect_upright(enrolled.features)
    return enrolled.features


def _open(arrays: Mapping[str, Array]) -> list[ObjectGraph]:
    spans = itertools.pairwise(LAYOUT.checked(arrays)["starts"].tolist())
    return [graph for view, span in enumerate(spans) for graph in _of_view(arrays, view, slice(*span))]


def _of_view(arrays: Mapping[str, Array], view: int, rows: slice) -> Iterator[ObjectGraph]:
    name, key, size = (arrays[column][view].tolist() for column in ("objects", "keys", "sizes"))
    points, sigmas, jets = as_complex(arrays["points"][rows]), arrays["sigmas"][rows], arrays["jets"][rows]
    for sigma in np.unique(sigmas).tolist():
        yield ObjectGraph(name, key, tuple(size), sigma, points[sigmas == sigma], jets[sigmas == sigma])
