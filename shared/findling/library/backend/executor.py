"""Who does a gateway's tasks: its own threads, or workers behind a broker."""

from collections.abc import Sequence
from queue import Queue
from typing import Protocol

from findling.library.reports import StageStatus
from findling.pipeline.queue.dispatcher import Answer, DeadLetter
from findling.shared.context import Context
from findling.v1 import queue_pb2 as pb


class Executor(Protocol):
    window: int
    """How many tasks of jobs it should have at once."""
    lease: float
    """Seconds after which one of those is more likely lost than slow."""
    inbox: Queue[Answer | DeadLetter]
    """What has become of them."""

    def send(self, tasks: Sequence[pb.Task]) -> None:
        """Take tasks of jobs, or raise `UnavailableError`, when it may have taken some."""

    def answer(self, template: pb.Task, scene: bytes, context: Context) -> pb.TaskResult:
        """Search a picture file now, ahead of all jobs."""

    def ready(self) -> bool:
        """Whether `answer` has a chance just now."""

    def stages(self) -> list[StageStatus]: ...

    def tidy(self) -> None:
        """Delete what killed gateways left behind."""

    def close(self) -> None:
        """Finish what would otherwise be lost. Nothing more comes to the inbox."""
