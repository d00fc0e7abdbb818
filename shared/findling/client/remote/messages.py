"""The API's values as the gateway's messages, and back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from typing import TypeVar, cast

from google.protobuf.message import Message

from findling.client.finder import NamedScene
from findling.client.results import Result
from findling.library.batches import BATCH_BYTES, BATCH_SIZE, in_batches
from findling.library.examples import Example
from findling.library.messages import pack_original
from findling.library.photos import read_in_batches
from findling.library.reports import (
    AddReport,
    BackendStatus,
    Caution,
    Failure,
    JobInfo,
    JobState,
    StageStatus,
    ViewName,
)
from findling.library.versions import file_of
from findling.pipeline.rpc.products import unpack_detections
from findling.shared.errors import InputError
from findling.shared.pictures import split_page_name
from findling.v1 import gateway_pb2 as pb

Sent = TypeVar("Sent", bound=Message)


def batched(messages: Iterable[Sent]) -> Iterator[list[Sent]]:
    return in_batches(messages, lambda message: message.ByteSize())


def pack_examples(
    examples: Sequence[Example], on_failure: Callable[[Failure], None]
) -> Iterator[list[pb.Example]]:
    """In batches, with a picture that several share sent once."""
    for batch in read_in_batches(examples, BATCH_SIZE, BATCH_BYTES, lambda _, failure: on_failure(failure)):
        photos = [None, *(original.entry.picture for original in batch.values())]
        yield [
            pack_original(original, sendable(examples[index].label), original.entry.picture == before)
            for (index, original), before in zip(batch.items(), photos, strict=False)
        ]


def pack_scene(scene: NamedScene, bgr: bool) -> pb.Scene:
    try:
        return pb.Scene(name=sendable(scene.label), file=file_of(scene.source, bgr))
    except InputError as error:
        return pb.Scene(name=sendable(scene.label), unreadable=sendable(str(error)))


def sendable(text: str) -> str:
    """A file's name need not be valid Unicode, and a message's text must."""
    return text.encode(errors="backslashreplace").decode().replace("\0", r"\0")


def unpack_result(message: pb.SceneResult) -> Result:
    name, reason = message.name, message.failure.message
    image, page = split_page_name(name)
    if message.HasField("failure"):
        error = reason if reason.startswith(f"{name}: ") else f"{name}: {reason}"
        return Result(image, elapsed_ms=message.worked_ms, error=error, page=page)
    detections = unpack_detections(message.detections)
    return Result(image, message.size.width, message.size.height, message.worked_ms, detections, page=page)


def with_scene(result: Result, scene: NamedScene, bgr: bool) -> Result:
    """The result with its scene at hand, for drawing."""
    return replace(result, image=scene.name, source=scene.source, bgr=bgr, page=scene.page)


def unpack_report(message: pb.AddReport) -> AddReport:
    added, replaced, unchanged = (
        tuple(ViewName(name.object, name.view) for name in names)
        for names in (message.added, message.replaced, message.unchanged)
    )
    failed = tuple(Failure(one.example, one.reason) for one in message.failed)
    cautions = tuple(
        Caution(ViewName(one.view.object, one.view.view), one.reason) for one in message.cautions
    )
    return AddReport(added, replaced, unchanged, failed, cautions)


def unpack_job(job: pb.Job) -> JobInfo:
    state = cast(JobState, pb.JobState.Name(job.state).removeprefix("JOB_STATE_").lower())
    created = job.created.ToDatetime(UTC)
    return JobInfo(
        job.id, job.catalog, state, job.total, job.finished, job.failed, created, job.batches, job.doing
    )


def unpack_status(message: pb.GetStatusResponse) -> BackendStatus:
    stages = (
        StageStatus(s.stage, s.implementation, s.workers, s.interactive, s.bulk) for s in message.stages
    )
    return BackendStatus(tuple(stages), message.backlog, message.broker)
