"""Collections in SQL: their files, and the shards in which those are indexed."""

import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from findling.library.collections.reports import CollectionInfo, File
from findling.library.collections.schema import collections, files, shards, strays
from findling.library.database import Database
from findling.library.versions import checked_name
from findling.shared.errors import InputError, NotFoundError

Item = TypeVar("Item")

BLOBS = "collections"
_AT_ONCE = 5000  # Values in one statement, well below the databases' limits.


class Shelf(NamedTuple):
    """A collection's row."""

    id: str
    name: str
    uploaded: bool

    def new_shard_key(self) -> str:
        return f"{BLOBS}/{self.id}/shards/{uuid.uuid4().hex}"

    def copy_key(self, hash: str) -> str:
        return f"{BLOBS}/{self.id}/pictures/{hash}"


class Shard(NamedTuple):
    key: str
    recipe: str
    files: int
    bytes: int


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def summaries(self) -> list[CollectionInfo]:
        count = select(func.count()).where(files.c.collection == collections.c.id).scalar_subquery()
        size = select(func.sum(shards.c.bytes)).where(shards.c.collection == collections.c.id)
        with self._database.transaction() as connection:
            rows = connection.execute(select(collections.c.name, count, size.scalar_subquery()))
            return sorted(CollectionInfo(name, pictures, int(size or 0)) for name, pictures, size in rows)

    def find(self, name: str) -> Shelf | None:
        with self._database.transaction() as connection:
            return _find(connection, name)

    def named(self, name: str) -> Shelf:
        if shelf := self.find(name):
            return shelf
        raise no_collection(name)

    def create(self, name: str, *, uploaded: bool) -> Shelf:
        """The collection of this name, which may exist."""
        with self._database.locked() as connection:
            if not (shelf := _find(connection, name)):
                shelf = Shelf(uuid.uuid4().hex, name, uploaded)
                connection.execute(insert(collections).values(shelf._asdict()))
        return of_kind(shelf, uploaded=uploaded)

    def drop(self, name: str) -> None:
        with self._database.locked() as connection:
            if not (shelf := _find(connection, name)):
                raise no_collection(name)
            for table in files, shards:
                connection.execute(delete(table).where(table.c.collection == shelf.id))
            connection.execute(delete(collections).where(collections.c.id == shelf.id))
            stray(connection, shelf, {f"{BLOBS}/{shelf.id}/": None})

    def count(self, shelf: Shelf) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(select(func.count()).where(files.c.collection == shelf.id)) or 0

    def files(self, shelf: Shelf, recipe: str, after: str = "", most: int | None = None) -> list[File]:
        """In the order of their paths. Those that `recipe` did not index have no stamp."""
        query = select(files, shards.c.recipe).join(shards, shards.c.key == files.c.shard)
        query = query.where(files.c.collection == shelf.id, files.c.path > path_bytes(after))
        with self._database.transaction() as connection:
            rows = connection.execute(query.order_by(files.c.path).limit(most))
            return [_file(row) if row.recipe == recipe else _file(row)._replace(stamp="") for row in rows]

    def with_hashes(self, shelf: Shelf, hashes: Collection[str]) -> list[File]:
        with self._database.transaction() as connection:
            return sorted(map(_file, _with_hashes(connection, shelf, hashes)))

    def file(self, shelf: Shelf, path: str) -> File:
        query = select(files).where(files.c.collection == shelf.id, files.c.path == path_bytes(path))
        with self._database.transaction() as connection:
            if row := connection.execute(query).first():
                return _file(row)
        raise NotFoundError(f"the collection {shelf.name!r} has no file {path!r}")

    def shards(self, shelf: Shelf) -> list[Shard]:
        with self._database.transaction() as connection:
            return shards_of(connection, shelf)

    def link(self, shelf: Shelf, given: Sequence[File], recipe: str) -> list[str]:
        """Record those files whose contents are in a shard of `recipe`, and give their paths."""
        with self._database.locked() as connection:
            sound = {shard.key for shard in shards_of(connection, shelf) if shard.recipe == recipe}
            twins = _with_hashes(connection, shelf, {file.hash for file in given})
            homes = {row.hash: row.shard for row in twins if row.shard in sound}
            linked = [file for file in given if file.hash in homes]
            put_files(connection, shelf, linked, homes)
        return [file.path for file in linked]

    def forget(self, shelf: Shelf, paths: Collection[str]) -> None:
        with self._database.locked() as connection:
            _delete_files(connection, shelf, paths)


def no_collection(name: str) -> NotFoundError:
    return NotFoundError(f"there is no collection named {name!r}")


def of_kind(shelf: Shelf, *, uploaded: bool) -> Shelf:
    """Refuse to mix the two kinds, or a caller could have a server open a path."""
    if shelf.uploaded == uploaded:
        return shelf
    way = "through a server" if shelf.uploaded else "on the store's own machine, with no server"
    raise InputError(f"the collection {shelf.name!r} was made {way}, and can be changed only that way")


def path_bytes(path: str) -> bytes:
    return path.encode(errors="surrogatepass")


def path_text(path: bytes) -> str:
    try:
        return path.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        raise InputError(f"a path must be UTF-8, and {path!r} is not") from None


def shards_of(connection: Connection, shelf: Shelf) -> list[Shard]:
    query = select(*(shards.c[field] for field in Shard._fields)).where(shards.c.collection == shelf.id)
    return sorted(map(Shard._make, connection.execute(query)))


def put_shard(connection: Connection, shelf: Shelf, shard: Shard) -> None:
    """The store must be locked, for this and all other changes."""
    if _find(connection, shelf.name) != shelf:
        raise NotFoundError(f"the collection {shelf.name!r} was removed meanwhile")
    connection.execute(insert(shards).values(collection=shelf.id, **shard._asdict()))
    connection.execute(delete(strays).where(strays.c.key == shard.key))


def put_files(connection: Connection, shelf: Shelf, given: Iterable[File], homes: Mapping[str, str]) -> None:
    """Record files, in place of any with their paths. `homes` gives each hash's shard."""
    rows = {
        file.path: file._asdict()
        | {"path": path_bytes(file.path), "mount": path_bytes(file.mount), "shard": homes[file.hash]}
        for file in given
    }
    _delete_files(connection, shelf, rows)
    if rows:
        connection.execute(insert(files).values(collection=shelf.id), list(rows.values()))


def replace_shards(connection: Connection, shelf: Shelf, old: Sequence[str], new: Shard | None) -> None:
    if new:
        put_shard(connection, shelf, new)
        connection.execute(update(files).where(files.c.shard.in_(old)).values(shard=new.key))
    connection.execute(delete(shards).where(shards.c.key.in_(old)))
    stray(connection, shelf, dict.fromkeys(old))


def stray(connection: Connection, shelf: Shelf, blobs: Mapping[str, str | None]) -> None:
    """Have the sweeper consider these keys, each given with its hash if it is a picture's."""
    if rows := [{"key": key, "hash": hash} for key, hash in blobs.items()]:
        connection.execute(delete(strays).where(strays.c.key == bindparam("key")), rows)
        connection.execute(insert(strays).values(collection=shelf.id), rows)


def _find(connection: Connection, name: str) -> Shelf | None:
    this = collections.c.name == checked_name("a collection", name)
    row = connection.execute(select(collections).where(this)).first()
    return Shelf._make(row) if row else None


def _with_hashes(connection: Connection, shelf: Shelf, hashes: Collection[str]) -> Iterator[Row[Any]]:
    for some in portions(list(hashes)):
        yield from connection.execute(
            select(files).where(files.c.collection == shelf.id, files.c.hash.in_(some))
        )


def _delete_files(connection: Connection, shelf: Shelf, paths: Collection[str]) -> None:
    for some in portions(list(map(path_bytes, paths))):
        these = delete(files).where(files.c.collection == shelf.id, files.c.path.in_(some))
        hashes = connection.scalars(these.returning(files.c.hash)).all()
        if shelf.uploaded:
            stray(connection, shelf, {shelf.copy_key(hash): hash for hash in hashes})


def portions(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


def _file(row: Row[Any]) -> File:
    return File(path_text(row.path), row.size, row.stamp, path_text(row.mount), row.hash)
