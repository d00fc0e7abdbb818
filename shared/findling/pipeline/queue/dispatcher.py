"""The gateway's side of the broker: tasks go in, and results and dead letters come out."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from google.protobuf.message import DecodeError

from findling.pipeline.operators import Operator
from findling.pipeline.queue.broker import Broker, Delivery, Queue
from findling.pipeline.queue.tasks import parse_task, step_of
from findling.pipeline.queue.topology import (
    DEAD_LETTERS,
    DELIVERY_LIMIT,
    LANES,
    RESULTS,
    new_reply_queue,
    task_queue,
)
from findling.pipeline.recogniser import Recogniser
from findling.v1 import queue_pb2 as pb

PREFETCH = 64

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    result: pb.TaskResult
    ack: Callable[[], None]
    """Call it, on any thread, once the result is safe. Until then the broker can send it again."""


class DeadLetter(NamedTuple):
    task: pb.Task
    """As it was when it died. To try again, send the first task anew."""
    reason: str
    ack: Callable[[], None]


class StageLoad(NamedTuple):
    stage: str
    implementation: str
    workers: int
    interactive: int
    """Tasks that wait in this lane, besides those that workers hold."""
    bulk: int


class Dispatcher:
    """Safe across threads. Each iterator runs through any outage, until its `stop` is set."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._replies = new_reply_queue()
        self.listening = threading.Event()
        """Set while `replies` is connected. Replies that come at other times are lost."""

    @property
    def reply_queue(self) -> str:
        """For the interactive tasks whose results `replies` should give."""
        return self._replies.name

    def publish(self, tasks: Iterable[pb.Task]) -> None:
        """Return once the broker has them all, or raise `UnavailableError`, when it may have some."""
        self._broker.publish(
            [(task_queue(task.steps[0], task.lane), task.SerializeToString()) for task in tasks]
        )

    def replies(self, stop: threading.Event) -> Iterator[Answer]:
        """The results of this dispatcher's interactive tasks."""
        return self._answers(self._replies, stop, self.listening)

    def results(self, stop: threading.Event) -> Iterator[Answer]:
        """The results of all jobs, which dispatchers share among them."""
        return self._answers(RESULTS, stop, threading.Event())

    def dead_letters(self, stop: threading.Event) -> Iterator[DeadLetter]:
        """Tasks that kept killing their workers, of any dispatcher and either lane."""
        for delivery in self._broker.deliveries([DEAD_LETTERS], stop, PREFETCH, threading.Event()):
            if task := parse_task(delivery.body):
                yield DeadLetter(task, _reason(task), delivery.ack)
            else:
                _skip(delivery)

    def loads(self, recogniser: Recogniser) -> list[StageLoad]:
        """Of each step that a scene goes through, and then of calibration."""
        calibration = [Operator.load(recogniser.calibration)] if recogniser.calibrates else []
        return [self._load(step_of(operator)) for operator in (*recogniser.sequence, *calibration)]

    def _load(self, step: pb.Step) -> StageLoad:
        interactive, bulk = (self._broker.depth(task_queue(step, lane)) for lane in LANES)
        return StageLoad(step.stage, step.implementation, bulk.consumers, interactive.waiting, bulk.waiting)

    def _answers(self, queue: Queue, stop: threading.Event, listening: threading.Event) -> Iterator[Answer]:
        for delivery in self._broker.deliveries([queue], stop, PREFETCH, listening):
            try:
                result = pb.TaskResult.FromString(delivery.body)
            except DecodeError:
                _skip(delivery)
            else:
                yield Answer(result, delivery.ack)


def _reason(task: pb.Task) -> str:
    # Workers answer every other failure of a readable task with a result.
    return f"the {task.steps[0].stage} worker crashed or ran out of time on it {DELIVERY_LIMIT + 1} times"


def _skip(delivery: Delivery) -> None:
    log.error("dropped an unreadable message from %s", delivery.queue.name)
    delivery.ack()
