"""Snapshots: versions that are held for a caller, so that its objects stay the same from scene to scene."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import select, update

from findling.library.curator import Curator, searchable
from findling.library.examples import Example
from findling.library.schema import holds
from findling.library.store import LEASE
from findling.library.versions import Version, checked_name
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError


class Snapshot(NamedTuple):
    id: str
    version: Version


class Snapshots:
    """A snapshot is just a hold, whose lease is renewed by use."""

    def __init__(self, curator: Curator, on_delete: Callable[[], None]) -> None:
        self._curator, self._store, self._on_delete = curator, curator.store, on_delete

    def of_catalog(self, catalog: str, context: Context) -> Snapshot:
        with self._new() as id:
            version = searchable(catalog, self._curator.catalogs.pin(catalog, _holder(id), LEASE))
            self._compile(version, context)
        return Snapshot(id, version)

    def of_examples(self, batches: Iterable[Sequence[Example]], context: Context) -> Snapshot:
        with self._new() as id, self._curator.intake(context) as intake:
            for examples in batches:
                intake.take(examples)
                if failures := intake.failures:
                    raise InputError(failures[0].reason)
            if not intake.entries:
                raise InputError("a snapshot needs a catalog, or at least one example")
            version = Version.of(intake.entries)
            self._curator.catalogs.pin_unnamed(version, _holder(id), LEASE)
            self._compile(version, context)
        return Snapshot(id, version)

    def version_key(self, id: str) -> str:
        this, now = holds.c.holder == _holder(id), datetime.now(UTC)
        with self._store.database.transaction() as connection:
            row = connection.execute(
                select(holds.c.subject, holds.c.expires < now + LEASE / 2).where(this)
            ).first()
        if row is None:
            raise NotFoundError("the gateway no longer has these objects: make the finder or snapshot again")
        key, ageing = row
        if ageing:
            with self._store.database.locked() as connection:
                connection.execute(update(holds).where(this).values(expires=now + LEASE))
        return str(key)

    def mend(self, id: str, context: Context) -> None:
        """Compile whichever of its models are missing, as they are after an upgrade."""
        self._compile(self._curator.catalogs.pinned(self.version_key(id)), context)

    def delete(self, id: str) -> None:
        self._store.release(_holder(id))
        self._on_delete()

    @contextmanager
    def _new(self) -> Iterator[str]:
        """An id, which is deleted again if the block fails."""
        id = uuid.uuid4().hex
        with ExitStack() as undo:
            undo.callback(self.delete, id)
            yield id
            undo.pop_all()

    def _compile(self, version: Version, context: Context) -> None:
        with self._store.holder() as holder:
            self._curator.derived.models(version, holder, context)


def _holder(id: str) -> str:
    """Callers choose which id they send, and must not reach the holds of jobs or commands."""
    return f"snapshot/{checked_name('a snapshot', id)}"
