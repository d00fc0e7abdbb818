"""The executor of a gateway with a broker."""

import threading
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, Queue

from findling.library.backend import metrics
from findling.library.blobs import Blobs
from findling.library.reports import StageStatus
from findling.pipeline.errors import DeadlineError, UnavailableError
from findling.pipeline.queue.broker import POLL, Broker
from findling.pipeline.queue.dispatcher import Answer, DeadLetter, Dispatcher
from findling.pipeline.queue.tasks import failed
from findling.pipeline.queue.topology import result_queue
from findling.pipeline.recogniser import Recogniser
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.v1 import queue_pb2 as pb

BLOBS = "requests"  # An interactive scene and its products lie under BLOBS/DEADLINE-ID.
TIME_LIMIT = 300  # Seconds for an interactive scene, which may have to wait for workers to start.
CONNECT_WAIT = 2.0


class OnWorkers:
    window = 256
    lease = 600.0  # Long, since the broker keeps what it has confirmed.

    def __init__(self, recogniser: Recogniser, blobs: Blobs, broker: Broker) -> None:
        self.inbox: Queue[Answer | DeadLetter] = Queue()
        self._recogniser, self._blobs, self._broker = recogniser, blobs, broker
        self._dispatcher, self._stop = Dispatcher(broker), threading.Event()
        self._waiting: dict[str, Queue[pb.TaskResult]] = {}
        self._cleaner = ThreadPoolExecutor(1, thread_name_prefix="findling-cleaner")
        listeners = self._take_results, self._take_replies, self._take_dead_letters
        self._threads = [threading.Thread(target=listener, daemon=True) for listener in listeners]
        for thread in self._threads:
            thread.start()

    def send(self, tasks: Sequence[pb.Task]) -> None:
        self._dispatcher.publish(tasks)

    def answer(self, template: pb.Task, scene: bytes, context: Context) -> pb.TaskResult:
        if not self._dispatcher.listening.wait(CONNECT_WAIT):
            raise UnavailableError("the broker is unavailable")
        task = self._interactive(template)
        self._waiting[task.ticket.job] = Queue()
        try:
            self._blobs.put(task.scene_blob, scene)
            self._dispatcher.publish([task])
            return self._reply_to(task, context)
        finally:
            del self._waiting[task.ticket.job]
            # If the caller has gone, this also stops the work at the next step that reads a blob.
            self._cleaner.submit(self._blobs.delete_under, task.blob_prefix)

    def ready(self) -> bool:
        return self._dispatcher.listening.is_set()

    def stages(self) -> list[StageStatus]:
        return [StageStatus(*load) for load in self._dispatcher.loads(self._recogniser)]

    def tidy(self) -> None:
        for name in self._blobs.children(BLOBS):
            if name < f"{int(time.time()) - TIME_LIMIT:011d}":
                self._blobs.delete_under(f"{BLOBS}/{name}")

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        self._cleaner.shutdown()
        self._broker.close()

    def _interactive(self, template: pb.Task) -> pb.Task:
        deadline = int(time.time()) + TIME_LIMIT
        id = f"{deadline:011d}-{uuid.uuid4().hex}"
        task = pb.Task()
        task.CopyFrom(template)
        task.ticket.job, task.deadline.seconds = id, deadline
        task.lane, task.reply_queue = pb.LANE_INTERACTIVE, self._dispatcher.reply_queue
        task.blob_prefix, task.scene_blob = f"{BLOBS}/{id}", f"{BLOBS}/{id}/scene"
        return task

    def _reply_to(self, task: pb.Task, context: Context) -> pb.TaskResult:
        while time.time() < task.deadline.seconds:
            with suppress(Empty):
                return self._waiting[task.ticket.job].get(timeout=POLL)
            context.checkpoint()
            if not self._dispatcher.listening.is_set():
                raise UnavailableError("the broker went away, and the reply with it")
        raise DeadlineError(f"the workers did not answer in {TIME_LIMIT} s: see that each stage has some")

    def _take_results(self) -> None:
        for answer in self._dispatcher.results(self._stop):
            self.inbox.put(answer)

    def _take_replies(self) -> None:
        for result, ack in self._dispatcher.replies(self._stop):
            ack()
            if waiting := self._waiting.get(result.ticket.job):
                waiting.put(result)

    def _take_dead_letters(self) -> None:
        for letter in self._dispatcher.dead_letters(self._stop):
            metrics.DEAD_LETTERS.inc()
            if letter.task.reply_queue:
                self._report(letter)
            else:
                self.inbox.put(letter)

    def _report(self, letter: DeadLetter) -> None:
        """Fail an interactive task, which may be another gateway's."""
        result = failed(letter.task, FindlingError(letter.reason))
        with suppress(UnavailableError):  # Its caller then loses the broker too, or runs out of time.
            self._broker.publish([(result_queue(letter.task), result.SerializeToString())])
        letter.ack()
