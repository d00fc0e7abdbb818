"""The region adjacency graph, as arrays that kernels can walk."""

from typing import NamedTuple

import numpy as np

from findling.grouping.statistics import WALL, region_statistics
from findling.shared.arrays import Floats, Ints
from findling.shared.products import Regions

HALF_CONTRAST = 30.0  # The step in colour at which a border has half its full strength.


class Graph(NamedTuple):
    histograms: Floats
    moments: Floats
    starts: Ints
    """Region r's borders are those from starts[r] up to starts[r + 1]."""
    neighbours: Ints
    lengths: Floats
    strengths: Floats
    """Times the border's length."""


def build_graph(regions: Regions) -> Graph:
    count = len(regions)
    histograms, moments = region_statistics(regions.pixels, regions.labels, count)
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))
    a, b = regions.edges.astype(np.int64).T
    unlike = 1 - np.einsum("ij,ij->i", roots[a], roots[b])
    contrasts = np.abs(regions.contrasts.astype(np.float64))
    lengths = np.maximum(regions.lengths.astype(np.float64), 1)
    strengths = lengths * (0.6 * contrasts / (contrasts + HALF_CONTRAST) + 0.4 * unlike)
    sources, targets = np.concatenate([a, b]), np.concatenate([b, a])
    order = np.flatnonzero(sources != targets)
    order = order[np.argsort(sources[order], kind="stable")]
    sources, lengths, strengths = sources[order], np.tile(lengths, 2)[order], np.tile(strengths, 2)[order]
    moments[:, WALL] = np.bincount(sources, strengths, count)
    starts = np.searchsorted(sources, np.arange(count + 1))
    return Graph(histograms, moments, starts, targets[order], lengths, strengths)
