"""The library of a gateway, and its jobs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NoReturn, Unpack

from findling.client.collections import Collection
from findling.client.finder import Finder, NamedScene, many, paged
from findling.client.library import Library, Place
from findling.client.queries import Wishes, query_of
from findling.client.remote.collections import RemoteCollection, list_collections
from findling.client.remote.connection import Connection
from findling.client.remote.finder import RemoteFinder
from findling.client.remote.jobs import RemoteJob
from findling.client.remote.messages import (
    batched,
    pack_examples,
    pack_scene,
    sendable,
    unpack_job,
    unpack_report,
    unpack_status,
)
from findling.client.results import Result
from findling.library.backgrounds import background_files
from findling.library.collections.reports import CollectionInfo
from findling.library.examples import Example, Examples, gather, numbered
from findling.library.messages import PIECE, unpack_example
from findling.library.reports import (
    AddReport,
    BackendStatus,
    CatalogInfo,
    Failure,
    JobInfo,
    ObjectInfo,
    Progress,
    ViewInfo,
)
from findling.library.versions import check_removal, checked_name
from findling.pipeline.calibration.messages import unpack_calibration_report
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.calibration.rounds import RoundProgress
from findling.pipeline.rpc.models import unpack_view
from findling.pipeline.rpc.products import pack_query
from findling.shared.calibration import FALSE_HITS
from findling.shared.errors import FindlingError, InputError
from findling.shared.pictures import Source
from findling.shared.views import View
from findling.v1 import gateway_pb2 as pb


class RemoteLibrary(Library):
    """Naming a job that does not exist raises `NotFoundError`."""

    def __init__(self, address: str, token: str | None, ca: str | None) -> None:
        self._gateway = Connection(address, token, ca)
        self._stub = self._gateway.stub
        self._snapshots: list[str] = []

    def add(self, catalog: str, examples: Examples, *, on_progress: Progress | None = None) -> AddReport:
        last = pb.AddViewsRequest(catalog=_catalog(catalog))
        given = gather(examples)
        unread: list[Failure] = []

        def requests() -> Iterator[pb.AddViewsRequest]:
            for batch in pack_examples(given, unread.append):
                yield pb.AddViewsRequest(catalog=catalog, examples=batch, more=True)
            if len(unread) < len(given) or not given:  # Failures alone make no catalog.
                yield last

        def call() -> AddReport:
            responses, report = self._stub.AddViews(requests()), AddReport()
            try:
                for response in responses:
                    if on_progress:
                        on_progress(response.done + len(unread), len(given))
                    report = unpack_report(response.report)
            finally:
                responses.cancel()
            return report

        report = self._gateway.once(call)
        places = {sendable(example.label): place for place, example in enumerate(given)}
        failed = sorted([*report.failed, *unread], key=lambda failure: places[sendable(failure.example)])
        return replace(report, failed=tuple(failed))

    def remove(
        self,
        catalog: str,
        object: str | None = None,
        *,
        view: str | None = None,
        negative: bool | None = None,
    ) -> None:
        check_removal(object, view, negative)
        if object is None:
            whole = pb.DeleteCatalogRequest(catalog=_catalog(catalog))
            self._gateway.once(lambda: self._stub.DeleteCatalog(whole))
        else:
            request = pb.RemoveObjectRequest(
                catalog=_catalog(catalog),
                object=sendable(object),
                view=view and sendable(view),
                negative=negative,
            )
            self._gateway.once(lambda: self._stub.RemoveObject(request))

    def export_catalog(self, catalog: str, file: Place) -> None:
        from findling.client.transfers import save

        request = pb.ExportCatalogRequest(catalog=_catalog(catalog))
        self._gateway.patiently(lambda: save((one.piece for one in self._stub.ExportCatalog(request)), file))

    def import_catalog(
        self,
        file: Place,
        catalog: str | None = None,
        *,
        replace: bool = False,
        on_progress: Progress | None = None,
    ) -> CatalogInfo:
        from findling.client.transfers import opened

        first = pb.ImportCatalogRequest(
            catalog=None if catalog is None else _catalog(catalog), replace=replace
        )
        with opened(file) as source:
            rest = (pb.ImportCatalogRequest(piece=piece) for piece in iter(partial(source.read, PIECE), b""))
            return _info(self._gateway.once(lambda: self._stub.ImportCatalog(chain([first], rest))).catalog)

    def calibrate(
        self,
        catalog: str,
        *,
        backgrounds: Iterable[Source] = (),
        false_hits: float = FALSE_HITS,
        on_progress: RoundProgress | None = None,
    ) -> CalibrationReport:
        request = pb.CreateCalibrationRequest(
            catalog=_catalog(catalog), backgrounds=background_files(backgrounds), false_hits=false_hits
        )
        id = self._gateway.patiently(lambda: self._stub.CreateCalibration(request)).job.id
        for job in self.watch(id):
            if on_progress and job.doing:
                on_progress(job.doing, job.finished, job.total)
        response = self._gateway.patiently(
            lambda: self._stub.GetCalibration(pb.GetCalibrationRequest(job=id))
        )
        return unpack_calibration_report(response.report)

    def catalogs(self) -> list[CatalogInfo]:
        response = self._gateway.patiently(lambda: self._stub.ListCatalogs(pb.ListCatalogsRequest()))
        return list(map(_info, response.catalogs))

    def objects(self, catalog: str) -> list[ObjectInfo]:
        request = pb.ListObjectsRequest(catalog=_catalog(catalog))
        response = self._gateway.patiently(lambda: self._stub.ListObjects(request))
        return [ObjectInfo(object.name, tuple(object.views)) for object in response.objects]

    def contents(self, catalog: str) -> list[ViewInfo]:
        request = pb.ListContentsRequest(catalog=_catalog(catalog))
        views = self._gateway.patiently(lambda: self._stub.ListContents(request)).views
        return [
            ViewInfo(v.object, v.view, v.negative, v.sketch, v.masked, tuple(v.box) or None) for v in views
        ]

    def example(self, catalog: str, object: str, view: str, *, negative: bool = False) -> Example:
        name = pb.ViewName(object=sendable(object), view=sendable(view))
        request = pb.GetExampleRequest(catalog=_catalog(catalog), view=name, negative=negative)
        return unpack_example(self._gateway.patiently(lambda: self._stub.GetExample(request)).example)

    def views(self, catalog: str) -> list[View]:
        request = pb.ListViewsRequest(catalog=_catalog(catalog))
        responses = self._gateway.patiently(lambda: list(self._stub.ListViews(request)))
        return [unpack_view(response.view) for response in responses]

    def finder(self, catalog: str) -> Finder:
        return self._finder(catalog, [pb.CreateSnapshotRequest(catalog=_catalog(catalog))])

    def finder_of(self, examples: Examples) -> Finder:
        batches = pack_examples(numbered(examples), _refuse)
        return self._finder("", [pb.CreateSnapshotRequest(examples=batch) for batch in batches])

    def collection(self, name: str) -> Collection:
        return RemoteCollection(name, self._gateway)

    def collections(self) -> list[CollectionInfo]:
        return list_collections(self._gateway)

    def submit(
        self,
        catalog: str,
        scenes: Iterable[Source | NamedScene],
        *,
        bgr: bool = False,
        request_id: str | None = None,
        **wishes: Unpack[Wishes],
    ) -> JobInfo:
        """Start a job, and return once the gateway has all its scenes.

        Given the same `request_id` and scenes again, it completes that job and starts no other.
        """
        search = pb.Search(catalog=_catalog(catalog), query=pack_query(query_of(wishes)))
        batches = batched(pack_scene(scene, bgr) for scene in paged(many(scenes)))
        *_, sealed = RemoteJob.create(self._gateway, search, request_id).fill(batches)
        return sealed

    def jobs(self) -> list[JobInfo]:
        """All jobs, the newest first."""
        jobs: list[JobInfo] = []
        request = pb.ListJobsRequest()
        while True:
            page = self._gateway.patiently(partial(self._stub.ListJobs, request))
            jobs += map(unpack_job, page.jobs)
            if not page.next_page_token:
                return jobs
            request = pb.ListJobsRequest(page_token=page.next_page_token)

    def watch(self, job: str) -> Iterator[JobInfo]:
        """The state of the job with this id, now and as it changes, until it ends."""
        return self._job(job).watch()

    def results(self, job: str) -> Iterator[Result]:
        """A job's results, in order and as they come, until it ends."""
        return self._job(job).results(wait=True)

    def cancel(self, job: str) -> JobInfo:
        """Stop a job, unless it has ended. Its results so far are kept."""
        return self._job(job).cancel()

    def delete(self, job: str) -> None:
        """Stop a job, and delete it with its results."""
        self._job(job).delete()

    def status(self) -> BackendStatus:
        """Each stage's workers, and what waits for them."""
        return unpack_status(self._gateway.once(lambda: self._stub.GetStatus(pb.GetStatusRequest())))

    def close(self) -> None:
        with suppress(FindlingError):  # If the gateway is down, they will expire.
            while self._snapshots:
                request = pb.DeleteSnapshotRequest(snapshot=self._snapshots.pop())
                self._gateway.once(partial(self._stub.DeleteSnapshot, request))
        self._gateway.close()

    def _finder(self, catalog: str, requests: list[pb.CreateSnapshotRequest]) -> Finder:
        snapshot = self._gateway.patiently(lambda: self._stub.CreateSnapshot(iter(requests)))
        self._snapshots.append(snapshot.snapshot)
        return RemoteFinder(self._gateway, catalog, snapshot)

    def _job(self, id: str) -> RemoteJob:
        return RemoteJob(self._gateway, sendable(id))


def _catalog(name: str) -> str:
    return checked_name("a catalog", name)


def _info(catalog: pb.Catalog) -> CatalogInfo:
    return CatalogInfo(catalog.name, catalog.objects, catalog.views, catalog.version)


def _refuse(failure: Failure) -> NoReturn:
    raise InputError(failure.reason)
