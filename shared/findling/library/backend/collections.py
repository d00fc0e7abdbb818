"""A gateway's collections, for any protocol to serve."""

import uuid
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from findling.library.backend.foreman import ROUND_PERIOD, Chore, Foreman
from findling.library.backend.hunts import Hunts, Request
from findling.library.backend.indexings import Indexings
from findling.library.backend.jobs import Jobs, digest_of
from findling.library.backend.searches import Search
from findling.library.collections.quarry import probe_of, sought, stored_views
from findling.library.collections.records import Shelf, of_kind
from findling.library.collections.reports import CollectionInfo, File, Haul
from findling.library.collections.stacks import Stacks
from findling.library.curator import Curator
from findling.library.reports import JobInfo
from findling.pipeline.operators import fingerprint
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError
from findling.v1 import queue_pb2 as pb

PAGE = 5000  # Files.
SWEEP_PERIOD = 60.0

Pin = Callable[[Search, Context], AbstractContextManager[tuple[str, pb.Task]]]


class Collections:
    """Those that were indexed on the store's own machine can be searched here too, but not changed."""

    def __init__(self, curator: Curator, jobs: Jobs, foreman: Foreman, pin: Pin) -> None:
        self._curator, self._jobs, self._pin, self._stacks = curator, jobs, pin, Stacks(curator.store)
        self._records, self._watchers = self._stacks.records, foreman.watchers
        self.indexings, self.hunts = Indexings(self._stacks, jobs, foreman), Hunts(self._stacks, foreman)
        self._hunting = Chore("searching", self.hunts.advance_all, ROUND_PERIOD)
        self._gathering = Chore("indexing", self.indexings.gather_all, ROUND_PERIOD)
        self._sweeping = Chore("sweeping", self._stacks.sweep, SWEEP_PERIOD)
        foreman.after_rounds += [self._hunting, self._gathering]

    def close(self) -> None:
        for chore in self._hunting, self._gathering, self._sweeping:
            chore.stop()

    def summaries(self) -> list[CollectionInfo]:
        return self._records.summaries()

    def remove(self, collection: str) -> None:
        self._stacks.remove(collection)

    def files(self, collection: str, after: str) -> list[File]:
        return self._records.files(self._records.named(collection), self._stacks.index.recipe, after, PAGE)

    def link(self, collection: str, files: Sequence[File]) -> list[str]:
        return self._records.link(self._uploaded(collection), files, self._stacks.index.recipe)

    def forget(self, collection: str, paths: Collection[str]) -> None:
        self._records.forget(shelf := self._uploaded(collection), paths)
        self._stacks.compact(shelf)

    def picture(self, collection: str, path: str) -> bytes:
        """A file with all its pages."""
        shelf = self._records.named(collection)
        return self._stacks.contents(shelf, path, self._records.file(shelf, path).hash)

    def create_search(
        self, request_id: str, collection: str, search: Search, top: int | None, context: Context
    ) -> JobInfo:
        if top is not None and top < 1:
            raise InputError(f"top must be 1 or more, not {top}")
        digest = fingerprint(digest_of(search), collection, top)
        if (job := self._jobs.opened_by(request_id, digest)) and job.state != "open":
            return job
        self._stacks.searchable(shelf := self._records.named(collection))
        with self._pin(search, context) as (key, detect):
            version = self._curator.catalogs.pinned(key)
            object = sought(version.objects, search.query)
            views, enroller = stored_views(self._curator, version, object), self._curator.derived.recogniser
            probe = probe_of(self._stacks.index, views, enroller, replace(context, query=search.query))
            return self.hunts.create(Request(request_id, digest, shelf, top), key, detect, probe)

    def search(self, collection: str, search: Search, top: int | None, context: Context) -> Haul:
        """As a job that nobody else needs to know of."""
        id = self.create_search(uuid.uuid4().hex, collection, search, top, context).id
        try:
            for job in self._watchers.looks(id, lambda: self._jobs.get(id)):
                if job.ended:
                    break
                context.checkpoint()
            return self.hunts.outcome(id)
        finally:
            with suppress(NotFoundError):
                self._jobs.delete(id)

    def _uploaded(self, collection: str) -> Shelf:
        return of_kind(self._records.named(collection), uploaded=True)
