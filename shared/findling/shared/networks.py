"""Small networks that turn columns of evidence into log-odds. They are fitted once, and shipped."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Array, Floats


class Network(NamedTuple):
    """One hidden layer of rectifiers."""

    bounds: Floats
    """(2, columns) the range of evidence that it was fitted on. It does not guess beyond that."""
    hidden: Floats
    """(columns + 1, units) with the biases last."""
    output: Floats
    """(units + 1,) likewise."""

    @classmethod
    def named(cls, name: str, arrays: Mapping[str, Array]) -> "Network":
        return cls(*(arrays[f"{name}.{part}"] for part in cls._fields))

    def arrays(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": values for part, values in self._asdict().items()}

    def odds(self, evidence: Floats) -> Floats:
        units = np.clip(evidence, *self.bounds).astype(np.float32) @ self.hidden[:-1] + self.hidden[-1]
        odds: Floats = np.maximum(units, 0) @ self.output[:-1] + self.output[-1]
        return odds
