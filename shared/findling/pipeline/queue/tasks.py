"""A task's first form, and its results."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from importlib.metadata import version

from google.protobuf.message import DecodeError

from findling.pipeline.operators import Operator
from findling.pipeline.queue.topology import LANES
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import CALIBRATION
from findling.pipeline.rpc.products import pack_kind, pack_query
from findling.pipeline.rpc.status import status_of
from findling.shared.query import Query
from findling.v1 import queue_pb2 as pb

ERRANDS = {"encoding": "digest", "matching": "shortlist", "verification": "glance"}
"""What the workers of each stage also do, for collections."""


def first_task(
    recogniser: Recogniser,
    *,
    ticket: pb.Ticket,
    scene_blob: str,
    model_blobs: Mapping[str, str],
    blob_prefix: str,
    query: Query,
    reply_queue: str = "",
    deadline: datetime | None = None,
) -> pb.Task:
    """The task that does what `recogniser.detect` would.

    `scene_blob` holds a picture file, and `model_blobs` names each learner's archived model by the
    learner's key. A task with a `reply_queue` is interactive, and one without is part of a job.
    """
    return pb.Task(
        ticket=ticket,
        lane=pb.LANE_INTERACTIVE if reply_queue else pb.LANE_BULK,
        reply_queue=reply_queue,
        scene_blob=scene_blob,
        blob_prefix=blob_prefix,
        query=pack_query(query),
        steps=[step_of(op, model_blobs[op.key] if op.learns else "") for op in recogniser.sequence],
        deadline=deadline,  # type: ignore[arg-type]  # protobuf takes a datetime; its stubs do not say so.
    )


def step_of(operator: Operator, model_blob: str = "") -> pb.Step:
    return pb.Step(
        stage=operator.step.stage,
        implementation=operator.name,
        version=operator.implementation.version,
        settings=json.dumps(operator.settings, sort_keys=True),
        reads=map(pack_kind, operator.reads),
        model_blob=model_blob,
    )


def errand_step(errand: str, probe_blob: str = "") -> pb.Step:
    """Its queue is named for the release, so that a worker need not load the index to know it."""
    return pb.Step(stage=errand, implementation="index", version=_release(), model_blob=probe_blob)


@cache
def _release() -> str:
    return version("findling")


def parse_task(body: bytes) -> pb.Task | None:
    """None if this is no task that a worker could follow to a result."""
    try:
        task = pb.Task.FromString(body)
    except DecodeError:
        return None
    ends = task.steps and task.steps[-1].stage in ("verification", CALIBRATION, *ERRANDS.values())
    return task if task.lane in LANES and ends else None


def failed(task: pb.Task, error: Exception) -> pb.TaskResult:
    code, message = status_of(error)
    failure = pb.Failure(code=code.value[0], message=message)
    return pb.TaskResult(ticket=task.ticket, failure=failure, worked_ms=task.worked_ms)
