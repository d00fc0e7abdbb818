"""What turns evidence into log-odds: a network of one hidden layer for each round of verification.

The shipped weights come from `benchmarks/fit_judges.py`. They travel in the model, so that a catalog
can have its own.
"""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats

ROUNDS = ("coarse", "middle", "fine", "contest")
SHIPPED = Path(__file__).with_name("judges.json")


class Judge(NamedTuple):
    hidden: Floats
    """(evidence + 1, units), the last row being the bias."""
    output: Floats
    """(units + 1,)"""

    @classmethod
    def named(cls, name: str, arrays: Mapping[str, Array]) -> "Judge":
        return cls(*(arrays[f"{name}.{layer}"] for layer in cls._fields))

    def __call__(self, evidence: Floats) -> Floats:
        units = np.maximum(evidence @ self.hidden[:-1] + self.hidden[-1], 0)
        odds: Floats = units @ self.output[:-1] + self.output[-1]
        return odds


@cache
def shipped_weights() -> dict[str, Array]:
    return {name: np.array(values) for name, values in json.loads(SHIPPED.read_bytes()).items()}


@cache
def shipped_version() -> str:
    return hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:8]


def probability(odds: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(odds / 2)
    return chances
