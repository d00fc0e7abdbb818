"""Nearest neighbours among all the jets of a catalog, in a time that hardly grows with it.

An inverted file shortlists by 4-bit product codes, and a byte for each value of a jet settles the order.
It is kept as plain arrays, which can be checked. faiss would have to trust a file of its own format.
"""

import math
from collections.abc import Mapping, Sequence

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist

from findling.shared.arrays import Array, Floats, Ints, read_only
from findling.shared.codebooks import serial
from findling.shared.errors import InputError
from findling.shared.jit import kernel
from findling.shared.layout import Layout, indices, numbers, raw, require, starts

EXHAUSTIVE = 600  # Up to this many jets, comparing with all is as quick.
TRAINING_JETS = 40  # For each list.
BLOCK = 32  # Jets whose product codes faiss interleaves.
FARTHEST = 1e4  # In units of the codes. faiss finds no list for a jet whose distances overflow.

_CODES = {"codes": raw(np.int8, "jets", "values"), "unit": numbers(np.float32, 1, least=1e-9)}
_LISTS = {
    "centroids": numbers(np.float32, "lists", "values", least=-FARTHEST, most=FARTHEST),
    "codewords": numbers(np.float32, 16, "values", least=-FARTHEST, most=FARTHEST),
    "listed": indices("jets", into="jets"),
    "list_starts": starts("lists", into="jets", shortest=0),
    "blocks": raw(np.uint8, "blocks", "block bytes"),
}


def build_index(parts: Sequence[Floats]) -> dict[str, Array]:
    """The arrays of a `JetIndex` over the rows of all `parts`."""
    unit = max(float(np.abs(part).max(initial=1e-6)) for part in parts) / 127
    codes = np.concatenate([np.rint(part.astype(np.float32) / unit).astype(np.int8) for part in parts])
    arrays = {"codes": codes, "unit": np.array([unit], np.float32)}
    return arrays | _lists_of(_trained(codes)) if _is_inverted(codes) else arrays


def _is_inverted(codes: Ints) -> bool:
    count, length = codes.shape
    return bool(count > EXHAUSTIVE and length > 0 and length % 2 == 0)


def _inverted_file(lists: int, length: int) -> "faiss.Index":
    return faiss.index_factory(length, f"IVF{lists},PQ{length // 2}x4fs")


def _trained(codes: Ints) -> "faiss.Index":
    count, length = codes.shape
    lists = round(math.sqrt(count))
    serial()
    index = _inverted_file(lists, length)
    for clustering in (index.cp, index.pq.cp):
        clustering.niter, clustering.min_points_per_centroid = 6, 1
    index.pq.cp.max_points_per_centroid = 64
    sample = np.random.default_rng(0).choice(count, min(count, TRAINING_JETS * lists), replace=False)
    index.train(codes[sample].astype(np.float32))
    for start in range(0, count, 1 << 16):
        index.add(codes[start : start + (1 << 16)].astype(np.float32))
    return index


def _lists_of(index: "faiss.Index") -> dict[str, Array]:
    lists = faiss.downcast_InvertedLists(index.invlists)
    rows, blocks = zip(*(get_invlist(lists, number) for number in range(index.nlist)), strict=True)
    return {
        "centroids": index.quantizer.reconstruct_n(0, index.nlist),
        "codewords": faiss.vector_to_array(index.pq.centroids).reshape(16, -1),
        "listed": np.concatenate(rows),
        "list_starts": np.cumsum([0, *map(len, rows)]),
        "blocks": np.concatenate([part.ravel() for part in blocks]).reshape(-1, lists.block_size),
    }


def _from_lists(arrays: Mapping[str, Array]) -> "faiss.Index":
    Layout(_CODES | _LISTS).checked(arrays)
    index, counts = _inverted_file(*arrays["centroids"].shape), np.diff(arrays["list_starts"])
    lists, ends = faiss.downcast_InvertedLists(index.invlists), np.cumsum(-(-counts // BLOCK))
    require(arrays["blocks"].shape == (ends[-1], lists.block_size), "its blocks do not fit its lists")
    index.quantizer.add(arrays["centroids"])
    faiss.copy_array_to_vector(arrays["codewords"].ravel(), index.pq.centroids)
    parts = np.split(arrays["listed"], arrays["list_starts"][1:-1]), np.split(arrays["blocks"], ends[:-1])
    for number, (rows, blocks) in enumerate(zip(*parts, strict=True)):
        lists.add_entries(number, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(blocks))
    index.is_trained, index.ntotal = True, len(arrays["listed"])
    return index


def _exhaustive(codes: Ints) -> "faiss.Index":
    index = faiss.IndexFlatL2(codes.shape[1])
    index.add(codes.astype(np.float32))
    return index


class JetIndex:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        Layout(_CODES).checked(arrays)
        self._codes, self._unit = read_only(arrays["codes"]), float(arrays["unit"][0])
        self._index = _from_lists(arrays) if _is_inverted(self._codes) else _exhaustive(self._codes)

    def search(self, jets: Floats, shortlist: int, probes: int) -> tuple[Ints, Floats]:
        """Each jet's `shortlist` nearest rows and their squared distances, nearest first; -1 pads."""
        if jets.shape[1] != self._index.d:
            raise InputError(f"the model has jets of {self._index.d} values, not {jets.shape[1]}")
        queries = np.clip(np.ascontiguousarray(jets, np.float32) / self._unit, -FARTHEST, FARTHEST)
        serial()
        inverted = isinstance(self._index, faiss.IndexIVF)
        options = faiss.SearchParametersIVF(nprobe=probes) if inverted else None
        _, rows = self._index.search(queries, shortlist, params=options)
        return rows, _reorder(queries, self._codes, rows) * self._unit**2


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
