"""InspectionService."""

from functools import partial

from grpc import ServicerContext as Call

from findling.gateway.messages import unpack_search
from findling.library.inspection.messages import pack_inspection
from findling.library.inspection.reports import Depth
from findling.library.inspection.stored import Inspections
from findling.pipeline.rpc.server import Service, context_of
from findling.shared.errors import InputError
from findling.v1 import inspection_pb2 as pb
from findling.v1.inspection_pb2_grpc import InspectionServiceServicer, add_InspectionServiceServicer_to_server


def inspection_service(inspections: Inspections) -> Service:
    name = pb.DESCRIPTOR.services_by_name["InspectionService"].full_name
    return Service(name, partial(add_InspectionServiceServicer_to_server, _Inspection(inspections)))


class _Inspection(InspectionServiceServicer):
    def __init__(self, inspections: Inspections) -> None:
        self._inspections = inspections

    def Inspect(self, request: pb.InspectRequest, call: Call) -> pb.InspectResponse:
        if request.scene.unreadable:
            raise InputError(request.scene.unreadable)
        search, depth = unpack_search(request.search), Depth(request.comparisons, request.layers)
        scene, context = request.scene.file, context_of(call, search.query)
        return pack_inspection(self._inspections.inspect(search, scene, context, request.preset, depth))
