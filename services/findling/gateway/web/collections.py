"""Collections: indexing uploaded pictures, and asking which of them show an object."""

from typing import Any

from fastapi import APIRouter, Response, UploadFile
from pydantic import PositiveInt

from findling.gateway.web.admission import Gateway, Searching, Showing, Working
from findling.gateway.web.answers import Answer, Ascii, Failure, Job, Line
from findling.gateway.web.batches import Resumable, batched
from findling.gateway.web.forms import Fields, Multipart, Target, contents, name_of, page_of
from findling.gateway.web.pictures import FILE, PICTURE, shown, stored_file
from findling.library import reports
from findling.library.backend.backend import Backend
from findling.library.backend.searches import Upload
from findling.library.collections.records import path_bytes, path_text
from findling.library.collections.reports import CollectionInfo, File, Look
from findling.library.lines import json_line
from findling.shared.errors import InputError
from findling.shared.pictures import read_scene

THUMBNAIL = 480  # Pixels.

router = APIRouter(tags=["Collections"])


class Named(Fields):
    collection: str
    """The collection's name."""


class Index(Resumable, Named):
    picture: list[UploadFile]
    """Each is kept under its file's name, which may be a path, in place of any other of that name."""


class Search(Target, Named):
    top: PositiveInt | None = None
    """Stop at so many pictures."""


class Collection(Answer):
    name: str
    pictures: int
    index_bytes: int


class Hit(Line):
    id: str
    """Names its file in a query, which cannot hold every path."""


class Hits(Answer):
    hits: list[Hit]
    """The pictures that show the object, best first."""
    unverified: list[Hit]
    """Candidates whose files are out of reach."""
    pictures: int
    """How many the collection has."""
    checked: int
    """How many of them were looked at."""
    stopped_early: bool
    """Whether `top` ended it, where it would else have looked further."""


@router.post("/search", response_model=Hits)
def search(form: Multipart[Search], backend: Gateway, context: Searching) -> Ascii:
    """Find the pictures of a collection that show one object."""
    with form.search(backend, context) as wanted:
        haul = backend.collections.search(form.collection, wanted, form.top, context)
    return Ascii(vars(haul) | {"hits": [*map(_hit, haul.hits)], "unverified": [*map(_hit, haul.unverified)]})


@router.get("/collections", response_model=list[Collection])
def list_collections(backend: Gateway) -> list[CollectionInfo]:
    """List the collections."""
    return backend.collections.summaries()


@router.post("/collections", response_model=Job)
def index(form: Multipart[Index], backend: Gateway, _: Working) -> reports.JobInfo:
    """Start a job that adds pictures to a collection, which is made if need be."""
    indexings = backend.collections.indexings
    id = indexings.create(form.request_id, form.collection).id
    uploads = (Upload(name_of(file), contents(file)) for file in form.picture)
    for number, batch in enumerate(batched(uploads), form.batch):
        indexings.add(id, number, [(File(one.name, len(one.file)), one.file) for one in batch])
    return form.concluded(backend, id)


@router.get("/jobs/{job}/failures", response_model=list[Failure])
def list_failures(job: str, backend: Gateway) -> list[reports.Failure]:
    """List the files that an indexing job passed over, once it has ended."""
    return backend.collections.indexings.failures(job)


@router.delete("/collections", status_code=204)
def delete_collection(collection: str, backend: Gateway) -> None:
    """Delete a collection's index, and the gateway's copies of its pictures."""
    backend.collections.remove(collection)


@router.get("/collections/picture", **FILE)
def get_file(collection: str, id: str, backend: Gateway, _: Showing) -> Response:
    """Give a hit's file."""
    return stored_file(_file(backend, collection, id))


@router.get("/collections/thumbnail", **PICTURE)
def get_thumbnail(collection: str, id: str, backend: Gateway, _: Showing, page: PositiveInt = 1) -> Response:
    """Show a hit's picture, small."""
    return shown(read_scene(page_of(_file(backend, collection, id), page)).pixels, THUMBNAIL)


def _file(backend: Backend, collection: str, id: str) -> bytes:
    try:
        path = path_text(bytes.fromhex(id))
    except ValueError:
        raise InputError("that is not the id of a hit") from None
    return backend.collections.picture(collection, path)


def _hit(look: Look) -> dict[str, Any]:
    line = json_line(look.path, look.size, look.worked_ms, look.detections, look.error, page=look.page)
    return line | {"id": path_bytes(look.path).hex()}
