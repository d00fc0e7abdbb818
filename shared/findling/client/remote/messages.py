"""The API's values as the gateway's messages, and back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC
from typing import TypeVar, cast

from findling.client.finder import NamedScene
from findling.client.results import Result
from findling.library.examples import Example, blaming
from findling.library.reports import (
    AddReport,
    BackendStatus,
    Failure,
    JobInfo,
    JobState,
    StageStatus,
    ViewName,
)
from findling.library.versions import Original, file_of
from findling.pipeline.rpc.products import unpack_detections
from findling.shared.errors import InputError
from findling.v1 import gateway_pb2 as pb

Picture = TypeVar("Picture", pb.Example, pb.Scene)

BATCH_SIZE = 64
BATCH_BYTES = 1 << 24


def batched(messages: Iterable[Picture]) -> Iterator[list[Picture]]:
    """The same messages always give the same batches, which a resumed job relies on."""
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += message.ByteSize()
        if len(batch) == BATCH_SIZE or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def pack_example(example: Example) -> pb.Example:
    with blaming(example.label):
        entry, files = Original.read(example)
    return pb.Example(
        object=entry.object,
        view=entry.view,
        picture=files[entry.picture],
        mask=None if entry.mask is None else files[entry.mask],
        box=entry.box,
        label=sendable(example.label),
    )


def pack_scene(scene: NamedScene, bgr: bool) -> pb.Scene:
    try:
        return pb.Scene(name=sendable(scene.name), file=file_of(scene.source, bgr))
    except InputError as error:
        return pb.Scene(name=sendable(scene.name), unreadable=sendable(str(error)))


def sendable(text: str) -> str:
    """A file's name need not be valid Unicode, and a message's text must."""
    return text.encode(errors="backslashreplace").decode().replace("\0", r"\0")


def unpack_result(message: pb.SceneResult) -> Result:
    name, reason = message.name, message.failure.message
    if message.HasField("failure"):
        error = reason if reason.startswith(f"{name}: ") else f"{name}: {reason}"
        return Result(name, elapsed_ms=message.worked_ms, error=error)
    detections = unpack_detections(message.detections)
    return Result(name, message.size.width, message.size.height, message.worked_ms, detections)


def with_scene(result: Result, scene: NamedScene, bgr: bool) -> Result:
    """The result with its scene at hand, for drawing."""
    return replace(result, image=scene.name, source=scene.source, bgr=bgr)


def unpack_report(message: pb.AddReport) -> AddReport:
    added, replaced, unchanged = (
        tuple(ViewName(name.object, name.view) for name in names)
        for names in (message.added, message.replaced, message.unchanged)
    )
    return AddReport(added, replaced, unchanged, tuple(Failure(f.example, f.reason) for f in message.failed))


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
