"""Exporting a catalog to one file, and importing it from one."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO

from findling.library.adding import BATCH_BYTES, BATCH_SIZE
from findling.library.catalog_file import CatalogFile, check_size, packed
from findling.library.curator import Curator
from findling.library.disk import cause_of, check_room
from findling.library.examples import Example
from findling.library.originals import Originals
from findling.library.outcomes import outcome_file
from findling.library.reports import CatalogInfo, Progress, StoreError
from findling.library.versions import Version
from findling.pipeline.archive import DamagedError
from findling.pipeline.errors import ConflictError
from findling.shared.context import Context
from findling.shared.errors import InputError

log = logging.getLogger(__name__)


def export_catalog(curator: Curator, catalog: str) -> Iterator[bytes]:
    """The file in pieces. It only reads the store, so that a full or a read-only one can be saved."""
    version, originals = curator.catalogs.head(catalog), Originals(curator.store.blobs)
    outcomes = {hash: outcome_file(curator.store.blobs, hash) for hash in version.outcomes.values()}
    kept = {route: hash for route, hash in version.outcomes.items() if outcomes[hash]}
    if kept != version.outcomes:
        log.warning("the catalog's calibration is lost, and is not exported: calibrate it again")
    users = {hash: entry for entry in version.entries.values() for hash in entry.files}

    def files() -> Iterator[tuple[str, bytes]]:
        yield from ((hash, file) for hash, file in sorted(outcomes.items()) if file)
        yield from ((hash, originals.file(users[hash], hash)) for hash in sorted(users))

    try:
        yield from packed(catalog, Version(version.entries, kept), files())
    except StoreError as error:
        if curator.catalogs.head_key(catalog) != version.key:
            raise ConflictError(f"the catalog {catalog!r} was changed meanwhile; export it again") from error
        raise


def import_catalog(
    curator: Curator,
    file: IO[bytes],
    catalog: str | None,
    replace: bool,
    context: Context,
    on_progress: Progress | None = None,
) -> CatalogInfo:
    """Make a catalog of all that the file holds, or else change nothing. By default it keeps its name."""
    source = CatalogFile(file)
    name, version = source.name if catalog is None else catalog, source.version

    def imported(old: Version | None) -> Version:
        if old and old.key != version.key and not replace:
            raise InputError(
                f"a catalog named {name!r} exists; choose another name, or replace it (--replace)"
            )
        return version

    imported(curator.catalogs.head_or_none(name))
    with curator.intake(context) as intake, curator.store.holder() as holder:
        for hash in version.outcomes.values():
            try:
                curator.derived.outcomes.take(source.file(hash), version, holder)
            except DamagedError as error:
                raise InputError(f"its calibration is damaged: {error}") from error
        for examples in _batches(source):
            intake.take(examples)
            if failures := intake.failures:
                raise InputError(failures[0].reason)
            if on_progress:
                on_progress(len(intake), len(version.entries))
        curator.change(name, imported, context)
    return next(info for info in curator.catalogs.summaries() if info.name == name)


@contextmanager
def spooled(pieces: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """An upload as a temporary file, since a ZIP archive is read from its end."""
    with TemporaryFile() as file:
        for piece in pieces:
            check_size(file.tell() + len(piece))
            try:
                check_room(Path(gettempdir()), len(piece))
                file.write(piece)
            except OSError as error:
                raise StoreError(f"{gettempdir()}: {cause_of(error)}") from error
        yield file


def _batches(source: CatalogFile) -> Iterator[list[Example]]:
    """Each has the views of whole photos, and is small enough for the memory."""
    batch, size, photo = list[Example](), 0, attrgetter("picture")
    for hash, entries in groupby(sorted(source.version.entries.values(), key=photo), photo):
        picture = source.file(hash)
        size += len(picture)
        for entry in entries:
            mask = source.file(entry.mask) if entry.mask else None
            batch.append(entry.example(picture, mask))
            if (size := size + len(mask or b"")) >= BATCH_BYTES + len(picture):
                yield batch
                batch, size = [], len(picture)
        if len(batch) >= BATCH_SIZE or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
