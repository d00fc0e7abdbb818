"""A gateway's catalogs, searches and jobs, for any protocol to serve."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from queue import Queue

from findling.library.backend import metrics
from findling.library.backend.calibrations import Calibrations
from findling.library.backend.collections import Collections
from findling.library.backend.executor import Executor
from findling.library.backend.foreman import Foreman
from findling.library.backend.in_process import InProcess
from findling.library.backend.jobs import Jobs, Page, digest_of
from findling.library.backend.limits import Limits
from findling.library.backend.on_workers import OnWorkers
from findling.library.backend.searches import Outcome, Search, Upload, route_of
from findling.library.backend.snapshots import Snapshots
from findling.library.curator import Curator
from findling.library.reports import BackendStatus, JobInfo
from findling.library.store import Store
from findling.library.versions import check_objects, checked_name
from findling.pipeline.queue.broker import Broker
from findling.pipeline.queue.tasks import first_task
from findling.pipeline.routes import Route
from findling.shared.context import Context
from findling.shared.errors import NotFoundError
from findling.v1 import queue_pb2 as pb

STREAM_WINDOW = 16  # The most scenes that a stream has read and not yet answered.


class Backend:
    """Works on the store's jobs from when it is made until it is closed. Safe across threads."""

    def __init__(self, store: Store, route: Route, limits: Limits, broker_url: str | None = None) -> None:
        self.curator, self.jobs = Curator(store, route), Jobs(store, limits)
        recogniser = self.curator.derived.recogniser
        self._executor: Executor = (
            OnWorkers(recogniser, store.blobs, Broker(broker_url))
            if broker_url
            else InProcess(recogniser, store.blobs)
        )
        self._foreman = Foreman(store, self.jobs, self._executor, limits)
        self.snapshots = Snapshots(self.curator, on_delete=self._foreman.tidying.wake)
        self.calibrations = Calibrations(self.curator, self.jobs, self._foreman)
        self.collections = Collections(self.curator, self.jobs, self._foreman, self._pinned)
        self._objects_of = lru_cache(maxsize=8)(lambda key: tuple(self.curator.catalogs.pinned(key).objects))

    def close(self) -> None:
        self.collections.close()
        self.calibrations.close()
        self._foreman.close()

    def detect(self, search: Search, scene: Upload, context: Context) -> Outcome:
        """Search one scene, ahead of all jobs."""
        with metrics.LATENCY.time():
            outcome = self._detect(search, scene, context)
            if isinstance(outcome.error, NotFoundError):
                # Its models are not compiled yet, or went with a change of the catalog. Holding and
                # checking them for every scene would cost more than this does now and then.
                with self._held(search, context) as held:
                    outcome = self._detect(held, scene, context)
        metrics.count_scene("interactive", outcome.result)
        return outcome

    def detect_all(self, requests: Iterable[tuple[Search, Upload]], context: Context) -> Iterator[Outcome]:
        """Search several scenes at once, and give the outcomes in order, each as soon as it is there."""
        over, room = threading.Event(), threading.Semaphore(STREAM_WINDOW - 1)
        each = replace(context, cancelled=lambda: over.is_set() or context.cancelled())
        pool = ThreadPoolExecutor(STREAM_WINDOW + 1, thread_name_prefix="findling-stream")
        futures: Queue[Future[Outcome] | None] = Queue()

        def read() -> None:
            try:
                for search, scene in requests:
                    futures.put(pool.submit(self.detect, search, scene, each))
                    room.acquire()
                    each.checkpoint()
            finally:
                futures.put(None)

        reader = pool.submit(read)
        try:
            for future in iter(futures.get, None):
                yield future.result()
                room.release()
            reader.result()
        finally:
            over.set()
            room.release()
            pool.shutdown(wait=False)

    def create_job(self, request_id: str, search: Search, context: Context) -> JobInfo:
        if search.catalog:
            checked_name("a catalog", search.catalog)
        if job := self.jobs.opened_by(request_id, digest_of(search)):
            return job  # Though its catalog may be gone by now.
        with self._pinned(search, context) as (version, template):
            return self.jobs.create(request_id, search, version, template)

    def add_scenes(self, id: str, batch: int, scenes: Sequence[Upload]) -> JobInfo:
        return self._foreman.changed(self.jobs.add(id, batch, scenes))

    def seal_job(self, id: str) -> JobInfo:
        return self._foreman.changed(self.jobs.seal(id))

    def cancel_job(self, id: str) -> JobInfo:
        return self._foreman.changed(self.jobs.cancel(id))

    def delete_job(self, id: str) -> None:
        self.jobs.delete(id)
        self._foreman.ended(id)

    def watch_job(self, id: str) -> Iterator[JobInfo]:
        """How far it is: now, a few times a second, and as soon as it ends."""
        return self._foreman.watchers.looks(id, partial(self.jobs.get, id))

    def await_results(self, id: str, start: int) -> Page:
        """As `jobs.results`, but if there are none yet it waits a moment for some."""
        pages = self._foreman.watchers.looks(id, partial(self.jobs.results, id, start))
        return page if (page := next(pages)).outcomes or page.job.ended else next(pages)

    def ready(self) -> bool:
        """False while its broker is away."""
        return self._executor.ready()

    def status(self) -> BackendStatus:
        stages = tuple(self._executor.stages())
        return BackendStatus(stages, self.jobs.undone(), broker=isinstance(self._executor, OnWorkers))

    def _detect(self, search: Search, scene: Upload, context: Context) -> Outcome:
        template = self._template(self._version(search), search)
        result = scene.refusal or self._executor.answer(template, scene.file, context)
        return Outcome(scene.name, result, route_of(template))

    def _version(self, search: Search) -> str:
        if search.snapshot:
            return self.snapshots.version_key(search.snapshot)
        return self.curator.catalogs.head_key(search.catalog)

    @contextmanager
    def _held(self, search: Search, context: Context) -> Iterator[Search]:
        """The search, on a snapshot whose models are all there."""
        if search.snapshot:
            self.snapshots.mend(search.snapshot, context)
            yield search
            return
        snapshot = self.snapshots.of_catalog(search.catalog, context)
        try:
            yield search._replace(snapshot=snapshot.id)
        finally:
            self.snapshots.delete(snapshot.id)

    @contextmanager
    def _pinned(self, search: Search, context: Context) -> Iterator[tuple[str, pb.Task]]:
        """The key of the version that is searched for, which is held in the block, and its template."""
        with self._held(search, context) as held:
            version = self._version(held)
            yield version, self._template(version, search)

    def _template(self, version: str, search: Search) -> pb.Task:
        """A task that lacks only its scene."""
        if search.query.objects:
            check_objects(search.query.objects, self._objects_of(version))
        derived = self.curator.derived
        models = {op.key: derived.model_key(version, op) for op in derived.recogniser.learners}
        return first_task(
            derived.recogniser,
            ticket=pb.Ticket(),
            scene_blob="",
            model_blobs=models,
            blob_prefix="",
            query=search.query,
        )
