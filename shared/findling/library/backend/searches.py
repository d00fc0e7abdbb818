"""What callers ask a gateway to search, and what they get back."""

from typing import NamedTuple

from findling.pipeline.queue.tasks import failed
from findling.pipeline.rpc.status import error_of
from findling.shared.errors import FindlingError, InputError
from findling.shared.query import Query
from findling.v1 import queue_pb2 as pb


class Search(NamedTuple):
    catalog: str
    snapshot: str
    """If there is one, it counts, and `catalog` is only a label."""
    query: Query


class Upload(NamedTuple):
    """A scene as a caller sent it."""

    name: str
    file: bytes
    unreadable: str = ""
    """Why the caller could not read it, if so. It then only keeps its place among the others."""

    @property
    def refusal(self) -> pb.TaskResult | None:
        return failed(pb.Task(), InputError(self.unreadable)) if self.unreadable else None


class Outcome(NamedTuple):
    name: str
    result: pb.TaskResult
    route: tuple[str, ...]

    @property
    def error(self) -> FindlingError | None:
        failure = self.result.failure
        return error_of(failure.code, failure.message) if self.result.HasField("failure") else None


def route_of(task: pb.Task) -> tuple[str, ...]:
    return tuple(f"{step.stage}/{step.implementation}@{step.version}" for step in task.steps)
