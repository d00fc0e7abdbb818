"""Catalogs: each is a name for a version, which moves by compare-and-swap."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, distinct, func, insert, select, update

from findling.library.database import Database
from findling.library.reports import CatalogInfo, ViewInfo
from findling.library.schema import catalogs, entries, outcomes
from findling.library.store import hold
from findling.library.versions import Entry, Version, checked_name
from findling.shared.errors import NotFoundError

_ENTRY = [entries.c[field] for field in Entry._fields]
_VERSION = [*_ENTRY, outcomes.c.route, outcomes.c.file]
_ITS_OUTCOMES = outcomes, outcomes.c.version == entries.c.version
_AT_HEAD = entries.c.version == catalogs.c.head


class Catalogs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def summaries(self) -> list[CatalogInfo]:
        counts = func.count(distinct(entries.c.object)), func.count(entries.c.key)
        reported = catalogs.outerjoin(entries, _AT_HEAD & ~entries.c.negative)
        query = select(catalogs.c.name, *counts, catalogs.c.changes).select_from(reported)
        with self._database.transaction() as connection:
            rows = connection.execute(query.group_by(catalogs.c.name, catalogs.c.changes))
            return sorted(CatalogInfo(*row) for row in rows)

    def head(self, name: str) -> Version:
        with self._database.transaction() as connection:
            return _existing(connection, name)

    def head_key(self, name: str) -> str:
        query = select(catalogs.c.head).where(catalogs.c.name == checked_name("a catalog", name))
        with self._database.transaction() as connection:
            key: str | None = connection.scalar(query)
        if key is None:
            raise no_catalog(name)
        return key

    def head_or_none(self, name: str) -> Version | None:
        with self._database.transaction() as connection:
            return _head(connection, name)

    def contents(self, name: str, object: str | None = None) -> list[ViewInfo]:
        """Those of a catalog or of one object, negatives included, by their names."""
        version = self.head(name)
        some = version.entries.values() if object is None else version.chosen(object)
        return sorted((entry.info for entry in some), key=lambda info: info[:3])

    def entry(self, name: str, object: str, view: str, negative: bool) -> Entry:
        """One view, without reading all the others."""
        names = checked_name("an object", object), checked_name("a view", view)
        this = (entries.c.object == names[0]), (entries.c.view == names[1]), (entries.c.negative == negative)
        query = select(*_ENTRY).where(entries.c.version == self.head_key(name), *this)
        with self._database.transaction() as connection:
            row = connection.execute(query).first()
        # The head may have moved between the two statements.
        return Entry._make(row) if row else self.head(name).chosen(object, view, negative)[0]

    def pin(self, name: str, holder: str, lease: timedelta | None = None) -> Version:
        """The catalog's version now, which outlives any change until `holder` is released."""
        with self._database.locked() as connection:
            version = _existing(connection, name)
            hold(connection, holder, [version.key], lease)
            return version

    def pin_unnamed(self, version: Version, holder: str, lease: timedelta) -> None:
        """Keep a version that belongs to no catalog, until `holder` is released."""
        with self._database.locked() as connection:
            _write(connection, version)
            hold(connection, holder, [version.key], lease)

    def pinned(self, key: str) -> Version:
        """The version with this key."""
        with self._database.transaction() as connection:
            query = select(*_VERSION).select_from(entries.outerjoin(*_ITS_OUTCOMES))
            version = _version(connection.execute(query.where(entries.c.version == key)).all())
        if version.key != key:
            raise NotFoundError(f"the catalog version {key} is no longer kept")
        return version

    def change(self, name: str, edit: Callable[[Version | None], Version]) -> Version | None:
        """Move the head to `edit(head)`, trying again if another command moves it first.

        None stands for a catalog that does not exist. The result is the head that was edited.
        """
        while True:
            old = self.head_or_none(name)
            new = edit(old)
            if (old and old.key == new.key) or self._swap(name, old, new):
                return old

    def drop(self, name: str) -> None:
        with self._database.locked() as connection:
            _existing(connection, name)
            connection.execute(delete(catalogs).where(catalogs.c.name == name))

    def _swap(self, name: str, old: Version | None, new: Version) -> bool:
        this = catalogs.c.name == name
        with self._database.locked() as connection:
            if connection.scalar(select(catalogs.c.head).where(this)) != (old.key if old else None):
                return False
            _write(connection, new)
            if old:
                connection.execute(
                    update(catalogs).where(this).values(head=new.key, changes=catalogs.c.changes + 1)
                )
            else:
                connection.execute(insert(catalogs).values(name=name, head=new.key, changes=1))
            return True


def no_catalog(name: str) -> NotFoundError:
    return NotFoundError(f"there is no catalog named {name!r}")


def _head(connection: Connection, name: str) -> Version | None:
    # One statement, so that no change falls between reading the head and reading its entries.
    query = select(*_VERSION).select_from(catalogs.outerjoin(entries, _AT_HEAD).outerjoin(*_ITS_OUTCOMES))
    rows = connection.execute(query.where(catalogs.c.name == checked_name("a catalog", name))).all()
    return _version(rows) if rows else None


def _version(rows: Sequence[Row[Any]]) -> Version:
    """From each entry joined with each outcome. There may be none of either."""
    files = {row.route: row.file for row in rows if row.file}
    return Version.of((Entry._make(row[:-2]) for row in rows if row.key), files)


def _existing(connection: Connection, name: str) -> Version:
    if version := _head(connection, name):
        return version
    raise no_catalog(name)


def _write(connection: Connection, version: Version) -> None:
    written = connection.scalar(select(entries.c.key).where(entries.c.version == version.key).limit(1))
    if version.entries and not written:
        rows = [entry._asdict() for entry in version.entries.values()]
        connection.execute(insert(entries).values(version=version.key), rows)
        for route, file in version.outcomes.items():
            connection.execute(insert(outcomes).values(version=version.key, route=route, file=file))
