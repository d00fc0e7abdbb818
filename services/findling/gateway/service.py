"""GatewayService. Each call unpacks its request, asks the backend, and packs the answer."""

import threading
from collections.abc import Iterator
from functools import partial
from itertools import chain

from grpc import ServicerContext as Call

from findling.gateway.messages import (
    pack_job,
    pack_outcome,
    pack_report,
    pack_status,
    unpack_examples,
    unpack_scene,
    unpack_search,
)
from findling.library.backend.backend import Backend
from findling.library.backend.jobs import PAGE
from findling.library.messages import PIECE, pack_original
from findling.library.originals import Originals
from findling.library.portable import export_catalog, import_catalog, spooled
from findling.library.versions import checked_name
from findling.pipeline.calibration.messages import unpack_aims
from findling.pipeline.errors import UnavailableError
from findling.pipeline.rpc.models import pack_view
from findling.pipeline.rpc.server import Service, context_of
from findling.shared.errors import InputError
from findling.shared.query import Query
from findling.v1 import gateway_pb2 as pb
from findling.v1.gateway_pb2_grpc import GatewayServiceServicer, add_GatewayServiceServicer_to_server

_context = partial(context_of, query=Query())


def gateway_service(backend: Backend, stopping: threading.Event) -> Service:
    """Once `stopping` is set, calls that could last for hours are sent to another gateway."""
    name = pb.DESCRIPTOR.services_by_name["GatewayService"].full_name
    return Service(name, partial(add_GatewayServiceServicer_to_server, _Gateway(backend, stopping)))


class _Gateway(GatewayServiceServicer):
    def __init__(self, backend: Backend, stopping: threading.Event) -> None:
        self._backend, self._curator, self._stopping = backend, backend.curator, stopping

    def CreateCatalog(self, request: pb.CreateCatalogRequest, call: Call) -> pb.CreateCatalogResponse:
        self._curator.add(request.catalog, [], _context(call))
        return pb.CreateCatalogResponse()

    def AddViews(self, requests: Iterator[pb.AddViewsRequest], call: Call) -> Iterator[pb.AddViewsResponse]:
        if (first := next(requests, None)) is None:
            return
        catalog, context = checked_name("a catalog", first.catalog), _context(call)
        with self._curator.intake(context, catalog) as intake:
            for request in chain([first], requests):
                intake.take(unpack_examples(request.examples))
                yield pb.AddViewsResponse(done=len(intake))
            if request.more:  # As when the caller is killed, which can look like a proper end.
                raise InputError("the requests ended before the last one, so nothing was added")
            report = self._curator.commit(catalog, intake, context)
        yield pb.AddViewsResponse(done=len(intake), report=pack_report(report))

    def RemoveObject(self, request: pb.RemoveObjectRequest, call: Call) -> pb.RemoveObjectResponse:
        view = request.view if request.HasField("view") else None
        negative = request.negative if request.HasField("negative") else None
        self._curator.remove(request.catalog, request.object, _context(call), view, negative)
        return pb.RemoveObjectResponse()

    def DeleteCatalog(self, request: pb.DeleteCatalogRequest, call: Call) -> pb.DeleteCatalogResponse:
        self._curator.remove(request.catalog, None, _context(call))
        return pb.DeleteCatalogResponse()

    def ListCatalogs(self, request: pb.ListCatalogsRequest, call: Call) -> pb.ListCatalogsResponse:
        return pb.ListCatalogsResponse(
            catalogs=[pb.Catalog(**c._asdict()) for c in self._curator.catalogs.summaries()]
        )

    def ListObjects(self, request: pb.ListObjectsRequest, call: Call) -> pb.ListObjectsResponse:
        objects = self._curator.catalogs.head(request.catalog).objects
        return pb.ListObjectsResponse(objects=[pb.CatalogObject(name=n, views=v) for n, v in objects.items()])

    def ListViews(self, request: pb.ListViewsRequest, call: Call) -> Iterator[pb.ListViewsResponse]:
        for entry in self._curator.catalogs.head(request.catalog).reported:
            yield pb.ListViewsResponse(view=pack_view(self._curator.view(entry)))

    def ListContents(self, request: pb.ListContentsRequest, call: Call) -> pb.ListContentsResponse:
        views = self._curator.catalogs.contents(request.catalog)
        return pb.ListContentsResponse(views=[pb.ViewInfo(**view._asdict()) for view in views])

    def GetExample(self, request: pb.GetExampleRequest, call: Call) -> pb.GetExampleResponse:
        name = request.view
        entry = self._curator.catalogs.entry(request.catalog, name.object, name.view, request.negative)
        return pb.GetExampleResponse(example=pack_original(Originals(self._curator.store.blobs).read(entry)))

    def ExportCatalog(
        self, request: pb.ExportCatalogRequest, call: Call
    ) -> Iterator[pb.ExportCatalogResponse]:
        for piece in export_catalog(self._curator, request.catalog):
            for start in range(0, len(piece), PIECE):
                yield pb.ExportCatalogResponse(piece=piece[start : start + PIECE])

    def ImportCatalog(
        self, requests: Iterator[pb.ImportCatalogRequest], call: Call
    ) -> pb.ImportCatalogResponse:
        first = next(requests, pb.ImportCatalogRequest())
        name = first.catalog if first.HasField("catalog") else None
        with spooled(request.piece for request in chain([first], requests)) as file:
            catalog = import_catalog(self._curator, file, name, first.replace, _context(call))
        return pb.ImportCatalogResponse(catalog=pb.Catalog(**catalog._asdict()))

    def CreateSnapshot(
        self, requests: Iterator[pb.CreateSnapshotRequest], call: Call
    ) -> pb.CreateSnapshotResponse:
        first = next(requests, pb.CreateSnapshotRequest())
        if first.catalog:
            snapshot = self._backend.snapshots.of_catalog(first.catalog, _context(call))
        else:
            batches = (unpack_examples(request.examples) for request in chain([first], requests))
            snapshot = self._backend.snapshots.of_examples(batches, _context(call))
        return pb.CreateSnapshotResponse(snapshot=snapshot.id, objects=snapshot.version.objects)

    def DeleteSnapshot(self, request: pb.DeleteSnapshotRequest, call: Call) -> pb.DeleteSnapshotResponse:
        self._backend.snapshots.delete(request.snapshot)
        return pb.DeleteSnapshotResponse()

    def Detect(self, request: pb.DetectRequest, call: Call) -> pb.DetectResponse:
        outcome = self._backend.detect(
            unpack_search(request.search), unpack_scene(request.scene), _context(call)
        )
        if error := outcome.error:
            raise error
        return pb.DetectResponse(result=pack_outcome(outcome))

    def DetectStream(
        self, requests: Iterator[pb.DetectStreamRequest], call: Call
    ) -> Iterator[pb.DetectStreamResponse]:
        wanted = ((unpack_search(request.search), unpack_scene(request.scene)) for request in requests)
        for outcome in self._backend.detect_all(wanted, _context(call)):
            yield pb.DetectStreamResponse(result=pack_outcome(outcome))
            self._leave_if_stopping()

    def CreateJob(self, request: pb.CreateJobRequest, call: Call) -> pb.CreateJobResponse:
        job = self._backend.create_job(request.request_id, unpack_search(request.search), _context(call))
        return pb.CreateJobResponse(job=pack_job(job))

    def AddScenes(self, request: pb.AddScenesRequest, call: Call) -> pb.AddScenesResponse:
        job = self._backend.add_scenes(request.job, request.batch, list(map(unpack_scene, request.scenes)))
        return pb.AddScenesResponse(job=pack_job(job))

    def SealJob(self, request: pb.SealJobRequest, call: Call) -> pb.SealJobResponse:
        return pb.SealJobResponse(job=pack_job(self._backend.seal_job(request.job)))

    def WatchJob(self, request: pb.WatchJobRequest, call: Call) -> Iterator[pb.WatchJobResponse]:
        told = None
        for job in self._backend.watch_job(request.job):
            if job != told:
                yield pb.WatchJobResponse(job=pack_job(told := job))
            if job.ended or not call.is_active():
                return
            self._leave_if_stopping()

    def ListJobs(self, request: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        jobs = self._backend.jobs.newest(request.page_token)
        return pb.ListJobsResponse(
            jobs=map(pack_job, jobs), next_page_token=jobs[-1].id if len(jobs) == PAGE else ""
        )

    def CancelJob(self, request: pb.CancelJobRequest, call: Call) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=pack_job(self._backend.cancel_job(request.job)))

    def ListResults(self, request: pb.ListResultsRequest, call: Call) -> pb.ListResultsResponse:
        read = self._backend.await_results if request.wait else self._backend.jobs.results
        page = read(request.job, request.start)
        return pb.ListResultsResponse(
            results=map(pack_outcome, page.outcomes), next=page.next, job=pack_job(page.job)
        )

    def DeleteJob(self, request: pb.DeleteJobRequest, call: Call) -> pb.DeleteJobResponse:
        self._backend.delete_job(request.job)
        return pb.DeleteJobResponse()

    def CreateCalibration(
        self, request: pb.CreateCalibrationRequest, call: Call
    ) -> pb.CreateCalibrationResponse:
        job = self._backend.calibrations.create(request.catalog, *unpack_aims(request))
        return pb.CreateCalibrationResponse(job=pack_job(job))

    def GetCalibration(self, request: pb.GetCalibrationRequest, call: Call) -> pb.GetCalibrationResponse:
        return pb.GetCalibrationResponse(report=self._backend.calibrations.report(request.job))

    def GetStatus(self, request: pb.GetStatusRequest, call: Call) -> pb.GetStatusResponse:
        return pack_status(self._backend.status())

    def _leave_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise UnavailableError("this gateway is stopping")
