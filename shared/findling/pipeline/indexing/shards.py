"""Shards: what the indexers keep of some pictures, as named arrays.

`hashes`, `pages` and `sizes` have a row for each picture. Each indexer has its `rows` of all pictures, one
after the other, and their `counts`. One file's shard is no different from one of thousands.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from findling.shared.arrays import Array, Bytes
from findling.shared.model import Model

OPEN_BYTES = 200 << 20  # Of the shards that stay open between searches. Each takes over twice its size.


def picture_shard(hash: str, page: int, size: tuple[int, int], rows: Mapping[str, Bytes]) -> Model:
    """The shard of one picture. Its page is 0 unless its file has pages."""
    arrays: dict[str, Array] = {
        "hashes": np.frombuffer(bytes.fromhex(hash), np.uint8)[None],
        "pages": np.array([page], np.int32),
        "sizes": np.array([size], np.int32),
    }
    for name, own in rows.items():
        arrays |= {f"{name}.rows": own, f"{name}.counts": np.array([len(own)], np.int32)}
    return Model(arrays)


def joined(shards: Sequence[Model]) -> Model:
    return Model(
        {name: np.concatenate([shard.arrays[name] for shard in shards]) for name in shards[0].arrays}
    )


def only(shard: Model, hashes: Collection[str]) -> Model:
    """The pictures of the files with these hashes."""
    arrays = shard.arrays
    kept = np.array([hash in hashes for hash in hashes_in(arrays["hashes"])], np.bool_)

    def rows(name: str) -> Array:
        return np.repeat(kept, arrays[name.replace(".rows", ".counts")]) if name.endswith(".rows") else kept

    return Model({name: array[rows(name)] for name, array in arrays.items()})


def hashes_in(rows: Bytes) -> list[str]:
    return [row.tobytes().hex() for row in rows]


def tables_of(arrays: Mapping[str, Array]) -> dict[str, Model]:
    """Each indexer's part of a shard."""
    names = [name.removesuffix(".rows") for name in arrays if name.endswith(".rows")]
    return {
        name: Model(
            {part: arrays[f"{name}.{part}"] for part in ("rows", "counts")} | {"sizes": arrays["sizes"]}
        )
        for name in names
    }
