"""The shards of a store's collections: writing, opening, merging, and deleting what is left over.

A shard is held and marked as a stray before it is written, and stops being one in the transaction that
records its files. So a kill at any moment leaves a sound index, and nothing that is not swept up later.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection, bindparam, delete, distinct, exists, func, select, update

from findling.library.collections import records
from findling.library.collections.records import Records, Shard, Shelf
from findling.library.collections.reports import File
from findling.library.collections.schema import files, shards, strays
from findling.library.reports import StoreError
from findling.library.schema import holds
from findling.library.store import LEASE, Store, hold
from findling.library.versions import file_hash
from findling.pipeline.indexing.shards import OPEN_BYTES, joined, only
from findling.pipeline.model_cache import ModelCache
from findling.shared.errors import NotFoundError
from findling.shared.model import Model
from findling.shared.pictures import read_file

if TYPE_CHECKING:
    from findling.pipeline.indexing.index import Index

FAN_IN = 4  # This many shards of a size become one. More would write less, and leave more to search.
FULL = 16 << 20  # Bytes from which a shard is merged no further.
LEAST_LIVE = 0.75  # A shard is written again once less than this share of its pictures is left.


class LostShardError(NotFoundError):
    """A shard is missing or damaged, or has been merged since it was listed."""


class Stacks:
    def __init__(self, store: Store) -> None:
        self.store, self.records, self._open = store, Records(store.database), ModelCache(OPEN_BYTES)

    @cached_property
    def index(self) -> "Index":
        """Loads stages, which listing never needs."""
        from findling.pipeline.indexing.index import Index

        return Index()

    def add(self, shelf: Shelf, encoded: Mapping[File, Model]) -> None:
        """Record files, with one new shard made of their own."""
        with self.adding(shelf, encoded):
            pass

    @contextmanager
    def adding(self, shelf: Shelf, encoded: Mapping[File, Model]) -> Iterator[Connection]:
        """As `add`, with the transaction, for what must commit with it."""
        digests = {file.hash: digest for file, digest in encoded.items()}
        with (
            self._written(shelf, list(digests.values())) as shard,
            self.store.database.locked() as connection,
        ):
            yield connection
            if shard:
                records.put_shard(connection, shelf, shard)
                records.put_files(connection, shelf, encoded, dict.fromkeys(digests, shard.key))

    def searchable(self, shelf: Shelf, listed: list[Shard] | None = None) -> list[Shard]:
        """Its shards. An index with holes is refused, since a search would miss pictures and not say so."""
        listed = self.records.shards(shelf) if listed is None else listed
        if any(shard.recipe != self.index.recipe for shard in listed):
            raise StoreError(
                f"part of the collection {shelf.name!r} is damaged, or was indexed by another version of "
                "Findling; run `findling index` on its folders again, and forget any that are gone"
            )
        return listed

    def open(self, key: str) -> Model:
        return self._open.get(key) or self._open.put(key, self._read(key))

    def contents(self, shelf: Shelf, path: str, hash: str) -> bytes:
        """A file as it was indexed. A gateway gives out nothing else that comes to lie at its path."""
        if not shelf.uploaded:
            if file_hash(original := read_file(path)) != hash:
                raise NotFoundError(f"{path}: it has changed since it was indexed")
            return original
        if (file := self.store.blobs.get(shelf.copy_key(hash))) is None:
            raise NotFoundError(f"{path}: the store no longer has its copy")
        return file

    def remove(self, name: str) -> None:
        self.records.drop(name)
        self.sweep()

    def condemn(self, key: str) -> None:
        """Have the next indexing encode a lost shard's files again."""
        with self.store.database.locked() as connection:
            connection.execute(update(shards).where(shards.c.key == key).values(recipe=""))

    def compact(self, shelf: Shelf) -> None:
        """Merge small shards and shed deleted pictures. It copies rows, and encodes nothing."""
        with suppress(LostShardError):
            while (old := self._next_merge(shelf)) and self._merge(shelf, old):
                pass
        self.sweep()

    def sweep(self) -> None:
        """Delete the strays that nothing needs. Holding a collection holds the copies of its pictures."""
        held = select(holds.c.subject)
        used = exists().where(files.c.collection == strays.c.collection, files.c.hash == strays.c.hash)
        free = strays.c.key.not_in(held), strays.c.hash.is_(None) | strays.c.collection.not_in(held)
        with self.store.database.locked() as connection:
            rows = connection.execute(select(strays.c.key, used).where(*free)).all()
            garbage = [key for key, in_use in rows if not in_use]
            try:
                self._delete(garbage)
            except StoreError:
                return  # As on Windows, while a search has one open. The next sweep will see to it.
            if rows:
                done = delete(strays).where(strays.c.key == bindparam("key"))
                connection.execute(done, [{"key": key} for key, _ in rows])

    def _delete(self, keys: Sequence[str]) -> None:
        if blobs := [key for key in keys if not key.endswith("/")]:
            self.store.blobs.delete(blobs)
        for prefix in set(keys) - set(blobs):
            self.store.blobs.delete_under(prefix.removesuffix("/"))

    def _read(self, key: str) -> Model:
        if shard := self.store.blobs.get_model(key):
            return shard
        self.condemn(key)
        raise LostShardError(f"the store has lost {key}")

    @contextmanager
    def _written(self, shelf: Shelf, parts: Sequence[Model]) -> Iterator[Shard | None]:
        """A shard that is safe from the sweeper until the block ends, unless there is nothing to write."""
        if not parts:
            yield None
            return
        key, model = shelf.new_shard_key(), joined(parts)
        with self.store.holder() as holder:
            with self.store.database.locked() as connection:
                hold(connection, holder, [key], LEASE)
                records.stray(connection, shelf, {key: None})
            self.store.blobs.put_model(key, model)
            size = sum(array.nbytes for array in model.arrays.values())
            yield Shard(key, self.index.recipe, len(np.unique(model.arrays["hashes"], axis=0)), size)

    def _next_merge(self, shelf: Shelf) -> list[str]:
        counts = select(files.c.shard, func.count(distinct(files.c.hash))).where(
            files.c.collection == shelf.id
        )
        with self.store.database.transaction() as connection:
            listed = records.shards_of(connection, shelf)
            live = dict(connection.execute(counts.group_by(files.c.shard)).all())
        if empty := [shard.key for shard in listed if shard.key not in live]:
            return empty
        return next_merge([shard for shard in listed if shard.recipe == self.index.recipe], live)

    def _merge(self, shelf: Shelf, old: Sequence[str]) -> bool:
        """Whether it took effect. It does not if another command has touched these shards meanwhile."""
        with self.store.database.transaction() as connection:
            live = _contents(connection, old)
        # Two commands may have encoded the same contents, which are then kept once.
        homes = {hash: key for key, hash in sorted(live)}
        parts = [
            only(self._read(key), {hash for hash, home in homes.items() if home == key})
            for key in sorted(set(homes.values()))
        ]
        with self._written(shelf, parts) as new, self.store.database.locked() as connection:
            if unchanged := _contents(connection, old) == live:
                records.replace_shards(connection, shelf, old, new)
        return unchanged


def next_merge(listed: Sequence[Shard], live: Mapping[str, int]) -> list[str]:
    """The shards to write again as one. Only those of a size merge, so a few new pictures cost little."""
    if worn := [shard.key for shard in listed if live[shard.key] < LEAST_LIVE * shard.files]:
        return worn[:1]
    for tier, alike in groupby(sorted(listed, key=_tier), _tier):
        if tier < 0 and len(keys := [shard.key for shard in alike]) >= FAN_IN:
            return keys[:FAN_IN]
    return []


def _tier(shard: Shard) -> int:
    return math.floor(math.log(shard.bytes / FULL, FAN_IN))


def _contents(connection: Connection, keys: Collection[str]) -> set[tuple[str, str]]:
    """Each shard with each hash in it that some file has."""
    rows = connection.execute(select(files.c.shard, files.c.hash).where(files.c.shard.in_(keys)))
    return {(key, hash) for key, hash in rows}
