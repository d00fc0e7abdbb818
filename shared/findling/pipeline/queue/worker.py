"""Runs one step of each task, one task at a time, and sends the task on."""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from obstore.store import ObjectStore

from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.calibration.trials import run_trial
from findling.pipeline.errors import DeadlineError, UnavailableError
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.operators import Operator
from findling.pipeline.queue.broker import Broker, Delivery, Queue
from findling.pipeline.queue.cargo import Cargo, SupersededError
from findling.pipeline.queue.errands import Errands
from findling.pipeline.queue.tasks import ERRANDS, errand_step, failed, parse_task, step_of
from findling.pipeline.queue.topology import LANES, result_queue, task_queue
from findling.pipeline.rpc.arrays import pack_size
from findling.pipeline.rpc.products import pack_detections, unpack_query
from findling.pipeline.telemetry import log_fields, measured
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.shared.stages import is_idle
from findling.v1 import queue_pb2 as pb

Outcome = TypeVar("Outcome")

TIME_LIMIT = 300.0  # Seconds for one step, which on a fresh machine includes compiling its kernels.
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 5.0  # Seconds between tries while a dependency is down.
MAX_RESULT = 15 << 20  # Bytes. RabbitMQ 4 refuses messages of over 16 MiB.

log = logging.getLogger(__name__)


class _AbandonedError(Exception):
    """The delivery goes back to the broker unsettled."""


class Worker:
    """Works both lanes of each of `operators`, with whatever settings a task asks for."""

    def __init__(
        self,
        operators: Sequence[Operator],
        broker: Broker,
        blobs: ObjectStore,
        models: ModelCache,
        time_limit: float = TIME_LIMIT,
        calibration: Calibration | None = None,
    ) -> None:
        """A worker of calibration is given that, and its one operator."""
        self.listening, self._calibration = threading.Event(), calibration
        self._broker, self._cargo, self._time_limit = broker, Cargo(blobs, models), time_limit
        self._errands = Errands(blobs)
        steps = [(step_of(op), op) for op in operators]
        steps += [(errand_step(ERRANDS[step.stage]), op) for step, op in steps if step.stage in ERRANDS]
        lanes = [(task_queue(step, lane), op) for lane in LANES for step, op in steps]
        self._queues: dict[str, Queue] = {queue.name: queue for queue, _ in lanes}
        self._operators = {queue.name: operator for queue, operator in lanes}

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set, and finish the task in hand."""
        for delivery in self._broker.deliveries(list(self._queues.values()), stop, 1, self.listening):
            if not (task := parse_task(delivery.body)):
                log.error("a message in %s is no task", delivery.queue.name)
                delivery.discard()
                continue
            with log_fields(job=task.ticket.job, ordinal=task.ticket.ordinal, stage=task.steps[0].stage):
                try:
                    self._handle(task, delivery, stop)
                except SupersededError:
                    log.info("dropped a task that has been done or deleted")
                    delivery.ack()
                except _AbandonedError:
                    log.warning("left a task to the broker")

    def _handle(self, task: pb.Task, delivery: Delivery, stop: threading.Event) -> None:
        operator = self._operators[delivery.queue.name]
        after = _patiently(lambda: self._outcome(task, operator), delivery, stop)
        kept = after.parcels if isinstance(after, pb.Task) else ()
        queue = task_queue(after.steps[0], task.lane) if isinstance(after, pb.Task) else result_queue(task)
        _patiently(lambda: self._broker.publish([(queue, after.SerializeToString())]), delivery, stop)
        delivery.ack()
        self._cargo.drop(parcel for parcel in task.parcels if parcel not in kept)
        log.info("passed to %s", queue.name)

    def _outcome(self, task: pb.Task, operator: Operator, tries: int = 2) -> pb.Task | pb.TaskResult:
        """The task after its first step, or its result. An unexpected exception must recur to count."""
        try:
            with _watchdog(self._time_limit), measured(operator, "queue"):
                if self._calibration:
                    return run_trial(task, self._calibration, self._cargo, Context())
                if task.HasField("errand"):
                    return self._errands.run(task, Context())
                return self._advance(task, _configured(operator, task.steps[0].settings))
        except (UnavailableError, SupersededError):
            raise
        except FindlingError as error:
            log.warning("the task failed: %s", error)
            late = DeadlineError(f"the deadline passed before {operator.step.stage} was done")
            return failed(task, late if _is_late(task) else error)
        except Exception as error:
            log.exception("the step raised an exception")
            if tries > 1:
                return self._outcome(task, operator, tries - 1)
            cause = f"{operator.step.stage} failed with {type(error).__name__}; its log has the details"
            return failed(task, FindlingError(cause))

    def _advance(self, task: pb.Task, operator: Operator) -> pb.Task | pb.TaskResult:
        start = time.perf_counter()
        context = Context(unpack_query(task.query), cancelled=lambda: _is_late(task))
        context.checkpoint()
        # The scene last: a superseded copy of a task must find that out before it can fail.
        inputs = {name: self._cargo.read(task, name) for name in reversed(operator.reads)}
        model = self._cargo.model(task.steps[0].model_blob) if operator.learns else None
        product = operator.run(inputs, model, context)
        after: pb.Task | pb.TaskResult
        if operator.makes == "detections":
            size, detections = pack_size(inputs["scene"].size), pack_detections(product)
            after = pb.TaskResult(ticket=task.ticket, scene_size=size, detections=detections)
            if after.ByteSize() > MAX_RESULT:
                raise FindlingError(
                    f"{len(product)} detections are too many to send: raise the minimum score"
                )
        else:
            after = _onward(task, self._cargo.parcel(task, operator.makes, product))
            while len(after.steps) > 1 and self._can_skip(after):
                del after.steps[0]
        after.worked_ms = task.worked_ms + 1000 * (time.perf_counter() - start)
        return after

    def _can_skip(self, task: pb.Task) -> bool:
        """Whether its next step is this worker's too, and has nothing to look for."""
        step = task.steps[0]
        own = step.model_blob and task_queue(step, task.lane).name in self._queues
        return bool(own) and is_idle(self._cargo.model(step.model_blob))


def _onward(task: pb.Task, made: pb.Parcel) -> pb.Task:
    after = pb.Task()
    after.CopyFrom(task)
    del after.steps[0], after.parcels[:]
    after.parcels.extend(parcel for parcel in (*task.parcels, made) if _is_needed(parcel, task))
    return after


def _is_needed(parcel: pb.Parcel, task: pb.Task) -> bool:
    """Whether a step after the first reads it."""
    return any(parcel.product in step.reads for step in task.steps[1:])


def _is_late(task: pb.Task) -> bool:
    return task.HasField("deadline") and time.time_ns() > task.deadline.ToNanoseconds()


@lru_cache(maxsize=8)
def _configured(operator: Operator, settings: str) -> Operator:
    """The operator with a task's settings. A remote one keeps its own: no task can name an address."""
    wanted = json.loads(settings)
    if operator.remote or wanted == operator.settings:
        return operator
    other = Operator.load(replace(operator.step, settings=wanted))
    if other.implementation.version != operator.implementation.version:
        raise FindlingError(f"the task's settings give another version of {operator.name} than its queue's")
    return other


def _patiently(work: Callable[[], Outcome], delivery: Delivery, stop: threading.Event) -> Outcome:
    """Hold the delivery while a dependency is down: handing it back would count as a crash."""
    pause = FIRST_PAUSE
    while delivery.held:
        try:
            return work()
        except UnavailableError as error:
            log.warning("%s; trying again in %.1f s", error, pause)
        if stop.wait(pause):
            break
        pause = min(2 * pause, LONGEST_PAUSE)
    raise _AbandonedError


@contextmanager
def _watchdog(seconds: float) -> Iterator[None]:
    """End the process if the block overruns. Nothing else stops a thread that is stuck in native code."""

    def give_up() -> None:
        log.critical("the task has run for over %g s; exiting", seconds)
        os._exit(1)

    timer = threading.Timer(seconds, copy_context().run, [give_up])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
