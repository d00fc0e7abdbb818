"""The fields that requests share: named as in the Python API, and written as on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Annotated, Any, TypeVar

from fastapi import Form, UploadFile
from pydantic import BaseModel, ConfigDict, PositiveInt

from findling.library.backend.backend import Backend
from findling.library.backend.searches import Search, Upload
from findling.library.examples import Example, blaming, gather
from findling.library.versions import checked_name, file_of
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.pictures import Page, Source, page_name, pages_of, read_stream
from findling.shared.query import Query

T = TypeVar("T")

Multipart = Annotated[T, Form(media_type="multipart/form-data")]


class Fields(BaseModel):
    """A mistyped field is refused: ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Wanted(Fields):
    min_score: float | None = None
    """Report from this score up, in place of the default threshold."""
    region: str | None = None
    """X,Y,W,H of where objects' centres lie."""
    scale: str | None = None
    """MIN:MAX. One number makes the fit rigid."""
    angle: str | None = None
    """MIN:MAX in degrees counter-clockwise, or one number."""
    objects: list[str] = []
    """Report only these objects."""
    most: int | None = None
    """Report only the best so many of each scene."""
    mirror: bool = False
    """Also find mirror images."""
    ignore_colour: bool = False
    """Go by shape and texture alone."""

    @property
    def query(self) -> Query:
        return Query(
            min_score=self.min_score,
            region=box_of(self.region),
            scale=_range("scale", self.scale),
            angle=_range("angle", self.angle),
            objects=tuple(sorted({checked_name("an object", name) for name in self.objects})),
            most=self.most,
            mirror=self.mirror,
            ignore_colour=self.ignore_colour,
        )


class Catalog(Fields):
    catalog: str
    """The catalog's name."""


class Examples(Fields):
    example: list[UploadFile] = []
    """Pictures of the objects. The next fields are each given once for all of them, or once for each."""
    object: list[str] = []
    """The object's name. By default, the stem of the example's file."""
    view: list[str] = []
    """The view's name. By default, the stem of the example's file."""
    box: list[str] = []
    """X,Y,W,H of the part that holds the object, or empty."""
    mask: list[UploadFile] = []
    """A picture of the example's size, white on the object, or else an empty file named none."""
    sketch: list[bool] = []
    """Whether it is a line drawing."""
    negative: list[bool] = []
    """Whether it shows a look-alike, which is never reported."""
    example_page: list[PositiveInt] = []
    """The page to take, if it is a PDF or a TIFF. By default, the first."""

    def examples(self) -> list[Example]:
        if not self.example:
            raise InputError("give at least one example")
        return gather(map(self._example, range(len(self.example))))

    def _example(self, index: int) -> Example:
        file, mask = self.example[index], self._of("mask", index)
        stem = PurePosixPath(name_of(file)).stem
        with blaming(name_of(file)):
            page = self._of("example_page", index)
            picture = page_of(contents(file), page) if page else contents(file)
        return Example(
            picture,
            self._of("object", index) or stem,
            self._of("view", index) or stem,
            mask=contents(mask) if mask and (mask.size or mask.filename != "none") else None,
            box=box_of(self._of("box", index)),
            origin=name_of(file),
            sketch=bool(self._of("sketch", index)),
            negative=bool(self._of("negative", index)),
        )

    def _of(self, field: str, index: int) -> Any:
        values, count = getattr(self, field), len(self.example)
        if len(values) not in (0, 1, count):
            raise InputError(
                f"give {field} once, or for each of the {count} examples, not {len(values)} times"
            )
        return values[index % len(values)] if values else None


class Target(Wanted, Examples):
    catalog: str | None = None
    """The catalog to look for, in place of examples."""

    @contextmanager
    def search(self, backend: Backend, context: Context) -> Iterator[Search]:
        """The store holds any examples until the block ends."""
        query = self.query
        if bool(self.catalog) == bool(self.example):
            raise InputError("give either a catalog or some examples")
        if self.catalog:
            yield Search(self.catalog, "", query)
            return
        snapshot = backend.snapshots.of_examples([self.examples()], context)
        try:
            yield Search("", snapshot.id, query)
        finally:
            backend.snapshots.delete(snapshot.id)


class Scenes(Fields):
    scene: list[UploadFile]
    """The pictures to search. Each page of a PDF or a TIFF is a scene."""
    page: PositiveInt | None = None
    """Search only this page of each."""

    def uploads(self) -> Iterator[Upload]:
        """Each is read only when it is wanted. One that cannot be read keeps its place."""
        for file in self.scene:
            try:
                pages = [page_of(contents(file), self.page)] if self.page else pages_of(contents(file))
            except InputError as error:
                yield Upload(name_of(file), b"", str(error))
            else:
                yield from (_upload(name_of(file), page) for page in pages)


def page_of(file: bytes, number: int) -> Source:
    """A plain picture is its own first page."""
    pages = pages_of(file)
    if number > len(pages):
        raise InputError(f"the file has no page {number}: its last is {len(pages)}")
    return pages[number - 1]


def contents(file: UploadFile) -> bytes:
    file.file.seek(0)
    return read_stream(file.file)


def name_of(file: UploadFile) -> str:
    return file.filename or "picture"


def box_of(text: str | None) -> Box | None:
    if not text:
        return None
    try:
        return Box(*map(float, text.split(",")))
    except (TypeError, ValueError):
        raise InputError(f"{text!r} must be x, y, width and height, such as 40,25,120,80") from None


def _range(field: str, text: str | None) -> tuple[float, float] | None:
    if not text:
        return None
    first, colon, second = text.partition(":")
    try:
        return float(first), float(second if colon else first)
    except ValueError:
        raise InputError(f"{field} must be a number, or a range such as 0.5:2, not {text!r}") from None


def _upload(name: str, source: Source) -> Upload:
    name = page_name(name, source.number if isinstance(source, Page) else None)
    try:
        return Upload(name, file_of(source, bgr=False))
    except InputError as error:
        return Upload(name, b"", str(error))
