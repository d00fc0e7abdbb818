"""A collection in a store that this process opens itself."""

from dataclasses import replace

from findling.client.collections import Collection
from findling.library.collections.keeper import LocalKeeper
from findling.library.collections.quarry import probe_of, sought, stored_views
from findling.library.collections.reports import Haul
from findling.library.collections.searching import Quarry, search
from findling.library.collections.stacks import Stacks
from findling.library.collections.syncing import Keeper
from findling.library.curator import Curator
from findling.library.examples import Examples, numbered
from findling.library.photos import cut_views
from findling.library.reports import Progress
from findling.shared.context import CORES, Context
from findling.shared.pictures import File
from findling.shared.query import Query


class LocalCollection(Collection):
    def __init__(self, name: str, curator: Curator, stacks: Stacks) -> None:
        super().__init__(name)
        self._curator, self._stacks, self._records = curator, stacks, stacks.records

    def paths(self) -> list[str]:
        return [file.path for file in self._records.files(self._records.named(self.name), recipe="")]

    def remove(self) -> None:
        self._stacks.remove(self.name)

    def _keeper(self, jobs: int | None) -> Keeper:
        return LocalKeeper(self._stacks, self.name, jobs)

    def _search(
        self,
        examples: Examples | None,
        catalog: str,
        query: Query,
        top: int | None,
        jobs: int | None,
        on_progress: Progress | None,
    ) -> Haul:
        shelf, context = self._records.named(self.name), Context(query, threads=jobs or CORES)
        quarry = self._stored(catalog, context) if examples is None else self._given(examples, context)
        return search(self._stacks, shelf, quarry, top, context, on_progress)

    def _source(self, path: str) -> File:
        if not (shelf := self._records.named(self.name)).uploaded:
            return path
        return self._stacks.contents(shelf, path, self._records.file(shelf, path).hash)

    def _given(self, examples: Examples, context: Context) -> Quarry:
        given, recogniser = numbered(examples), self._curator.derived.recogniser
        object = sought({str(one.object) for one in given if not one.negative}, context.query)
        plain = replace(context, query=Query())
        enrolled = plain.spread(lambda view: recogniser.enrol(view, plain), cut_views(given, plain))
        own = [one for one in enrolled if one.view.object == object]
        probe = probe_of(self._stacks.index, own, recogniser, context)
        return Quarry(probe, recogniser, recogniser.compile(enrolled, plain))

    def _stored(self, catalog: str, context: Context) -> Quarry:
        version, models = self._curator.load(catalog, Context())
        recogniser = self._curator.derived.recogniser
        own = stored_views(self._curator, version, sought(version.objects, context.query))
        return Quarry(probe_of(self._stacks.index, own, recogniser, context), recogniser, models)
