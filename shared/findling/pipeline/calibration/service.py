"""CalibrationService: all the rounds of some views, on this process's threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

from grpc import ServicerContext as Call

from findling.pipeline.calibration.loose import LooseViews
from findling.pipeline.calibration.messages import pack_calibration_report, pack_tuning, unpack_aims
from findling.pipeline.calibration.report import report_of
from findling.pipeline.calibration.rounds import Calibration, RoundProgress
from findling.pipeline.rpc.models import pack_sealed, unpack_sealed, unpack_view
from findling.pipeline.rpc.server import Service, context_of
from findling.pipeline.telemetry import measured
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.query import Query
from findling.v1 import calibration_pb2 as pb
from findling.v1.calibration_pb2_grpc import (
    CalibrationServiceServicer,
    add_CalibrationServiceServicer_to_server,
)
from findling.v1.stage_pb2 import Description


def calibration_service(calibration: Calibration) -> Service:
    name = pb.DESCRIPTOR.services_by_name["CalibrationService"].full_name
    return Service(name, partial(add_CalibrationServiceServicer_to_server, _Servicer(calibration)))


class _Servicer(CalibrationServiceServicer):
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._version = f"{calibration.calibrator.version}+{calibration.key[:12]}"

    def Describe(
        self, request: pb.CalibrationServiceDescribeRequest, call: Call
    ) -> pb.CalibrationServiceDescribeResponse:
        description = Description(name=self._calibration.operator.name, version=self._version)
        return pb.CalibrationServiceDescribeResponse(description=description)

    def Calibrate(self, request: pb.CalibrateRequest, call: Call) -> Iterator[pb.CalibrateResponse]:
        news: SimpleQueue[pb.RoundProgress | None] = SimpleQueue()

        def tell(title: str, done: int, total: int) -> None:
            news.put(pb.RoundProgress(title=title, done=done, total=total))

        with measured(self._calibration.operator, "grpc"), ThreadPoolExecutor(1) as pool:
            work = pool.submit(self._result, request, context_of(call, Query()), tell)
            work.add_done_callback(lambda _: news.put(None))
            yield from (pb.CalibrateResponse(progress=progress) for progress in iter(news.get, None))
            yield pb.CalibrateResponse(result=work.result())

    def _result(
        self, request: pb.CalibrateRequest, context: Context, on_progress: RoundProgress
    ) -> pb.CalibrationResult:
        if not request.views:
            raise InputError("the request needs at least one view")
        calibration, (backgrounds, false_hits) = self._calibration, unpack_aims(request)
        views = LooseViews(
            calibration.recogniser, list(map(unpack_view, request.views)), backgrounds, context
        )
        brief = views.brief(false_hits)
        earlier = unpack_sealed(request.earlier, self._version)
        outcome = calibration.outcome(brief, earlier.arrays if earlier else None, views, context, on_progress)
        findings = calibration.calibrator.findings(brief, outcome)
        report = report_of("Calibration", findings, lambda key: views.view(key, context))
        return pb.CalibrationResult(
            adjustments=pack_tuning(calibration.calibrator.tuning(outcome, brief.views)),
            report=pack_calibration_report(report),
            outcome=pack_sealed(Model(outcome), self._version),
        )
