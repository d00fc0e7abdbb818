"""What a catalog holds at one time: views as users gave them, named by their contents."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from findling.library.examples import Example
from findling.library.reports import ViewName
from findling.pipeline.operators import fingerprint
from findling.shared.calibration import Listing
from findling.shared.errors import InputError, NotFoundError
from findling.shared.pictures import Source, encode_png, read_picture

LONGEST_NAME = 500
_CALIBRATED = "+"


class Entry(NamedTuple):
    """The record of one view."""

    key: str
    """A hash of the rest."""
    object: str
    view: str
    picture: str
    """The hash of a file, as is `mask`."""
    mask: str | None
    box: list[float] | None

    @property
    def name(self) -> ViewName:
        return ViewName(self.object, self.view)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.picture,) if self.mask is None else (self.picture, self.mask)


@dataclass(frozen=True)
class Version:
    entries: Mapping[ViewName, Entry]
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """The hash of the file that its last calibration left, by route."""

    @classmethod
    def of(cls, entries: Iterable[Entry], outcomes: Mapping[str, str] | None = None) -> "Version":
        """Of entries with the same name, the last one counts. With none, no calibration is kept."""
        named = {entry.name: entry for entry in entries}
        return cls(named, outcomes if named and outcomes else {})

    @cached_property
    def key(self) -> str:
        views = fingerprint(sorted(entry.key for entry in self.entries.values()))
        return f"{views}{_CALIBRATED}{fingerprint(self.outcomes)}" if self.outcomes else views

    @property
    def listings(self) -> tuple[Listing, ...]:
        return tuple(sorted(Listing(one.object, one.view, one.key) for one in self.entries.values()))

    @cached_property
    def objects(self) -> Mapping[str, list[str]]:
        """The names of each object's views, all sorted."""
        objects: dict[str, list[str]] = {}
        for object, view in sorted(self.entries):
            objects.setdefault(object, []).append(view)
        return objects


class Original(NamedTuple):
    """An entry, with the contents of its files by their hashes."""

    entry: Entry
    files: Mapping[str, bytes]

    @classmethod
    def read(cls, example: Example) -> "Original":
        if example.object is None:
            raise InputError("a picture that is not a file needs its object's name: Example(picture, name)")
        contents = [file_of(example.picture, example.bgr)]
        if example.mask is not None:
            contents.append(file_of(example.mask, bgr=False))
        hashes = [file_hash(data) for data in contents]
        picture, mask = hashes[0], None if example.mask is None else hashes[1]
        box = None if example.box is None else [float(number) for number in example.box]
        # Named by its contents, a view never replaces another.
        view = fingerprint(picture, mask, box)[:8] if example.view is None else example.view
        record = checked_name("an object", example.object), checked_name("a view", view), picture, mask, box
        return cls(Entry(fingerprint(*record), *record), dict(zip(hashes, contents, strict=True)))

    def to_example(self) -> Example:
        entry = self.entry
        mask = None if entry.mask is None else self.files[entry.mask]
        return Example(self.files[entry.picture], entry.object, entry.view, mask, entry.box)


def is_calibrated(version_key: str) -> bool:
    return _CALIBRATED in version_key


def file_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def checked_name(kind: str, name: str) -> str:
    """Any text will do that every database can hold."""
    if not isinstance(name, str) or not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"{kind}'s name must be text of 1 to {LONGEST_NAME} characters")
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in name):
        raise InputError(f"{kind}'s name must be valid Unicode with no NUL, not {name!r}")
    return name


def check_objects(wanted: Iterable[str], known: Collection[str]) -> None:
    """Refuse a name that is not known, and offer the likest ones."""
    for name in wanted:
        if name not in known:
            near = sorted(known, key=lambda one: -SequenceMatcher(None, name.lower(), one.lower()).ratio())
            offer = ", ".join(map(repr, near[:3]))
            raise NotFoundError(f"there is no object named {name!r}; the nearest names: {offer}")


def file_of(source: Source, bgr: bool) -> bytes:
    """A file byte for byte, and a picture from memory as a PNG."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        try:
            return Path(source).read_bytes()
        except OSError as error:
            raise InputError(f"{os.fspath(source)}: {str(error.strerror).lower()}") from error
    picture = read_picture(source, bgr=bgr)
    return encode_png(picture.pixels if picture.alpha is None else np.dstack([picture.pixels, picture.alpha]))
