"""The library of a store that this process opens itself."""

import os
from collections.abc import Iterable

from findling.client.backgrounds import background_files
from findling.client.finder import Finder
from findling.client.library import Library
from findling.library.calibrating import calibrate
from findling.library.curator import Curator
from findling.library.examples import Examples
from findling.library.reports import AddReport, CatalogInfo, ObjectInfo, Progress
from findling.library.store import Store
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.calibration.rounds import RoundProgress
from findling.pipeline.routes import Route
from findling.shared.calibration import FALSE_HITS
from findling.shared.context import Context
from findling.shared.pictures import Source


class LocalLibrary(Library):
    def __init__(self, folder: str | os.PathLike[str] | None, route: Route) -> None:
        self._curator = Curator(Store.open(folder), route)

    def add(self, catalog: str, examples: Examples, *, on_progress: Progress | None = None) -> AddReport:
        return self._curator.add(catalog, examples, Context(), on_progress)

    def remove(self, catalog: str, object: str | None = None) -> None:
        self._curator.remove(catalog, object, Context())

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

    def finder(self, catalog: str) -> Finder:
        version, models = self._curator.load(catalog, Context())
        return Finder.from_models(self._curator.derived.recogniser, models, version.objects)

    def finder_of(self, examples: Examples) -> Finder:
        return Finder(examples, route=self._curator.route)

    def close(self) -> None:
        self._curator.store.database.close()
