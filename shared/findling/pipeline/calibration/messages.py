"""Calibration's values as messages, and back."""

from collections.abc import Mapping

from findling.pipeline.calibration.report import CalibrationReport
from findling.pipeline.rpc.arrays import pack_array, unpack_array
from findling.shared.calibration import FALSE_HITS, Record, Tuning
from findling.shared.errors import InputError
from findling.shared.findings import Advice, Figure
from findling.shared.pictures import read_scene
from findling.v1 import calibration_pb2 as pb
from findling.v1.gateway_pb2 import CreateCalibrationRequest
from findling.v1.products_pb2 import Array


def pack_arrays(record: Record) -> dict[str, Array]:
    return {name: pack_array(array) for name, array in record.items()}


def unpack_arrays(messages: Mapping[str, Array]) -> Record:
    return {name: unpack_array(messages[name], repr(name)) for name in sorted(messages)}


def pack_tuning(tuning: Tuning) -> dict[str, pb.Adjustment]:
    return {
        stage: pb.Adjustment(left_out=sorted(adjustment.left_out), arrays=pack_arrays(adjustment.arrays))
        for stage, adjustment in tuning.items()
    }


def unpack_aims(request: pb.CalibrateRequest | CreateCalibrationRequest) -> tuple[list[bytes], float]:
    """The backgrounds, which are checked now and not in the middle of a round, and the false hits."""
    for number, file in enumerate(request.backgrounds, 1):
        try:
            read_scene(file)
        except InputError as error:
            raise InputError(f"background {number}: {error}") from error
    return list(request.backgrounds), request.false_hits if request.HasField("false_hits") else FALSE_HITS


def pack_calibration_report(report: CalibrationReport) -> pb.CalibrationReport:
    return pb.CalibrationReport(
        figures=[pb.Figure(**figure._asdict()) for figure in report.figures],
        advice=[pb.Advice(**advice._asdict()) for advice in report.advice],
        html=report.html,
    )


def unpack_calibration_report(message: pb.CalibrationReport) -> CalibrationReport:
    figures = tuple(Figure(figure.name, figure.value) for figure in message.figures)
    advice = tuple(Advice(advice.problem, advice.remedy) for advice in message.advice)
    return CalibrationReport(figures, advice, message.html)
