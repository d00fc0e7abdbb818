"""What turns evidence into log-odds: small boosted trees for each round, and a line for the contest.

Most evidence may only speak for a candidate, or only against it. That keeps the trees sensible on kinds
of object that they were not fitted on. The shipped values come from `benchmarks/fit_judges.py`, and
travel in the model, so that a catalog can have its own.
"""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats, Ints, read_only
from findling.shared.jit import kernel

FOR, AGAINST, EITHER = 1, -1, 0  # How more of some evidence may change the odds.
ROUNDS = ("coarse", "middle", "fine")
SHIPPED = Path(__file__).with_name("judges.npz")


class Judge(NamedTuple):
    """Complete binary trees, a row each, in which node i has the children 2i + 1 and 2i + 2."""

    columns: Ints
    thresholds: Floats
    leaves: Floats

    @classmethod
    def named(cls, name: str, arrays: Mapping[str, Array]) -> "Judge":
        return cls(*(read_only(arrays[f"{name}.{part}"]) for part in cls._fields))

    def odds(self, evidence: Floats) -> Floats:
        return _sum_of_trees(self, np.array(evidence.T, np.float32, order="C"))


@kernel
def _sum_of_trees(judge: Judge, evidence: Floats) -> Floats:
    odds, splits = np.zeros(evidence.shape[1]), judge.columns.shape[1]
    for tree in range(len(judge.leaves)):
        for row in range(len(odds)):
            node = 0
            while node < splits:
                greater = evidence[judge.columns[tree, node], row] > judge.thresholds[tree, node]
                node = 2 * node + 1 + greater
            odds[row] += judge.leaves[tree, node - splits]
    return odds


def contest_odds(evidence: Floats, arrays: Mapping[str, Array]) -> Floats:
    odds: Floats = evidence @ arrays["contest"][:-1] + arrays["contest"][-1]
    return odds


@cache
def shipped_judges() -> dict[str, Array]:
    with np.load(SHIPPED) as arrays:
        return dict(arrays)


@cache
def shipped_version() -> str:
    return hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:8]
