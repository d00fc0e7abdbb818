"""The library of a gateway, and its jobs."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Unpack

from findling.client.backgrounds import background_files
from findling.client.finder import Finder, NamedScene, many, named
from findling.client.library import Library
from findling.client.queries import Wishes, query_of
from findling.client.remote.connection import Connection
from findling.client.remote.finder import RemoteFinder
from findling.client.remote.jobs import RemoteJob
from findling.client.remote.messages import (
    batched,
    pack_example,
    pack_scene,
    sendable,
    unpack_job,
    unpack_report,
    unpack_status,
)
from findling.client.results import Result
from findling.library.examples import Examples, gather, numbered
from findling.library.reports import (
    AddReport,
    BackendStatus,
    CatalogInfo,
    Failure,
    JobInfo,
    ObjectInfo,
    Progress,
)
from findling.library.versions import checked_name
from findling.pipeline.calibration.messages import unpack_calibration_report
from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.calibration.rounds import RoundProgress
from findling.pipeline.rpc.products import pack_query
from findling.shared.calibration import FALSE_HITS
from findling.shared.errors import FindlingError, InputError
from findling.shared.pictures import Source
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

        def readable() -> Iterator[pb.Example]:
            for example in given:
                try:
                    yield pack_example(example)
                except InputError as error:
                    unread.append(Failure(example.label, str(error)))

        def requests() -> Iterator[pb.AddViewsRequest]:
            for batch in batched(readable()):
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

    def remove(self, catalog: str, object: str | None = None) -> None:
        if object is None:
            self._gateway.once(
                lambda: self._stub.DeleteCatalog(pb.DeleteCatalogRequest(catalog=_catalog(catalog)))
            )
        else:
            request = pb.RemoveObjectRequest(catalog=_catalog(catalog), object=sendable(object))
            self._gateway.once(lambda: self._stub.RemoveObject(request))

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
        return [CatalogInfo(c.name, c.objects, c.views, c.version) for c in response.catalogs]

    def objects(self, catalog: str) -> list[ObjectInfo]:
        request = pb.ListObjectsRequest(catalog=_catalog(catalog))
        response = self._gateway.patiently(lambda: self._stub.ListObjects(request))
        return [ObjectInfo(object.name, tuple(object.views)) for object in response.objects]

    def finder(self, catalog: str) -> Finder:
        return self._finder(catalog, [pb.CreateSnapshotRequest(catalog=_catalog(catalog))])

    def finder_of(self, examples: Examples) -> Finder:
        batches = batched(map(pack_example, numbered(examples)))
        return self._finder("", [pb.CreateSnapshotRequest(examples=batch) for batch in batches])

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
        batches = batched(pack_scene(named(scene), bgr) for scene in many(scenes))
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
        return self._job(job).rest()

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
