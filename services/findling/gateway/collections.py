"""CollectionService."""

from collections.abc import Iterator
from functools import partial

from grpc import ServicerContext as Call

from findling.gateway.messages import pack_job, unpack_search
from findling.library.backend.collections import Collections
from findling.library.collections.messages import pack_file, pack_look, unpack_file
from findling.library.collections.records import path_bytes, path_text
from findling.pipeline.rpc.server import Service, context_of
from findling.v1 import collections_pb2 as pb
from findling.v1.collections_pb2_grpc import (
    CollectionServiceServicer,
    add_CollectionServiceServicer_to_server,
)


def collection_service(collections: Collections) -> Service:
    name = pb.DESCRIPTOR.services_by_name["CollectionService"].full_name
    return Service(name, partial(add_CollectionServiceServicer_to_server, _Servicer(collections)))


class _Servicer(CollectionServiceServicer):
    def __init__(self, collections: Collections) -> None:
        self._collections = collections

    def ListCollections(self, request: pb.ListCollectionsRequest, call: Call) -> pb.ListCollectionsResponse:
        listed = self._collections.summaries()
        return pb.ListCollectionsResponse(collections=[pb.Collection(**one._asdict()) for one in listed])

    def DeleteCollection(
        self, request: pb.DeleteCollectionRequest, call: Call
    ) -> pb.DeleteCollectionResponse:
        self._collections.remove(request.collection)
        return pb.DeleteCollectionResponse()

    def ListFiles(self, request: pb.ListFilesRequest, call: Call) -> pb.ListFilesResponse:
        files = self._collections.files(request.collection, path_text(request.after))
        return pb.ListFilesResponse(files=map(pack_file, files))

    def LinkFiles(self, request: pb.LinkFilesRequest, call: Call) -> pb.LinkFilesResponse:
        linked = self._collections.link(request.collection, list(map(unpack_file, request.files)))
        return pb.LinkFilesResponse(paths=map(path_bytes, linked))

    def ForgetFiles(self, request: pb.ForgetFilesRequest, call: Call) -> pb.ForgetFilesResponse:
        self._collections.forget(request.collection, list(map(path_text, request.paths)))
        return pb.ForgetFilesResponse()

    def GetPicture(self, request: pb.GetPictureRequest, call: Call) -> pb.GetPictureResponse:
        return pb.GetPictureResponse(
            file=self._collections.picture(request.collection, path_text(request.path))
        )

    def CreateIndexing(self, request: pb.CreateIndexingRequest, call: Call) -> pb.CreateIndexingResponse:
        job = self._collections.indexings.create(request.request_id, request.collection)
        return pb.CreateIndexingResponse(job=pack_job(job))

    def AddFiles(self, request: pb.AddFilesRequest, call: Call) -> pb.AddFilesResponse:
        uploads = [(unpack_file(one.file), one.contents) for one in request.files]
        return pb.AddFilesResponse(
            job=pack_job(self._collections.indexings.add(request.job, request.batch, uploads))
        )

    def GetIndexing(self, request: pb.GetIndexingRequest, call: Call) -> Iterator[pb.GetIndexingResponse]:
        for path, reason in self._collections.indexings.failures(request.job):
            yield pb.GetIndexingResponse(path=path_bytes(path), reason=reason)

    def CreateSearch(self, request: pb.CreateSearchRequest, call: Call) -> pb.CreateSearchResponse:
        search, top = unpack_search(request.search), request.top if request.HasField("top") else None
        context = context_of(call, search.query)
        job = self._collections.create_search(request.request_id, request.collection, search, top, context)
        return pb.CreateSearchResponse(job=pack_job(job))

    def GetSearch(self, request: pb.GetSearchRequest, call: Call) -> Iterator[pb.GetSearchResponse]:
        haul = self._collections.hunts.outcome(request.job)
        for look in haul.hits + haul.unverified:
            yield pb.GetSearchResponse(sighting=pack_look(look))
        summary = pb.SearchSummary(
            pictures=haul.pictures, checked=haul.checked, stopped_early=haul.stopped_early
        )
        yield pb.GetSearchResponse(summary=summary)
