"""How much a graph looks like an instance of the object (MASCOT 3.4, equations 5 to 7)."""

import math

import numpy as np

from findling.shared.arrays import Array, Floats, Ints
from findling.shared.jit import kernel


@kernel
def measure(graph_of: Ints, count: int, node: Ints, place: Array, unit: float) -> tuple[Floats, Floats]:
    """N_POI and AGM of each of `count` graphs. The scatter is counted in `unit` pixels."""
    n_poi, matching = np.zeros(count), np.zeros(count)
    # The count, sum and sum of squares of one node's places in each graph.
    n, sums, squares = np.zeros(count), np.zeros(count, np.complex128), np.zeros(count)
    for v in range(len(graph_of)):
        graphs, start = graph_of[v], 0
        for a in range(len(node)):
            g = graphs[a]
            if g >= 0:
                n[g] += 1
                sums[g] += place[a]
                squares[g] += place[a].real ** 2 + place[a].imag ** 2
            if a + 1 < len(node) and node[a + 1] == node[a]:
                continue
            for g in graphs[start : a + 1]:
                if g >= 0 and n[g]:
                    deviations = max(squares[g] - (sums[g].real ** 2 + sums[g].imag ** 2) / n[g], 0.0)
                    scatter = math.sqrt(deviations) / n[g] / unit
                    n_poi[g] += 1
                    matching[g] += math.exp(-0.5 * scatter**2)
                    n[g], sums[g], squares[g] = 0, 0, 0
            start = a + 1
    return n_poi, matching / n_poi
