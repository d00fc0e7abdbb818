"""A collection on a gateway, which keeps a copy of each picture."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Many
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NoReturn

from findling.client.collections import Collection
from findling.client.remote.connection import Connection
from findling.client.remote.jobs import RemoteJob
from findling.client.remote.messages import batched, pack_examples
from findling.library.collections.messages import pack_file, unpack_file, unpack_look
from findling.library.collections.records import path_bytes, path_text, portions
from findling.library.collections.reports import CollectionInfo, File, Haul
from findling.library.collections.syncing import Keeper
from findling.library.examples import Examples, numbered
from findling.library.reports import Failure, Progress
from findling.library.versions import checked_name
from findling.pipeline.rpc.products import pack_query
from findling.shared.errors import FindlingError, InputError, NotFoundError
from findling.shared.pictures import read_file
from findling.shared.query import Query
from findling.v1 import collections_pb2 as pb
from findling.v1 import gateway_pb2


def list_collections(gateway: Connection) -> list[CollectionInfo]:
    response = gateway.patiently(lambda: gateway.collections.ListCollections(pb.ListCollectionsRequest()))
    return [CollectionInfo(one.name, one.pictures, one.index_bytes) for one in response.collections]


class RemoteCollection(Collection):
    def __init__(self, name: str, gateway: Connection) -> None:
        super().__init__(name)
        self._gateway, self._stub = gateway, gateway.collections

    def paths(self) -> list[str]:
        return [file.path for file in _RemoteKeeper(self.name, self._gateway).listing()]

    def remove(self) -> None:
        self._gateway.once(
            partial(self._stub.DeleteCollection, pb.DeleteCollectionRequest(collection=self.name))
        )

    def _keeper(self, jobs: int | None) -> Keeper:
        return _RemoteKeeper(self.name, self._gateway)

    def _search(
        self,
        examples: Examples | None,
        catalog: str,
        query: Query,
        top: int | None,
        jobs: int | None,
        on_progress: Progress | None,
    ) -> Haul:
        search = gateway_pb2.Search(query=pack_query(query))
        with ExitStack() as stack:
            if examples is None:
                search.catalog = checked_name("a catalog", catalog)
            else:
                search.snapshot = stack.enter_context(self._snapshot(examples))
            request = pb.CreateSearchRequest(
                request_id=uuid.uuid4().hex, collection=self.name, search=search, top=top
            )
            job = RemoteJob(
                self._gateway, self._gateway.patiently(partial(self._stub.CreateSearch, request)).job.id
            )
            stack.callback(_if_possible, job.delete)
            _follow(job, on_progress)
            *parts, last = self._gateway.patiently(
                lambda: list(self._stub.GetSearch(pb.GetSearchRequest(job=job.id)))
            )
        looks, summary = [unpack_look(part.sighting) for part in parts], last.summary
        return Haul.of(looks, summary.pictures, summary.checked, summary.stopped_early)

    def _source(self, path: str) -> bytes:
        request = pb.GetPictureRequest(collection=self.name, path=path_bytes(path))
        return self._gateway.patiently(partial(self._stub.GetPicture, request)).file

    @contextmanager
    def _snapshot(self, examples: Examples) -> Iterator[str]:
        stub = self._gateway.stub
        requests = [
            gateway_pb2.CreateSnapshotRequest(examples=some)
            for some in pack_examples(numbered(examples), _refuse)
        ]
        id = self._gateway.patiently(lambda: stub.CreateSnapshot(iter(requests))).snapshot
        try:
            yield id
        finally:
            delete = partial(stub.DeleteSnapshot, gateway_pb2.DeleteSnapshotRequest(snapshot=id))
            _if_possible(partial(self._gateway.once, delete))


class _RemoteKeeper:
    def __init__(self, name: str, gateway: Connection) -> None:
        self._name, self._gateway, self._stub = name, gateway, gateway.collections

    def listing(self) -> Iterator[File]:
        request = pb.ListFilesRequest(collection=self._name)
        while page := self._gateway.patiently(partial(self._stub.ListFiles, request)).files:
            yield from map(unpack_file, page)
            request.after = page[-1].path

    def files(self) -> list[File]:
        with suppress(NotFoundError):
            return list(self.listing())
        return []

    def link(self, files: Sequence[File]) -> Many[str]:
        requests = (
            pb.LinkFilesRequest(collection=self._name, files=map(pack_file, some)) for some in portions(files)
        )
        responses = (self._gateway.patiently(partial(self._stub.LinkFiles, request)) for request in requests)
        return [path_text(path) for response in responses for path in response.paths]

    def encode(self, files: Sequence[File], on_progress: Progress) -> list[Failure]:
        """If this is interrupted, the gateway still indexes what it was sent."""
        opening = pb.CreateIndexingRequest(request_id=uuid.uuid4().hex, collection=self._name)
        job = RemoteJob(
            self._gateway, self._gateway.patiently(partial(self._stub.CreateIndexing, opening)).job.id
        )
        seal = partial(self._gateway.stub.SealJob, gateway_pb2.SealJobRequest(job=job.id))
        failures: list[Failure] = []
        try:
            for number, batch in enumerate(batched(_uploads(files, failures.append))):
                request = pb.AddFilesRequest(job=job.id, batch=number, files=batch)
                done = self._gateway.patiently(partial(self._stub.AddFiles, request)).job.finished
                on_progress(done + len(failures), len(files))
        except KeyboardInterrupt:
            _if_possible(partial(self._gateway.once, seal))
            raise
        self._gateway.patiently(seal)
        _follow(job, lambda done, _: on_progress(done + len(failures), len(files)))
        for one in self._gateway.patiently(
            lambda: list(self._stub.GetIndexing(pb.GetIndexingRequest(job=job.id)))
        ):
            failures.append(Failure(path := path_text(one.path), f"{path}: {one.reason}"))
        return sorted(failures)

    def forget(self, paths: Many[str]) -> None:
        for some in portions(list(map(path_bytes, paths))):
            self._gateway.patiently(
                partial(self._stub.ForgetFiles, pb.ForgetFilesRequest(collection=self._name, paths=some))
            )


def _uploads(files: Sequence[File], on_failure: Callable[[Failure], None]) -> Iterator[pb.UploadedFile]:
    for file in files:
        try:
            yield pb.UploadedFile(file=pack_file(file), contents=read_file(file.path))
        except InputError as error:
            on_failure(Failure(file.path, str(error)))


def _follow(job: RemoteJob, on_progress: Progress | None) -> None:
    for state in job.watch():
        if on_progress:
            on_progress(state.finished, state.total)


def _if_possible(tidy: Callable[[], Any]) -> None:
    with suppress(FindlingError):  # If the gateway is down, what it holds will expire.
        tidy()


def _refuse(failure: Failure) -> NoReturn:
    raise InputError(failure.reason)
