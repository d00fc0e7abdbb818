"""The library of a store that this process opens itself."""

import os
from collections.abc import Iterable

from findling.client.collections import Collection
from findling.client.finder import Finder
from findling.client.library import Library, Place
from findling.client.local_collections import LocalCollection
from findling.library.backgrounds import background_files
from findling.library.calibrating import calibrate
from findling.library.collections.reports import CollectionInfo
from findling.library.collections.stacks import Stacks
from findling.library.curator import Curator
from findling.library.examples import Example, Examples
from findling.library.reports import AddReport, CatalogInfo, ObjectInfo, Progress, ViewInfo
from findling.library.store import Store
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.calibration.rounds import RoundProgress
from findling.pipeline.routes import Route
from findling.shared.calibration import FALSE_HITS
from findling.shared.context import Context
from findling.shared.pictures import Source
from findling.shared.views import View


class LocalLibrary(Library):
    def __init__(self, folder: str | os.PathLike[str] | None, route: Route) -> None:
        self._curator = Curator(Store.open(folder), route)
        self._stacks = Stacks(self._curator.store)

    def add(self, catalog: str, examples: Examples, *, on_progress: Progress | None = None) -> AddReport:
        return self._curator.add(catalog, examples, Context(), on_progress)

    def remove(
        self,
        catalog: str,
        object: str | None = None,
        *,
        view: str | None = None,
        negative: bool | None = None,
    ) -> None:
        self._curator.remove(catalog, object, Context(), view, negative)

    def export_catalog(self, catalog: str, file: Place) -> None:
        from findling.client.transfers import save
        from findling.library.portable import export_catalog

        save(export_catalog(self._curator, catalog), file)

    def import_catalog(
        self,
        file: Place,
        catalog: str | None = None,
        *,
        replace: bool = False,
        on_progress: Progress | None = None,
    ) -> CatalogInfo:
        from findling.client.transfers import opened
        from findling.library.portable import import_catalog

        with opened(file) as source:
            return import_catalog(self._curator, source, catalog, replace, Context(), on_progress)

    def calibrate(
        self,
        catalog: str,
        *,
        backgrounds: Iterable[Source] = (),
        false_hits: float = FALSE_HITS,
        on_progress: RoundProgress | None = None,
    ) -> CalibrationReport:
        files = background_files(backgrounds)
        return calibrate(self._curator, catalog, files, false_hits, Context(), on_progress)

    def catalogs(self) -> list[CatalogInfo]:
        return self._curator.catalogs.summaries()

    def objects(self, catalog: str) -> list[ObjectInfo]:
        objects = self._curator.catalogs.head(catalog).objects
        return [ObjectInfo(name, tuple(views)) for name, views in objects.items()]

    def contents(self, catalog: str) -> list[ViewInfo]:
        return self._curator.catalogs.contents(catalog)

    def example(self, catalog: str, object: str, view: str, *, negative: bool = False) -> Example:
        return self._curator.example(self._curator.catalogs.entry(catalog, object, view, negative))

    def views(self, catalog: str) -> list[View]:
        return list(map(self._curator.view, self._curator.catalogs.head(catalog).reported))

    def finder(self, catalog: str) -> Finder:
        version, models = self._curator.load(catalog, Context())
        return Finder.from_models(
            self._curator.derived.recogniser,
            models,
            version.objects,
            lambda name: self._curator.view(version.entries[name]),
        )

    def finder_of(self, examples: Examples) -> Finder:
        return Finder(examples, route=self._curator.route)

    def collection(self, name: str) -> Collection:
        return LocalCollection(name, self._curator, self._stacks)

    def collections(self) -> list[CollectionInfo]:
        return self._stacks.records.summaries()

    def close(self) -> None:
        self._curator.store.database.close()
