"""Catalogs that are kept: one interface, wherever they live."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, TypeAlias, overload

from findling.client.finder import Finder
from findling.library.collections.reports import CollectionInfo
from findling.library.examples import Example, Examples
from findling.library.reports import AddReport, CatalogInfo, ObjectInfo, Progress, ViewInfo
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.calibration.rounds import RoundProgress
from findling.pipeline.route_file import choose_route
from findling.pipeline.routes import DEFAULT_ROUTE, Route
from findling.shared.calibration import FALSE_HITS
from findling.shared.errors import InputError
from findling.shared.pictures import Source
from findling.shared.views import View

if TYPE_CHECKING:
    from findling.client.collections import Collection
    from findling.client.remote.library import RemoteLibrary

Place: TypeAlias = str | os.PathLike[str]


class Library(ABC):
    """Named catalogs of objects. It is safe across threads and processes.

    Naming a catalog or an object that does not exist raises `NotFoundError`.
    """

    @abstractmethod
    def add(self, catalog: str, examples: Examples, *, on_progress: Progress | None = None) -> AddReport:
        """Add views to a catalog, which is created if need be, and leave it ready to use.

        An example replaces the view of the same object and name, unless it is unchanged. One that
        cannot be used is reported, and all the others arrive together.
        """

    @abstractmethod
    def remove(
        self,
        catalog: str,
        object: str | None = None,
        *,
        view: str | None = None,
        negative: bool | None = None,
    ) -> None:
        """Remove an object with all its views and negatives, or else the whole catalog.

        With `view`, only those of that name go. With `negative`, only its negatives go, or only the others.
        """

    @abstractmethod
    def export_catalog(self, catalog: str, file: Place) -> None:
        """Write a catalog with its pictures, masks and calibration. It overwrites only an earlier export."""

    @abstractmethod
    def import_catalog(
        self,
        file: Place,
        catalog: str | None = None,
        *,
        replace: bool = False,
        on_progress: Progress | None = None,
    ) -> CatalogInfo:
        """Make a catalog of an exported one, by default under its own name, and leave it ready to use.

        If anything is wrong with the file, or another catalog has the name and is not to be replaced, this
        raises `InputError` and changes nothing.
        """

    @abstractmethod
    def calibrate(
        self,
        catalog: str,
        *,
        backgrounds: Iterable[Source] = (),
        false_hits: float = FALSE_HITS,
        on_progress: RoundProgress | None = None,
    ) -> CalibrationReport:
        """Fit a catalog's parameters to its own views. If it is interrupted, the same call resumes it.

        `backgrounds` are scenes with none of its objects, and `false_hits` is how many wrong detections
        are acceptable in a scene, on average.
        """

    @abstractmethod
    def catalogs(self) -> list[CatalogInfo]:
        """All catalogs, by name."""

    @abstractmethod
    def objects(self, catalog: str) -> list[ObjectInfo]:
        """A catalog's objects, by name. Negatives are not among them."""

    @abstractmethod
    def contents(self, catalog: str) -> list[ViewInfo]:
        """A catalog's views and negatives, with how each was given: by object, then by name."""

    @abstractmethod
    def example(self, catalog: str, object: str, view: str, *, negative: bool = False) -> Example:
        """A view as it was given, with the bytes of its files. Add it with another mask to replace it."""

    @abstractmethod
    def views(self, catalog: str) -> list[View]:
        """A catalog's views, each cut to its object: by object, then by name."""

    @abstractmethod
    def finder(self, catalog: str) -> Finder:
        """A finder of the catalog as it is now. Later changes do not reach it."""

    @abstractmethod
    def finder_of(self, examples: Examples) -> Finder:
        """A finder of examples that join no catalog. One that cannot be used raises `InputError`."""

    @abstractmethod
    def collection(self, name: str) -> "Collection":
        """The collection of this name, to index or to search. It need not exist yet."""

    @abstractmethod
    def collections(self) -> list[CollectionInfo]:
        """All collections, by name."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connections. On a server, this ends the library's finders too."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@overload
def open_library(*, server: str, token: str | None = None, ca: Place | None = None) -> "RemoteLibrary": ...
@overload
def open_library(
    store: Place | None = None,
    *,
    route: Route | None = None,
    preset: str | None = None,
    server: str | None = None,
    token: str | None = None,
    ca: Place | None = None,
) -> Library: ...
def open_library(
    store: Place | None = None,
    *,
    route: Route | None = None,
    preset: str | None = None,
    server: str | None = None,
    token: str | None = None,
    ca: Place | None = None,
) -> Library:
    """The library in the folder `store`, which is created if need be, or that of the gateway at `server`.

    By default the folder is FINDLING_STORE, or else the user's data directory, and FINDLING_DATABASE and
    FINDLING_BLOBS may put the records and the blobs elsewhere. `preset` names a route: "mascot" or "memori".

    `server` is HOST:PORT, or grpcs://HOST:PORT for TLS. `ca` names a PEM file of certificates to trust,
    and implies TLS. The token is by default FINDLING_TOKEN.
    """
    route = choose_route(route, preset)
    if server is None:
        from findling.client.local import LocalLibrary

        return LocalLibrary(store, route)
    if store is not None or route != DEFAULT_ROUTE:
        raise InputError("a server has its own store and its own pipeline: give neither with it")
    from findling.client.remote.library import RemoteLibrary

    return RemoteLibrary(server, token or os.environ.get("FINDLING_TOKEN"), os.fspath(ca) if ca else None)
