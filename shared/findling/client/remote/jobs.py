"""One job, as its client sees it."""

import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

from findling.client.remote.connection import Connection
from findling.client.remote.messages import unpack_job, unpack_result
from findling.client.results import Result
from findling.library.reports import JobInfo
from findling.v1 import gateway_pb2 as pb


class RemoteJob:
    """Remembers how far its results have been read."""

    def __init__(self, gateway: Connection, id: str) -> None:
        self.id, self._gateway, self._stub = id, gateway, gateway.stub
        self._next = 0

    @classmethod
    def create(cls, gateway: Connection, search: pb.Search, request_id: str | None = None) -> Self:
        request = pb.CreateJobRequest(request_id=request_id or uuid.uuid4().hex, search=search)
        return cls(gateway, gateway.patiently(lambda: gateway.stub.CreateJob(request)).job.id)

    def fill(self, batches: Iterable[list[pb.Scene]]) -> Iterator[JobInfo]:
        """Send the scenes and seal the job, giving its state after each step."""
        for number, batch in enumerate(batches):
            request = pb.AddScenesRequest(job=self.id, batch=number, scenes=batch)
            yield unpack_job(self._gateway.patiently(partial(self._stub.AddScenes, request)).job)
        yield unpack_job(
            self._gateway.patiently(lambda: self._stub.SealJob(pb.SealJobRequest(job=self.id))).job
        )

    def results(self, *, wait: bool) -> Iterator[Result]:
        """The next results: as far as they are there, or with `wait` as they come, until the job ends."""
        while True:
            request = pb.ListResultsRequest(job=self.id, start=self._next, wait=wait)
            page = self._gateway.patiently(partial(self._stub.ListResults, request))
            self._next = page.next
            if not page.results and (not wait or unpack_job(page.job).ended):
                return
            yield from map(unpack_result, page.results)

    def watch(self) -> Iterator[JobInfo]:
        with self._gateway.following(lambda: self._stub.WatchJob(pb.WatchJobRequest(job=self.id))) as receive:
            while not (job := unpack_job(receive().job)).ended:
                yield job
        yield job

    def cancel(self) -> JobInfo:
        return unpack_job(
            self._gateway.patiently(lambda: self._stub.CancelJob(pb.CancelJobRequest(job=self.id))).job
        )

    def delete(self) -> None:
        self._gateway.once(lambda: self._stub.DeleteJob(pb.DeleteJobRequest(job=self.id)))
