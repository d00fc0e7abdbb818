"""Records and blobs together, and the rules that keep a blob for as long as it is needed.

Each blob has a subject: a version, an entry or a file. It is needed while a catalog's head or a hold
reaches that subject. Whoever writes a blob first holds its subject and registers it. The sweeper
decides and deletes under the same lock, so it never takes a blob from under a writer.
"""

import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import URL, Connection, Table, bindparam, delete, insert, select, union, update

from findling.library import schema
from findling.library.blobs import Blobs
from findling.library.database import Database
from findling.library.places import Places
from findling.library.reports import StoreDownError, StoreError

LEASE = timedelta(days=2)  # How long the holds of a command outlive it, if it is killed.


@dataclass(frozen=True)
class Store:
    database: Database
    blobs: Blobs

    @classmethod
    def open(cls, folder: str | os.PathLike[str] | None = None) -> "Store":
        """The store that is wholly in `folder`, or else the one that the environment names."""
        places = Places.of(folder)
        url = places.database or URL.create("sqlite", database=str(_made(places.home) / "findling.db"))
        return cls(Database(url), Blobs(places.blobs))

    @contextmanager
    def holder(self) -> Iterator[str]:
        """A name to hold things under, until the block ends."""
        holder = uuid.uuid4().hex
        try:
            yield holder
        except StoreError as error:
            # On a full disk, what was written in vain must not keep the space. The first error is the cause.
            with suppress(StoreError):
                self.release(holder)
                if not isinstance(error, StoreDownError):
                    self.sweep()
            raise
        except BaseException:
            self.release(holder)
            raise
        self.release(holder)

    def release(self, holder: str) -> None:
        with self.database.locked() as connection:
            release(connection, holder)

    def reserve(self, holder: str, roles: Mapping[str, Mapping[str, str]]) -> None:
        """Make it safe to write blobs, given as {role: {subject: key}}, and to rely on those that exist."""
        with self.database.locked() as connection:
            for role, keys in roles.items():
                hold(connection, holder, keys, LEASE)
                _register(connection, role, keys)

    def sweep(self) -> None:
        """Delete the versions and the blobs that nothing needs."""
        heads, held = select(schema.catalogs.c.head), select(schema.holds.c.subject)
        # Committed before any blob goes, so that no kill can leave a record without its files.
        with self.database.locked() as connection:
            connection.execute(delete(schema.holds).where(schema.holds.c.expires < datetime.now(UTC)))
            for table in schema.entries, schema.outcomes:
                connection.execute(delete(table).where(table.c.version.not_in(union(heads, held))))
        with self.database.locked() as connection:
            garbage = _garbage(connection)
            others = [key for key in garbage if not key.startswith("models/")]
            self.blobs.delete(others)
            gone = [*others, *filter(self._delete_model, set(garbage) - set(others))]
            _delete_each(connection, schema.blobs, [{"key": key} for key in gone])
        self.blobs.delete_unfinished(LEASE)

    def _delete_model(self, key: str) -> bool:
        """Whether it is gone. Windows keeps one that a finder has mapped, until a later sweep."""
        with suppress(StoreError):
            self.blobs.delete([key])
            return True
        return False


def hold(connection: Connection, holder: str, subjects: Iterable[str], lease: timedelta | None) -> None:
    """Keep `subjects` until `holder` is released or the lease ends. The store must be locked."""
    expires = None if lease is None else datetime.now(UTC) + lease
    rows = [{"holder": holder, "subject": subject} for subject in subjects]
    if rows:
        _delete_each(connection, schema.holds, rows)
        connection.execute(insert(schema.holds).values(expires=expires), rows)


def release(connection: Connection, holder: str) -> None:
    connection.execute(delete(schema.holds).where(schema.holds.c.holder == holder))


def _register(connection: Connection, role: str, keys: Mapping[str, str]) -> None:
    if not keys:
        return
    table = schema.blobs
    earlier = update(table).where(table.c.subject == bindparam("of"), table.c.role == role)
    connection.execute(earlier.values(superseded=True), [{"of": subject} for subject in keys])
    _delete_each(connection, table, [{"key": key} for key in keys.values()])
    rows = [{"key": key, "subject": subject} for subject, key in keys.items()]
    connection.execute(insert(table).values(role=role, superseded=False), rows)


def _garbage(connection: Connection) -> list[str]:
    """A superseded blob outlasts its successor's arrival only for work in progress."""
    table = schema.entries
    parts: dict[str, list[str]] = {}
    for version, *keys in connection.execute(
        select(table.c.version, table.c.key, table.c.picture, table.c.mask)
    ):
        parts.setdefault(version, []).extend(keys)
    for outcome in connection.execute(select(schema.outcomes)):
        parts.setdefault(outcome.version, []).append(outcome.file)

    def reached(roots: Iterable[str]) -> set[str]:
        return {subject for root in roots for subject in (root, *parts.get(root, ()))}

    held = reached(connection.scalars(select(schema.holds.c.subject)))
    current = reached(connection.scalars(select(schema.catalogs.c.head)))
    return [
        blob.key
        for blob in connection.execute(select(schema.blobs))
        if blob.subject not in held and (blob.superseded or blob.subject not in current)
    ]


def _delete_each(connection: Connection, table: Table, keys: Sequence[Mapping[str, str]]) -> None:
    if keys:
        connection.execute(delete(table).where(*(c == bindparam(c.name) for c in table.primary_key)), keys)


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else str(error.strerror).lower()
        raise StoreError(f"{folder}: cannot keep a store here: {cause}") from error
    return folder.absolute()
