"""Module 4: how much worse a group may get on its way to an object, and for how long (MEMORI III-D)."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.context import Context
from findling.shared.memori.graph import Graph
from findling.shared.memori.parameters import Parameters
from findling.shared.memori.recogniser import MASS, ObjectRecogniser
from findling.shared.memori.rules import Exploration


def f_b(
    graph: Graph, inside: Bools, recogniser: ObjectRecogniser, p: Parameters, rng: Generator, context: Context
) -> Floats:
    """d / d_b along the path B from a random root to the group of the regions `inside`. The first is 1.

    That path adds no other region, so the relaxed search is given no other, and goes straight there.
    """
    never = int(inside.sum()) + 1
    relaxed = replace(
        p, A_max=np.inf, epsilon_2=np.inf, d_o=0, d_g=-1, L=never, k=never, M=never, K=never - 1
    )
    fenced = graph._replace(bonds=np.where(inside[graph.neighbours], graph.bonds, -np.inf))
    search = Exploration(fenced, recogniser, relaxed, rng.choice(np.flatnonzero(inside), 1)).run(context)
    # If the group is in pieces, the path ends with the root's.
    straight = np.logical_and.accumulate(search.trees.parents[0] == np.arange(relaxed.K) - 1)
    d = np.maximum(search.trees.d[0, straight & np.isfinite(search.trees.d[0])], 1 / MASS)
    ratios: Floats = d / np.minimum.accumulate(d)
    return ratios


def k_b(ratios: Floats, f: float) -> Ints:
    """For each node with f_b >= f, how many of its direct ancestors have that too."""
    worse = (ratios >= f) & (ratios > 1)
    places = np.arange(len(ratios))
    runs: Ints = places - np.maximum.accumulate(np.where(worse, 0, places))
    return runs[worse] - 1


def estimate(ratios: Floats, percentiles: Mapping[str, float]) -> dict[str, float]:
    """f and k, from the f_b of all paths, end to end. If no path ever got worse, they stay as shipped."""
    if not (ratios > 1).any():
        return {}
    f = float(np.percentile(ratios, percentiles["f"]))
    return {"f": f, "k": max(1, math.ceil(np.percentile(k_b(ratios, f), percentiles["k"])))}
