"""The executor of a gateway with no broker."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from queue import Queue
from typing import NamedTuple

from findling.library.backend.allowance import Allowance
from findling.library.blobs import Blobs
from findling.library.reports import StageStatus
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.calibration.trials import run_trial
from findling.pipeline.errors import UnavailableError
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.queue.cargo import Cargo
from findling.pipeline.queue.dispatcher import Answer, DeadLetter
from findling.pipeline.queue.errands import Errands
from findling.pipeline.queue.tasks import failed, step_of
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import CALIBRATION, Step
from findling.pipeline.rpc.arrays import pack_size
from findling.pipeline.rpc.products import pack_detections, unpack_query
from findling.pipeline.telemetry import log_fields
from findling.shared.context import CORES, Context
from findling.shared.errors import FindlingError, NotFoundError
from findling.shared.limits import MAX_PIXELS
from findling.shared.model import Model
from findling.shared.pictures import pixels_of, read_scene
from findling.v1 import queue_pb2 as pb

CRASHES = 2  # How often a scene that has the process to itself may take it down.

log = logging.getLogger(__name__)


class _Identity(NamedTuple):
    """A step, apart from its model."""

    stage: str
    implementation: str
    version: str
    settings: str


class InProcess:
    window = 8 * CORES
    lease = 30.0  # Short, since the tasks in hand die with the process.

    def __init__(self, recogniser: Recogniser, blobs: Blobs) -> None:
        self.inbox: Queue[Answer | DeadLetter] = Queue()
        self._recogniser, self._blobs, self._models = recogniser, blobs, ModelCache()
        self._errands = Errands(blobs.objects)
        self._recogniser_for = lru_cache(maxsize=8)(self._load)
        self._bulk = ThreadPoolExecutor(CORES, thread_name_prefix="findling-job")
        # More at once would only cost memory, as would the callers' threads: each keeps a heap of its own.
        self._interactive = ThreadPoolExecutor(2 * CORES, thread_name_prefix="findling-scene")
        self._cores = Allowance(CORES)
        self._pixels = Allowance(MAX_PIXELS)  # Many scenes at once need no more memory than the largest does.
        self._in_hand: set[tuple[str, int, int]] = set()

    def send(self, tasks: Sequence[pb.Task]) -> None:
        for task in tasks:
            # A slow task outlives its lease, and a copy would only hold up the rest.
            if (slot := _slot(task)) not in self._in_hand:
                self._in_hand.add(slot)
                self._bulk.submit(self._work, task)

    def answer(self, template: pb.Task, scene: bytes, context: Context) -> pb.TaskResult:
        detect = partial(self._detect, template, scene, context)
        return self._interactive.submit(_result, template, detect).result()

    def ready(self) -> bool:
        return True

    def stages(self) -> list[StageStatus]:
        recogniser = self._recogniser
        names = [(operator.step.stage, operator.name) for operator in recogniser.sequence]
        names += [(CALIBRATION, recogniser.calibration.implementation)] if recogniser.calibrates else []
        return [StageStatus(stage, name, 1, 0, 0) for stage, name in names]

    def tidy(self) -> None:
        pass

    def close(self) -> None:
        self._bulk.shutdown()
        self._interactive.shutdown(wait=False)

    def _work(self, task: pb.Task) -> None:
        with log_fields(job=task.ticket.job, ordinal=task.ticket.ordinal):
            try:
                result = self._retry(task) if task.ticket.attempt else self._first_try(task)
            except FindlingError as error:
                log.warning("%s; the scene will be sent again", error)
            else:
                self.inbox.put(Answer(result, ack=lambda: None))
            finally:
                self._in_hand.remove(_slot(task))

    def _first_try(self, task: pb.Task) -> pb.TaskResult:
        with self._cores.taking(1):
            return self._stored_result(task, threads=1)

    def _retry(self, task: pb.Task) -> pb.TaskResult:
        """It may be what killed the last gateway. So it runs alone, under a mark that only a crash leaves."""
        place = f"{task.blob_prefix}/crashes/{task.ticket.round}-{task.ticket.ordinal}"
        marks = (f"{place}-{number}" for number in range(CRASHES))
        with self._cores.taking(CORES):
            if not (mark := next((key for key in marks if self._blobs.get(key) is None), None)):
                return failed(task, FindlingError(f"the gateway crashed on it {CRASHES + 1} times"))
            self._blobs.put(mark, b"running")
            try:
                return self._stored_result(task, threads=CORES)
            finally:
                self._blobs.delete([mark])

    def _stored_result(self, task: pb.Task, threads: int) -> pb.TaskResult:
        context = Context(threads=threads)
        if task.steps[0].stage == CALIBRATION:
            return _result(task, partial(self._trial, task, context))
        if task.HasField("errand"):
            return _result(task, partial(self._errands.run, task, context))
        if (scene := self._blobs.get(task.scene_blob)) is None:
            return failed(task, NotFoundError("the store has lost the scene"))
        return _result(task, partial(self._detect, task, scene, context))

    def _trial(self, task: pb.Task, context: Context) -> pb.TaskResult:
        cargo = Cargo(self._blobs.objects, self._models)
        return run_trial(task, Calibration(self._recogniser), cargo, context)

    def _detect(self, task: pb.Task, file: bytes, context: Context) -> pb.TaskResult:
        context = replace(context, query=unpack_query(task.query))
        recogniser = self._recogniser_for(tuple(map(_identity, task.steps)))
        steps = zip(recogniser.sequence, task.steps, strict=True)
        models = {operator.key: self._model(step.model_blob) for operator, step in steps if operator.learns}
        with self._pixels.taking(pixels_of(file)):
            start, scene = time.perf_counter(), read_scene(file)
            detections = pack_detections(recogniser.detect(scene, models, context))
        worked_ms = 1000 * (time.perf_counter() - start)
        return pb.TaskResult(
            ticket=task.ticket, scene_size=pack_size(scene.size), detections=detections, worked_ms=worked_ms
        )

    def _model(self, key: str) -> Model:
        if model := self._models.get(key) or self._blobs.get_model(key):
            return self._models.put(key, model)
        raise NotFoundError(f"the store has lost {key}")

    def _load(self, steps: tuple[_Identity, ...]) -> Recogniser:
        """A job keeps the route that it began with, though the gateway may now have another."""
        own = {_identity(step_of(op)): op.step for op in self._recogniser.sequence}
        if tuple(own) == steps:
            return self._recogniser
        route = [own.get(s) or Step(s.stage, s.implementation, json.loads(s.settings)) for s in steps]
        # A route must also say how views are enrolled, though tasks neither carry that nor do it.
        stages = {step.stage for step in steps}
        route += [
            op.step for op in self._recogniser.operators if not op.learns and op.step.stage not in stages
        ]
        recogniser = Recogniser(tuple(route))
        for operator, (stage, name, version, _) in zip(recogniser.sequence, steps, strict=True):
            if operator.implementation.version != version:
                raise FindlingError(
                    f"the job began with version {version} of {stage} {name!r}, which is gone"
                )
        return recogniser


def _result(task: pb.Task, work: Callable[[], pb.TaskResult]) -> pb.TaskResult:
    try:
        return work()
    except UnavailableError:
        raise
    except Exception as error:
        if not isinstance(error, FindlingError):
            log.exception("a stage raised an exception")
        return failed(task, error)


def _slot(task: pb.Task) -> tuple[str, int, int]:
    return task.ticket.job, task.ticket.round, task.ticket.ordinal


def _identity(step: pb.Step) -> _Identity:
    return _Identity(step.stage, step.implementation, step.version, step.settings)
