"""What a catalog holds at one time: views as users gave them, named by their contents."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import numpy as np

from findling.library.examples import Example, check_views
from findling.library.reports import ViewInfo, ViewName
from findling.pipeline.operators import fingerprint
from findling.shared.calibration import Listing
from findling.shared.errors import InputError, NotFoundError
from findling.shared.limits import MAX_NAME, LimitError, check_file_size
from findling.shared.negatives import is_negative, known_as
from findling.shared.pictures import Source, encode_png, read_file, read_picture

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
    negative: bool
    sketch: bool

    @classmethod
    def of(cls, example: Example, picture: str, mask: str | None) -> "Entry":
        """The record of an example whose files have these hashes."""
        if example.object is None:
            raise InputError("a picture that is not a file needs its object's name: Example(picture, name)")
        if is_negative(checked_name("an object", example.object)):
            raise InputError(f"the name {example.object!r} is reserved for negatives")
        box = None if example.box is None else [float(number) for number in example.box]
        # Named by its contents, a view never replaces another.
        view = fingerprint(picture, mask, box)[:8] if example.view is None else example.view
        record = example.object, checked_name("a view", view), picture, mask, box
        kind = bool(example.negative), bool(example.sketch)
        # A plain view has the key that the first format gave it.
        return cls(fingerprint(*record, *kind) if any(kind) else fingerprint(*record), *record, *kind)

    @property
    def name(self) -> ViewName:
        return ViewName(self.object, self.view)

    @property
    def slot(self) -> ViewName:
        """Its names as the stages know them, which differ for a negative. A version has one view in each."""
        return ViewName(known_as(self.object, self.negative), self.view)

    @property
    def files(self) -> tuple[str, ...]:
        return (self.picture,) if self.mask is None else (self.picture, self.mask)

    @property
    def info(self) -> ViewInfo:
        box = None if self.box is None else tuple(self.box)
        return ViewInfo(self.object, self.view, self.negative, self.sketch, self.mask is not None, box)

    def example(self, picture: Source, mask: Source | None) -> Example:
        """As it was given, from its files."""
        object, view, negative, sketch, _, box = self.info
        return Example(picture, object, view, mask, box, negative=negative, sketch=sketch)


@dataclass(frozen=True)
class Version:
    entries: Mapping[ViewName, Entry]
    """By slot."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """The hash of the file that its last calibration left, by route."""

    @classmethod
    def of(cls, entries: Iterable[Entry], outcomes: Mapping[str, str] | None = None) -> "Version":
        """Of entries with the same slot, the last one counts. With none, no calibration is kept."""
        named = {entry.slot: entry for entry in entries}
        return cls(named, outcomes if named and outcomes else {})

    @cached_property
    def key(self) -> str:
        views = fingerprint(sorted(entry.key for entry in self.entries.values()))
        return f"{views}{_CALIBRATED}{fingerprint(self.outcomes)}" if self.outcomes else views

    @property
    def listings(self) -> tuple[Listing, ...]:
        """The views that calibration tries: the photos of what is reported."""
        return tuple(Listing(one.object, one.view, one.key) for one in self.reported if not one.sketch)

    @cached_property
    def objects(self) -> Mapping[str, list[str]]:
        """The names of each object's views, all sorted. Negatives are not among them."""
        objects: dict[str, list[str]] = {}
        for object, view in (entry.name for entry in self.reported):
            objects.setdefault(object, []).append(view)
        return objects

    @property
    def reported(self) -> list[Entry]:
        """The views that are no negatives, by their names."""
        return [entry for _, entry in sorted(self.entries.items()) if not entry.negative]

    def chosen(self, object: str, view: str | None = None, negative: bool | None = None) -> list[Entry]:
        """An object's views, or those of one name: its negatives, its others, or by default both."""
        own = [entry for entry in self.entries.values() if entry.object == object]
        if not own:
            raise NotFoundError(f"the catalog has no object named {object!r}")
        if some := [one for one in own if view in (None, one.view) and negative in (None, one.negative)]:
            return some
        kind = "negative" if negative else "view"
        raise NotFoundError(f"{object!r} has no {kind}" + ("" if view is None else f" named {view!r}"))

    def displaced_by(self, entry: Entry) -> Entry | None:
        """The view in its slot, or else the very same view, of which the user now says the opposite."""
        if entry.slot in self.entries:
            return self.entries[entry.slot]
        other = self.entries.get(entry._replace(negative=not entry.negative).slot)
        return other if other and (other.files, other.box) == (entry.files, entry.box) else None

    def extended(self, entries: Sequence[Entry]) -> "Version":
        displaced = {one.key for one in map(self.displaced_by, entries) if one}
        kept = (entry for entry in self.entries.values() if entry.key not in displaced)
        version = Version.of([*kept, *entries], self.outcomes)
        check_views(len(version.entries))
        return version


class Original(NamedTuple):
    """An entry, with the contents of its files by their hashes."""

    entry: Entry
    files: Mapping[str, bytes]

    @classmethod
    def read(cls, example: Example, sibling: "Original | None" = None) -> "Original":
        """A `sibling` has the same picture, which is then not read again."""
        data = sibling.picture if sibling else file_of(example.picture, example.bgr)
        picture, mask = sibling.entry.picture if sibling else file_hash(data), None
        files = {picture: data}
        if example.mask is not None:
            data = file_of(example.mask, bgr=False)
            files[mask := file_hash(data)] = data
        return cls(Entry.of(example, picture, mask), files)

    @property
    def picture(self) -> bytes:
        return self.files[self.entry.picture]

    @property
    def mask(self) -> bytes | None:
        return None if self.entry.mask is None else self.files[self.entry.mask]


def is_calibrated(version_key: str) -> bool:
    return _CALIBRATED in version_key


def file_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def checked_name(kind: str, name: str) -> str:
    """Any text will do that every database can hold."""
    if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME:
        error = LimitError if isinstance(name, str) and name else InputError
        raise error(f"{kind}'s name must be text of 1 to {MAX_NAME} characters")
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in name):
        raise InputError(f"{kind}'s name must be valid Unicode with no NUL, not {name!r}")
    return name


def check_removal(object: str | None, view: str | None, negative: bool | None) -> None:
    """Lest a whole catalog go, where one view was meant."""
    if object is None and (view, negative) != (None, None):
        raise InputError("name the object whose view or negatives are to be removed")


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
        check_file_size(len(source))
        return source
    if isinstance(source, str | os.PathLike):
        return read_file(source)
    picture = read_picture(source, bgr=bgr)
    return encode_png(picture.pixels if picture.alpha is None else np.dstack([picture.pixels, picture.alpha]))
