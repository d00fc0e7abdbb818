"""A catalog as one portable file: a ZIP archive of `catalog.json` and the files that it names by hash.

Reading trusts nothing. No name in it becomes a path, no member is read past the size that it claims, the
claims must fit the archive's own size, and each member must have the hash that names it.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from findling.library.examples import Example, check_views
from findling.library.versions import Entry, Version, checked_name, file_hash
from findling.shared.errors import InputError
from findling.shared.limits import MAX_CATALOG_BYTES, MAX_FILE_BYTES, MAX_VIEWS, LimitError

FORMAT, REVISION = "findling catalog", 1
MANIFEST = "catalog.json"

MOST_MANIFEST_BYTES = 64_000_000
MOST_MEMBERS = 2 * MAX_VIEWS + 100
MOST_DIRECTORY_BYTES = 256 * MOST_MEMBERS
# `export` compresses nothing. A tool that packs the files again may shrink all but a small archive this much.
MOST_SHRINKING, SMALL = 20, 64_000_000

Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Record(BaseModel, extra="forbid", strict=True):
    pass


class _View(_Record):
    object: str
    view: str
    picture: Hash
    mask: Hash | None
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None
    negative: bool
    sketch: bool


class _Heading(BaseModel, strict=True):
    format: Literal["findling catalog"]
    revision: int


class _Manifest(_Heading, _Record):
    name: str
    views: Annotated[list[_View], Field(fail_fast=True)]
    calibrations: Annotated[dict[Annotated[str, Field(pattern="^[0-9a-f]{32}$")], Hash], Field(max_length=99)]
    """By the hash of the pipeline that each is for."""


def packed(name: str, version: Version, files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """The file in pieces, from the version's pictures, masks and outcomes with their hashes."""
    views = [
        {field: getattr(entry, field) for field in _View.model_fields}
        for _, entry in sorted(version.entries.items())
    ]
    heading = {"format": FORMAT, "revision": REVISION, "name": name}
    manifest = heading | {"views": views, "calibrations": dict(sorted(version.outcomes.items()))}
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        # With no dates, one catalog always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, ensure_ascii=False, indent=1))
        for hash, data in files:
            archive.writestr(zipfile.ZipInfo(_member(hash)), data)
            yield from pipe.drain()
    yield from pipe.drain()


def begins_as_catalog(file: IO[bytes]) -> bool:
    """Whether `packed` wrote it, even if it has been cut off since."""
    start = file.read(200)
    return start.startswith(b"PK") and MANIFEST.encode() in start and FORMAT.encode() in start


def check_size(size: int) -> None:
    if size > MAX_CATALOG_BYTES:
        raise LimitError(
            f"it is larger than the limit of {MAX_CATALOG_BYTES // 10**9} GB for a catalog's file"
        )


class CatalogFile:
    """Whatever is wrong with it raises `InputError`."""

    def __init__(self, file: IO[bytes]) -> None:
        check_size(size := file.seek(0, io.SEEK_END))
        with _unzipping():
            self._archive = zipfile.ZipFile(_Frugal(file))
            self._archive.fp = file  # Members are bounded one by one.
        if sum(one.file_size for one in self._archive.infolist()) > max(SMALL, MOST_SHRINKING * size):
            raise LimitError(f"it would unpack to more than the limit of {MOST_SHRINKING} times its size")
        manifest = _parsed(self._read(MANIFEST, MOST_MANIFEST_BYTES))
        self.name = checked_name("a catalog", manifest.name)
        self.version = Version.of(map(_entry, manifest.views), manifest.calibrations)
        if len(self.version.entries) < len(manifest.views):
            raise InputError(f"{MANIFEST} lists a view twice")

    def file(self, hash: str) -> bytes:
        data = self._read(_member(hash), MAX_FILE_BYTES)
        if file_hash(data) != hash:
            raise InputError(f"{_member(hash)} is damaged: it does not have the hash that names it")
        return data

    def _read(self, name: str, most: int) -> bytes:
        try:
            member = self._archive.getinfo(name)
        except KeyError:
            raise InputError(f"not a whole catalog's file: it lacks {name}") from None
        if member.file_size > most:
            raise LimitError(f"{name} is larger than the limit of {most // 10**6:,} MB")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # Others unpack unbounded.
            raise InputError(f"{name} is compressed in a way that Findling does not read")
        with _unzipping(), self._archive.open(member) as file:
            return bytes(file.read(member.file_size))


def _member(hash: str) -> str:
    return f"files/{hash}"


def _entry(view: _View) -> Entry:
    example = Example(b"", view.object, view.view, box=view.box, negative=view.negative, sketch=view.sketch)
    return Entry.of(example, view.picture, view.mask)


def _parsed(text: bytes) -> _Manifest:
    check_views(text.count(b'"picture":'))
    if text.count(b",") + text.count(b"[") + text.count(b"{") > 40 * MAX_VIEWS:  # Each costs memory.
        raise InputError(f"{MANIFEST} holds more than any catalog needs")
    try:
        if (revision := _Heading.model_validate_json(text).revision) > REVISION:
            raise InputError(
                f"it is from a newer Findling (its format is {revision}, and this one reads up to "
                f"{REVISION}); upgrade Findling to import it"
            )
        manifest = _Manifest.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:100]
        raise InputError(": ".join(filter(None, (MANIFEST, place, first["msg"].lower())))) from error
    check_views(len(manifest.views))
    return manifest


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile meets damage with every kind of exception.
        raise InputError("not a catalog's file from `findling export`, or damaged or cut off") from error


class _Frugal:
    """A file for zipfile to list, which reads a directory of any size at once and makes objects of it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell

    def read(self, size: int = -1) -> bytes:
        if size > MOST_DIRECTORY_BYTES:
            raise LimitError(f"it lists more files than the limit of {MAX_VIEWS:,} views can have")
        return self._file.read(size)


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def drain(self) -> list[bytes]:
        pieces, self._pieces = self._pieces, []
        return pieces
