"""A finder whose work a gateway does."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from copy import copy
from dataclasses import replace
from queue import Queue
from typing import Any, NamedTuple, Self

from findling.client.finder import LOOK_AHEAD, Finder, NamedScene, ms_since
from findling.client.remote.connection import Connection
from findling.client.remote.jobs import RemoteJob
from findling.client.remote.messages import batched, pack_scene, unpack_result, with_scene
from findling.client.results import Result
from findling.library.examples import blaming
from findling.library.inspection.messages import unpack_inspection
from findling.library.inspection.reports import Depth, Inspection
from findling.pipeline.rpc.products import pack_query
from findling.shared.context import Context
from findling.shared.errors import CancelledError, FindlingError
from findling.shared.query import Query
from findling.v1 import gateway_pb2 as pb
from findling.v1.inspection_pb2 import InspectRequest

FEW = 32  # More scenes than this make a job, which leaves the interactive lane to those who wait.
STREAM_JOBS = 4  # Scenes that a stream has the gateway work on at once, unless the caller says.


class _Sent(NamedTuple):
    scene: NamedScene
    started: float
    request: pb.DetectStreamRequest


class RemoteFinder(Finder):
    """Finds the objects of a snapshot on the gateway."""

    def __init__(self, gateway: Connection, catalog: str, snapshot: pb.CreateSnapshotResponse) -> None:
        self._gateway, self._catalog, self._snapshot = gateway, catalog, snapshot.snapshot
        self.objects, self._preset = tuple(snapshot.objects), ""

    def under(self, preset: str | None) -> Self:
        """A finder that explains and inspects under this preset or "default", whatever the gateway runs."""
        finder = copy(self)
        finder._preset = preset or ""
        return finder

    def _inspect(self, depth: Depth, scene: NamedScene, bgr: bool, context: Context) -> Inspection:
        search, sent = self._wanted(context.query), pack_scene(scene, bgr)
        request = InspectRequest(search=search, scene=sent, preset=self._preset, **depth._asdict())
        with blaming(scene.label):
            return unpack_inspection(
                self._gateway.patiently(lambda: self._gateway.inspection.Inspect(request))
            )

    def _wanted(self, query: Query) -> pb.Search:
        return pb.Search(catalog=self._catalog, snapshot=self._snapshot, query=pack_query(query))

    def _search(self, scene: NamedScene, bgr: bool, context: Context) -> Result:
        started = time.perf_counter()
        request = pb.DetectRequest(search=self._wanted(context.query), scene=pack_scene(scene, bgr))
        with blaming(scene.label):
            response = self._gateway.patiently(lambda: self._gateway.stub.Detect(request))
        return _timed(response.result, scene, bgr, started)

    def _search_all(
        self, scenes: Iterable[NamedScene], bgr: bool, context: Context, jobs: int | None
    ) -> Iterator[Result]:
        search = self._wanted(context.query)
        if jobs is None and isinstance(scenes, Sized) and len(scenes) > FEW:
            return self._as_job(list(scenes), bgr, search)
        ahead = 1 if jobs == 1 else LOOK_AHEAD * (jobs or STREAM_JOBS)
        return self._as_stream(scenes, bgr, search, ahead)

    def _as_stream(
        self, scenes: Iterable[NamedScene], bgr: bool, search: pb.Search, ahead: int
    ) -> Iterator[Result]:
        pending: deque[_Sent] = deque()
        outbox: Queue[pb.DetectStreamRequest | None] = Queue()

        def start() -> Any:
            """A new call, which begins with whatever the last one left unanswered."""
            nonlocal outbox
            outbox.put(None)
            outbox = Queue()
            for sent in pending:
                outbox.put(sent.request)
            return self._gateway.stub.DetectStream(iter(outbox.get, None))

        def result(response: pb.DetectStreamResponse) -> Result:
            scene, started, _ = pending.popleft()
            return _timed(response.result, scene, bgr, started)

        with self._gateway.following(start) as receive:
            try:
                for scene in scenes:
                    started = time.perf_counter()
                    request = pb.DetectStreamRequest(search=search, scene=pack_scene(scene, bgr))
                    pending.append(_Sent(scene, started, request))
                    outbox.put(request)
                    if len(pending) == ahead:
                        yield result(receive())
                while pending:
                    yield result(receive())
            finally:
                outbox.put(None)

    def _as_job(self, scenes: list[NamedScene], bgr: bool, search: pb.Search) -> Iterator[Result]:
        job = RemoteJob.create(self._gateway, search)

        def results() -> Iterator[Result]:
            for _ in job.fill(batched(pack_scene(scene, bgr) for scene in scenes)):
                yield from job.results(wait=False)
            yield from job.results(wait=True)

        try:
            coming = results()
            for scene in scenes:
                if (result := next(coming, None)) is None:
                    raise CancelledError(f"the job {job.id} was cancelled on the gateway")
                yield with_scene(result, scene, bgr)
        finally:
            with suppress(FindlingError):  # If the gateway is down, the job will expire.
                job.delete()


def _timed(message: pb.SceneResult, scene: NamedScene, bgr: bool, started: float) -> Result:
    return replace(with_scene(unpack_result(message), scene, bgr), elapsed_ms=ms_since(started))
