"""Catalogs that are kept: one interface, wherever they live."""

import os
from abc import ABC, abstractmethod
from typing import Self

from findling.client.finder import Finder
from findling.library.examples import Examples
from findling.library.reports import AddReport, CatalogInfo, ObjectInfo, Progress
from findling.pipeline.routes import DEFAULT_ROUTE, Route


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
    def remove(self, catalog: str, object: str | None = None) -> None:
        """Remove an object with all its views, or else the whole catalog."""

    @abstractmethod
    def catalogs(self) -> list[CatalogInfo]:
        """All catalogs, by name."""

    @abstractmethod
    def objects(self, catalog: str) -> list[ObjectInfo]:
        """A catalog's objects, by name."""

    @abstractmethod
    def finder(self, catalog: str) -> Finder:
        """A finder of the catalog as it is now. Later changes do not reach it."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_library(store: str | os.PathLike[str] | None = None, *, route: Route = DEFAULT_ROUTE) -> Library:
    """The library in the folder `store`, which is created if need be.

    By default that is FINDLING_STORE, or else the user's data directory, and FINDLING_DATABASE and
    FINDLING_BLOBS may put the records and the blobs elsewhere.
    """
    from findling.client.local import LocalLibrary

    return LocalLibrary(store, route)
