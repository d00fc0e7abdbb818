"""Telling which of many claims are about the same place."""

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel


def rank_by_place(kinds: Ints, centres: Floats, reaches: Floats) -> tuple[Ints, Ints]:
    """For claims that come best first: how many better ones share each one's place, and the best of them.

    Claims share a place when they are of one kind, alike in size, and within reach of each other.
    """
    order = np.argsort(kinds, kind="stable")
    x, y = np.array(centres.T, np.float64, order="C")
    return _rank(order, kinds.astype(np.int64), x, y, reaches.astype(np.float64))


@kernel
def _rank(order: Ints, kinds: Ints, x: Floats, y: Floats, reaches: Floats) -> tuple[Ints, Ints]:
    ranks, leaders, followers = np.zeros_like(order), np.arange(len(order)), np.zeros_like(order)
    places, count = np.empty_like(order), 0
    for i in order:
        if count and kinds[places[0]] != kinds[i]:
            count = 0
        for j in places[:count]:
            small, large = min(reaches[i], reaches[j]), max(reaches[i], reaches[j])
            if (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 < small**2 and large < 1.4 * small:
                followers[j] += 1
                ranks[i], leaders[i] = followers[j], j
                break
        else:
            places[count] = i
            count += 1
    return ranks, leaders
