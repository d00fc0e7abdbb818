"""Catalogs and their views. Names go in the query or the form, since a name may hold a slash or be `..`."""

from fastapi import APIRouter

from findling.gateway.web.admission import Gateway, Working
from findling.gateway.web.answers import Answer
from findling.gateway.web.forms import Catalog, Examples, Multipart
from findling.library.reports import AddReport, CatalogInfo, ObjectInfo

router = APIRouter(tags=["Catalogs"])


class Add(Examples, Catalog):
    pass


class Summary(Answer):
    name: str
    objects: int
    views: int
    version: int
    """Counts the changes to the catalog, from 1."""


class Object(Answer):
    name: str
    views: list[str]


class ViewName(Answer):
    object: str
    view: str


class Failure(Answer):
    example: str
    reason: str


class Caution(Answer):
    view: ViewName
    reason: str


class Added(Answer):
    added: list[ViewName]
    replaced: list[ViewName]
    unchanged: list[ViewName]
    failed: list[Failure]
    cautions: list[Caution]
    """Views that were added, though they may disappoint."""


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


@router.get("/objects", response_model=list[Object])
def list_objects(catalog: str, backend: Gateway) -> list[ObjectInfo]:
    """List a catalog's objects, with the names of their views."""
    objects = backend.curator.catalogs.head(catalog).objects
    return [ObjectInfo(name, tuple(views)) for name, views in objects.items()]


@router.delete("/objects", status_code=204)
def remove_object(catalog: str, object: str, backend: Gateway, context: Working) -> None:
    """Remove an object with all its views."""
    backend.curator.remove(catalog, object, context)


@router.post("/views", response_model=Added)
def add_views(form: Multipart[Add], backend: Gateway, context: Working) -> AddReport:
    """Add examples to a catalog, which is made if need be. A view of the same name is replaced."""
    return backend.curator.add(form.catalog, form.examples(), context)
