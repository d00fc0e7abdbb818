"""An inspection as a message, and back."""

from findling.library.inspection.reports import Explanation, Inspection, Layer, Timing
from findling.pipeline.rpc.arrays import (
    pack_box,
    pack_size,
    pack_transform,
    unpack_box,
    unpack_size,
    unpack_transform,
)
from findling.pipeline.rpc.products import pack_detections, unpack_detections
from findling.shared.fates import Clue, Fate, Verdict
from findling.shared.products import RunnerUp
from findling.v1 import inspection_pb2 as pb
from findling.v1 import products_pb2

_NUMBERS = {verdict: pb.Verdict.Value(f"VERDICT_{verdict.name}") for verdict in Verdict}
_VERDICTS = {number: verdict for verdict, number in _NUMBERS.items()}


def pack_inspection(inspection: Inspection) -> pb.InspectResponse:
    explanation = inspection.explanation
    return pb.InspectResponse(
        size=pack_size(inspection.size),
        detections=pack_detections(inspection.detections),
        explanation=pb.Explanation(
            candidates=map(_pack_fate, explanation.candidates),
            pictures=explanation.pictures,
            others=map(_pack_fate, explanation.others),
            proposed=[pb.Proposed(engine=engine, count=n) for engine, n in explanation.proposed.items()],
            advice=explanation.advice,
        ),
        timings=[pb.Timing(**timing._asdict()) for timing in inspection.timings],
        layers=[pb.Layer(**layer._asdict()) for layer in inspection.layers],
        backdrop=inspection.backdrop,
    )


def unpack_inspection(message: pb.InspectResponse) -> Inspection:
    explanation = message.explanation
    return Inspection(
        unpack_size(message.size),
        unpack_detections(message.detections),
        Explanation(
            tuple(map(_unpack_fate, explanation.candidates)),
            tuple(explanation.pictures),
            tuple(map(_unpack_fate, explanation.others)),
            {one.engine: one.count for one in explanation.proposed},
            tuple(explanation.advice),
        ),
        tuple(Timing(one.stage, one.implementation, one.ms) for one in message.timings),
        tuple(Layer(one.name, one.title, one.caption, one.png) for one in message.layers),
        message.backdrop,
    )


def _pack_fate(fate: Fate) -> pb.Fate:
    return pb.Fate(
        object=fate.object,
        box=pack_box(fate.box),
        score=fate.score,
        verdict=_NUMBERS[fate.verdict],
        reason=fate.reason,
        round=fate.round,
        threshold=fate.threshold,
        runner_up=products_pb2.RunnerUp(**fate.runner_up._asdict()) if fate.runner_up else None,
        view=fate.view,
        transform=None if fate.transform is None else pack_transform(fate.transform),
        clues=[pb.Clue(**clue._asdict()) for clue in fate.clues],
    )


def _unpack_fate(one: pb.Fate) -> Fate:
    return Fate(
        object=one.object,
        box=unpack_box(one.box),
        score=one.score,
        verdict=_VERDICTS.get(one.verdict, Verdict.LOST),  # A newer server may have more.
        reason=one.reason,
        round=one.round,
        threshold=one.threshold if one.HasField("threshold") else None,
        runner_up=RunnerUp(one.runner_up.object, one.runner_up.score) if one.HasField("runner_up") else None,
        view=one.view if one.HasField("view") else None,
        transform=unpack_transform(one.transform, "a candidate's transform") if one.transform else None,
        clues=tuple(Clue(clue.name, clue.value, clue.words, clue.weight) for clue in one.clues),
    )
