"""A group in 49 bytes: where it is, its form, and product codes of its colours and its polar signature."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import faiss
import numpy as np

from findling.grouping.indexing.groups import Groups
from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.codebooks import Codebook, serial, shipped
from findling.shared.indexing import pack_frames

CODEBOOK = Path(__file__).with_name("codebook.npz")
FRAME, FORM, COLOURS, SIGNATURE = slice(0, 4), slice(4, 9), slice(9, 25), slice(25, 49)  # Bytes of a row.
_FORM_LEAST, _FORM_STEP = np.array([0, 0, -0.5, 4, 0]), np.array([1, 3, 3, 10, 8]) / 255


class Codes:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.colours, self.signatures = Codebook("colours", arrays), Codebook("signatures", arrays)
        self.rarities = arrays["rarities"]

    def roots(self, histograms: Floats) -> Floats:
        """Unit vectors, whose products are Bhattacharyya coefficients in which rare colours count most."""
        return self.colours.turned(unit(np.sqrt(histograms * self.rarities)))

    def histograms(self, roots: Floats) -> Floats:
        """The reverse of `roots`, with the bins in the order that those have."""
        counts = roots**2 / self.colours.turned(self.rarities)
        shares: Floats = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def encode(self, groups: Groups, size: tuple[int, int]) -> Bytes:
        nothing = np.zeros(len(groups.radii))
        forms = np.column_stack([groups.forms, np.log(np.sqrt(size[0] * size[1]) / groups.radii)])
        return np.hstack(
            [
                pack_frames(groups.centres, size, nothing + 1, nothing),
                np.clip(np.rint((forms - _FORM_LEAST) / _FORM_STEP), 0, 255).astype(np.uint8),
                self.colours.encode(self.roots(groups.histograms)),
                self.signatures.encode(self.signatures.turned(groups.signatures)),
            ]
        )


@cache
def codes() -> Codes:
    return Codes(shipped(CODEBOOK)[1])


def forms_of(rows: Bytes) -> Floats:
    """As a `Groups` has them, and then the logarithm of the picture's mean side in radii."""
    forms: Floats = rows[:, FORM] * _FORM_STEP + _FORM_LEAST
    return forms


def unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)[:, None]
    return units


class ColourIndex:
    """The rows of a table, by their colours."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        book = codes().colours
        self._index = faiss.IndexPQ(book.quantiser.d, book.length, 8, faiss.METRIC_INNER_PRODUCT)
        self._index.pq, self._index.is_trained = book.quantiser, True
        self._index.add_sa_codes(np.ascontiguousarray(arrays["rows"][:, COLOURS]))

    def likest(self, roots: Floats, count: int) -> Ints:
        """The rows that are among the `count` likest to any of `roots`."""
        serial()
        rows: Ints = np.unique(self._index.search(roots, min(count, self._index.ntotal))[1])
        return rows
