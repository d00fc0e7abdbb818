"""The nodes of each proposed graph, for those who want to look. The kernels keep only its pose."""

from collections.abc import Iterator

import numpy as np

from findling.matching.graphs import FIT_TOLERANCE, Labels
from findling.shared.geometry import project
from findling.shared.model import Model
from findling.shared.notes import MatchedGraph
from findling.shared.products import Hypotheses


def matched_graphs(hypotheses: Hypotheses, labels: Labels, model: Model) -> Iterator[MatchedGraph]:
    """For each hypothesis, the labels of its view that lie where its pose puts them."""
    rows = {key: row for row, key in enumerate(model.arrays["keys"].tolist())}
    order = np.argsort(labels.scene.real, kind="stable")  # So that each box need only look at its own strip.
    labels = Labels._make(column[order] for column in labels)
    known, seen = (np.column_stack([points.real, points.imag]) for points in (labels.model, labels.scene))
    across = seen[:, 0].astype(np.float64)
    for hypothesis in hypotheses:
        assert hypothesis.transform is not None
        (left, _, width, _), row = hypothesis.box, rows[hypothesis.view]
        first, last = np.searchsorted(across, [left, left + width])
        own, size = first + np.flatnonzero(labels.owner[first:last] == row), model.arrays["sizes"][row]
        radius, zoom = np.sqrt(size.prod()) / 2, np.sqrt(abs(np.linalg.det(hypothesis.transform)))
        errors = project(hypothesis.transform, size / 2 + radius * known[own]) - seen[own]
        nodes = own[np.hypot(*errors.T) < FIT_TOLERANCE * radius * zoom + 1.5]
        yield MatchedGraph(hypothesis, np.unique(seen[nodes], axis=0))
