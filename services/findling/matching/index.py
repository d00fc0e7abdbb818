"""Nearest neighbours among all the jets of a catalog, in a time that hardly grows with it.

An inverted file shortlists by 4-bit product codes, and a byte for each value of a jet settles the order.
"""

import math
from collections.abc import Mapping, Sequence

import faiss
import numpy as np

from findling.shared.arrays import Array, Floats, Ints, read_only
from findling.shared.errors import InputError
from findling.shared.jit import kernel

EXHAUSTIVE = 600  # Up to this many jets, comparing with all is as quick.
TRAINING_JETS = 40  # For each list.


def build_index(parts: Sequence[Floats]) -> dict[str, Array]:
    """The arrays of a `JetIndex` over the rows of all `parts`."""
    unit = max(float(np.abs(part).max(initial=1e-6)) for part in parts) / 127
    codes = np.concatenate([np.rint(part.astype(np.float32) / unit).astype(np.int8) for part in parts])
    _serial()
    index = _trained(codes)
    for start in range(0, len(codes), 1 << 16):
        index.add(codes[start : start + (1 << 16)].astype(np.float32))
    return {"index": faiss.serialize_index(index), "codes": codes, "unit": np.array([unit], np.float32)}


def _trained(codes: Ints) -> "faiss.Index":
    count, length = codes.shape
    if count <= EXHAUSTIVE or length % 2:
        return faiss.IndexFlatL2(length)
    lists = round(math.sqrt(count))
    index = faiss.index_factory(length, f"IVF{lists},PQ{length // 2}x4fs")
    for clustering in (index.cp, index.pq.cp):
        clustering.niter, clustering.min_points_per_centroid = 6, 1
    index.pq.cp.max_points_per_centroid = 64
    sample = np.random.default_rng(0).choice(count, min(count, TRAINING_JETS * lists), replace=False)
    index.train(codes[sample].astype(np.float32))
    return index


class JetIndex:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._index = faiss.deserialize_index(arrays["index"])
        self._codes, self._unit = read_only(arrays["codes"]), float(arrays["unit"][0])

    def search(self, jets: Floats, shortlist: int, probes: int) -> tuple[Ints, Floats]:
        """Each jet's `shortlist` nearest rows and their squared distances, nearest first; -1 pads."""
        if jets.shape[1] != self._index.d:
            raise InputError(f"the model has jets of {self._index.d} values, not {jets.shape[1]}")
        queries = np.ascontiguousarray(jets / self._unit, np.float32)
        _serial()
        inverted = isinstance(self._index, faiss.IndexIVF)
        options = faiss.SearchParametersIVF(nprobe=probes) if inverted else None
        _, rows = self._index.search(queries, shortlist, params=options)
        return rows, _reorder(queries, self._codes, rows) * self._unit**2


def _serial() -> None:
    """For this thread only. Callers spread the work themselves, and results must not depend on the cores."""
    faiss.omp_set_num_threads(1)


@kernel
def _reorder(queries: Floats, codes: Ints, rows: Ints) -> Floats:
    """Sort each query's `rows` in place by exact distance, and return the distances."""
    distances = np.full(rows.shape, 1e30, np.float32)
    for i in range(len(rows)):
        query = queries[i]
        for j in range(rows.shape[1]):
            if rows[i, j] >= 0:
                code, distance = codes[rows[i, j]], np.float32(0)
                for d in range(len(query)):
                    distance += (query[d] - np.float32(code[d])) ** 2
                distances[i, j] = distance
        for j in range(1, rows.shape[1]):
            row, distance, place = rows[i, j], distances[i, j], j
            while place and distances[i, place - 1] > distance:
                rows[i, place], distances[i, place] = rows[i, place - 1], distances[i, place - 1]
                place -= 1
            rows[i, place], distances[i, place] = row, distance
    return distances
