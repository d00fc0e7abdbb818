"""A graph in the search image as an instance of the object, with a pose, which the paper does not give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from findling.matching.mascot.edges import Edges, Graphs
from findling.matching.mascot.labels import Labels
from findling.matching.mascot.object_graph import ObjectGraph
from findling.shared.arrays import Array, Bools, Floats
from findling.shared.geometry import Box, project
from findling.shared.notes import MatchedGraph
from findling.shared.products import Hypothesis

OUTLIER = 2.5  # A node this many median errors from its pose does not take part in the fit.


@dataclass(frozen=True, eq=False)
class Instance:
    model: ObjectGraph
    labels: Labels
    edges: Edges
    graphs: Graphs
    number: int
    """Which of the `graphs` it is."""
    n_poi: int
    agm: float
    similarity: float

    @property
    def n_edge(self) -> int:
        return int(self.graphs.edge_counts[self.number])

    @property
    def members(self) -> Bools:
        """Which of the labels are its nodes."""
        members: Bools = (self.graphs.of_label == self.number).any(axis=0)
        return members

    @cached_property
    def pose(self) -> tuple[complex, complex]:
        """The turn and the shift in scene = turn * view + shift.

        Medians give the start, since chance edges tie a few far-off nodes to most graphs.
        """
        member = self.members
        known, seen = self.model.points[self.labels.node], self.labels.place
        first, second = (
            ends[member[self.edges.first] & member[self.edges.second]] for ends in self.edges[:2]
        )
        turn = _median((seen[second] - seen[first]) / (known[second] - known[first]))
        known, seen = known[member], seen[member]
        shift = _median(seen - turn * known)
        for _ in range(2):
            errors = np.abs(seen - turn * known - shift)
            close = errors <= OUTLIER * np.median(errors) + 1e-6
            turn, shift = _fit(known[close], seen[close], turn)
        return turn, shift

    def covers(self, places: Array) -> Bools:
        """Which of these places of the scene lie in the view's frame."""
        (turn, shift), (width, height) = self.pose, self.model.size
        offsets = (places - shift) / turn - complex(width, height) / 2
        inside: Bools = (np.abs(offsets.real) <= width / 2) & (np.abs(offsets.imag) <= height / 2)
        return inside

    def hypothesis(self) -> Hypothesis:
        turn, shift = self.pose
        pose: Floats = np.array(
            [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
        )
        box = Box.around(project(pose, Box(0, 0, *self.model.size).corners))
        return Hypothesis(self.model.object, box, self.similarity, self.model.view, pose)

    def matched_graph(self) -> MatchedGraph:
        member = self.members
        edges, places = np.column_stack(self.edges[:2]), self.labels.place[member]
        rows = np.cumsum(member)[edges[member[edges].all(axis=1)]] - 1
        return MatchedGraph(self.hypothesis(), np.column_stack([places.real, places.imag]), rows)


def _median(values: Array) -> complex:
    return complex(np.median(values.real), np.median(values.imag))


def _fit(known: Array, seen: Array, prior: complex) -> tuple[complex, complex]:
    """Least squares, with a faint pull towards the `prior` turn, which decides if the nodes coincide."""
    offsets = known - known.mean()
    turn = complex((np.vdot(offsets, seen) + prior) / (np.vdot(offsets, offsets) + 1))
    return turn, complex(seen.mean() - turn * known.mean())
