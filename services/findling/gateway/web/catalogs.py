"""Catalogs and their objects. Names go in the query or the form, since a name may hold a slash or be `..`."""

from itertools import chain

from fastapi import APIRouter, Response, UploadFile
from fastapi.responses import StreamingResponse

from findling.gateway.web.admission import Gateway, Working
from findling.gateway.web.answers import Answer
from findling.gateway.web.forms import Catalog, Fields, Multipart
from findling.gateway.web.pictures import FILE
from findling.library import portable
from findling.library.reports import CatalogInfo, ObjectInfo

router = APIRouter(tags=["Catalogs"])


class Import(Fields):
    file: UploadFile
    """An exported catalog."""
    catalog: str | None = None
    """The name to give it. By default, its own."""
    replace: bool = False
    """Let it take the place of a catalog of that name."""


class Summary(Answer):
    name: str
    objects: int
    views: int
    version: int
    """Counts the changes to the catalog, from 1."""


class Object(Answer):
    name: str
    views: list[str]


@router.get("/catalogs", response_model=list[Summary])
def list_catalogs(backend: Gateway) -> list[CatalogInfo]:
    """List the catalogs."""
    return backend.curator.catalogs.summaries()


@router.post("/catalogs", status_code=204)
def create_catalog(form: Multipart[Catalog], backend: Gateway, context: Working) -> None:
    """Make an empty catalog, unless there is one of this name."""
    backend.curator.add(form.catalog, [], context)


@router.delete("/catalogs", status_code=204)
def delete_catalog(catalog: str, backend: Gateway, context: Working) -> None:
    """Delete a catalog with all that it holds."""
    backend.curator.remove(catalog, None, context)


@router.get("/catalogs/export", **FILE)
def export_catalog(catalog: str, backend: Gateway) -> Response:
    """Give a catalog as one file, with its calibration."""
    pieces = portable.export_catalog(backend.curator, catalog)
    first = next(pieces)  # While a failure can still have its status.
    return StreamingResponse(chain([first], pieces), media_type="application/octet-stream")


@router.post("/catalogs/import", response_model=Summary)
def import_catalog(form: Multipart[Import], backend: Gateway, context: Working) -> CatalogInfo:
    """Make a catalog of an exported file."""
    return portable.import_catalog(backend.curator, form.file.file, form.catalog, form.replace, context)


@router.get("/objects", response_model=list[Object])
def list_objects(catalog: str, backend: Gateway) -> list[ObjectInfo]:
    """List a catalog's objects, with the names of their views."""
    objects = backend.curator.catalogs.head(catalog).objects
    return [ObjectInfo(name, tuple(views)) for name, views in objects.items()]


@router.delete("/objects", status_code=204)
def remove_object(catalog: str, object: str, backend: Gateway, context: Working) -> None:
    """Remove an object with all its views."""
    backend.curator.remove(catalog, object, context)
