"""Product quantisers (Jegou, Douze and Schmid, 2011), fitted once and shipped.

Every machine and every shard uses the same ones, so shards are made apart and merged by copying rows.
"""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import faiss
import numpy as np

from findling.shared.arrays import Array, Bytes, Floats


class Codebook:
    """A byte for each part of a vector, which is first centred and turned to `axes`."""

    def __init__(self, name: str, arrays: Mapping[str, Array]) -> None:
        self.mean, self.axes, self.words = (
            arrays[f"{name}.{part}"].astype(np.float32) for part in ("mean", "axes", "words")
        )
        self.length = len(self.words)
        self.quantiser = faiss.ProductQuantizer(self.axes.shape[1], self.length, 8)
        faiss.copy_array_to_vector(self.words.ravel(), self.quantiser.centroids)

    def turned(self, vectors: Floats) -> Floats:
        return np.ascontiguousarray((vectors - self.mean) @ self.axes, np.float32)

    def encode(self, turned: Floats) -> Bytes:
        serial()
        codes: Bytes = self.quantiser.compute_codes(turned)
        return codes

    def decode(self, codes: Bytes) -> Floats:
        """The turned vectors, roughly."""
        serial()
        turned: Floats = self.quantiser.decode(np.ascontiguousarray(codes))
        return turned


def serial() -> None:
    """For this thread only. Callers spread the work themselves, and results must not depend on the cores."""
    faiss.omp_set_num_threads(1)


@cache
def shipped(file: Path) -> tuple[str, dict[str, Array]]:
    """A hash of the file, and its arrays."""
    with np.load(file) as arrays:
        return hashlib.sha256(file.read_bytes()).hexdigest()[:8], dict(arrays)
