"""A catalog's views: adding them, looking at them, and removing them."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from findling.gateway.web.admission import Gateway, Showing, Working
from findling.gateway.web.answers import Answer, Failure
from findling.gateway.web.forms import Catalog, Examples, Multipart
from findling.gateway.web.pictures import FILE, PICTURE, cutout_of, stored_file
from findling.library.reports import AddReport, ViewInfo
from findling.library.versions import file_of
from findling.library.viewing import StoredView
from findling.shared.errors import NotFoundError

router = APIRouter(tags=["Catalogs"])


class Add(Examples, Catalog):
    pass


class ViewName(Answer):
    object: str
    view: str


class View(ViewName):
    negative: bool
    sketch: bool
    masked: bool
    """Whether it was given a mask."""
    box: list[float] | None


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


def _named(catalog: str, object: str, view: str, backend: Gateway, negative: bool = False) -> StoredView:
    return StoredView(backend.curator, catalog, object, view, negative)


Named = Annotated[StoredView, Depends(_named)]


@router.get("/views", response_model=list[View])
def list_views(catalog: str, backend: Gateway, object: str | None = None) -> list[ViewInfo]:
    """List the views of a catalog, or of one of its objects."""
    return backend.curator.catalogs.contents(catalog, object)


@router.post("/views", response_model=Added)
def add_views(form: Multipart[Add], backend: Gateway, context: Working) -> AddReport:
    """Add examples to a catalog, which is made if need be. A view of the same name is replaced."""
    return backend.curator.add(form.catalog, form.examples(), context)


@router.delete("/views", status_code=204)
def remove_view(
    catalog: str, object: str, view: str, backend: Gateway, context: Working, negative: bool = False
) -> None:
    """Remove one view."""
    backend.curator.remove(catalog, object, context, view, negative)


@router.get("/views/cutout", **PICTURE)
def get_cutout(view: Named, _: Showing) -> Response:
    """Show a view's object, cut out and small."""
    return cutout_of(view.view())


@router.get("/views/picture", **FILE)
def get_picture(view: Named, _: Showing) -> Response:
    """Give a view's picture, as it was given."""
    return stored_file(file_of(view.example().picture, bgr=False))


@router.get("/views/mask", **FILE)
def get_mask(view: Named, _: Showing) -> Response:
    """Give a view's mask, as it was given."""
    if (mask := view.example().mask) is None:
        raise NotFoundError("the view was given no mask")
    return stored_file(file_of(mask, bgr=False))
