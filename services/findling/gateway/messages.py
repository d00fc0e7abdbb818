"""Requests as the library's values, and its values as responses."""

from collections.abc import Iterable
from dataclasses import replace

from findling.library.backend.searches import Outcome, Search, Upload
from findling.library.examples import Example
from findling.library.messages import unpack_example
from findling.library.reports import AddReport, BackendStatus, JobInfo, ViewName
from findling.pipeline.rpc.products import unpack_query
from findling.v1 import gateway_pb2 as pb


def unpack_examples(messages: Iterable[pb.Example]) -> list[Example]:
    examples: list[Example] = []
    for message in messages:
        example = unpack_example(message)
        shared = message.same_picture and examples
        examples.append(replace(example, picture=examples[-1].picture) if shared else example)
    return examples


def unpack_search(message: pb.Search) -> Search:
    return Search(message.catalog, message.snapshot, unpack_query(message.query))


def unpack_scene(message: pb.Scene) -> Upload:
    return Upload(message.name, message.file, message.unreadable)


def pack_outcome(outcome: Outcome) -> pb.SceneResult:
    name, result, route = outcome
    if result.HasField("failure"):
        return pb.SceneResult(name=name, failure=result.failure, worked_ms=result.worked_ms, route=route)
    return pb.SceneResult(
        name=name,
        size=result.scene_size,
        detections=result.detections,
        worked_ms=result.worked_ms,
        route=route,
    )


def pack_report(report: AddReport) -> pb.AddReport:
    return pb.AddReport(
        added=map(_pack_name, report.added),
        replaced=map(_pack_name, report.replaced),
        unchanged=map(_pack_name, report.unchanged),
        failed=[pb.RejectedExample(**failure._asdict()) for failure in report.failed],
        cautions=[pb.Caution(view=_pack_name(view), reason=reason) for view, reason in report.cautions],
    )


def pack_job(job: JobInfo) -> pb.Job:
    fields = job._asdict()
    fields["state"] = f"JOB_STATE_{job.state.upper()}"
    return pb.Job(**fields)


def pack_status(status: BackendStatus) -> pb.GetStatusResponse:
    stages = [pb.StageStatus(**stage._asdict()) for stage in status.stages]
    return pb.GetStatusResponse(stages=stages, backlog=status.backlog, broker=status.broker)


def _pack_name(name: ViewName) -> pb.ViewName:
    return pb.ViewName(**name._asdict())
