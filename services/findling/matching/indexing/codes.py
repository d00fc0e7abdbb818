"""Jets in 11 bytes: the nearest word of a vocabulary, and the product code of what is left."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import faiss
import numpy as np

from findling.shared.arrays import Array, Bytes, Floats, Ints
from findling.shared.codebooks import Codebook, serial, shipped

CODEBOOK = Path(__file__).with_name("codebook.npz")
BRIGHTNESS = 56  # A jet's first values. The rest are chroma.
CHROMA_GAIN = 2.5  # Among millions of jets, colour must tell more than it need among a catalog's.
FRAME, CODE = slice(0, 4), slice(4, 15)  # The bytes of a row.


def weighted(jets: Floats) -> Floats:
    return jets * np.where(np.arange(jets.shape[1]) < BRIGHTNESS, 1, CHROMA_GAIN).astype(np.float32)


class Vocabulary:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.book, self._words = Codebook("jets", arrays), arrays["vocabulary"].astype(np.float32)
        self._halves = (self._words**2).sum(axis=1) / 2
        self.quantiser = faiss.IndexFlatL2(self._words.shape[1])
        self.quantiser.add(self._words)

    def encode(self, jets: Floats) -> Bytes:
        turned = self.book.turned(weighted(jets))
        words = (self._halves - turned @ self._words.T).argmin(axis=1)
        residues = self.book.encode(turned - self._words[words])
        return np.hstack([words.astype("<u2")[:, None].view(np.uint8), residues])

    def look_up(self, jets: Floats, count: int) -> dict[str, Array]:
        """What a search of any table needs of these jets: each one's nearest words, and how near they are."""
        turned = self.book.turned(weighted(jets))
        distances = 2 * (self._halves - turned @ self._words.T) + (turned**2).sum(axis=1, keepdims=True)
        words = np.argpartition(distances, count, axis=1)[:, :count].copy()
        return {"jets": turned, "words": words, "gaps": np.take_along_axis(distances, words, axis=1)}


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary(shipped(CODEBOOK)[1])


class InvertedFile:
    """The rows of a table, by their words."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        known, rows = vocabulary(), arrays["rows"]
        self._index = faiss.IndexIVFPQ(
            known.quantiser, known.quantiser.d, known.quantiser.ntotal, known.book.length, 8
        )
        self._index.pq, self._index.is_trained = known.book.quantiser, True
        serial()
        self._index.precompute_table()
        self._index.add_sa_codes(np.ascontiguousarray(rows[:, CODE]))

    def search(self, looked_up: Mapping[str, Array], count: int) -> tuple[Floats, Ints]:
        """The squared distances and rows of each jet's nearest among those of its words; -1 pads."""
        serial()
        jets, words, gaps = looked_up["jets"], looked_up["words"], looked_up["gaps"]
        self._index.nprobe = words.shape[1]
        distances, rows = self._index.search_preassigned(jets, count, words, gaps)
        return np.maximum(distances, 0), rows
