import threading
import uuid
from contextlib import ExitStack, closing
from queue import SimpleQueue

import pika
import pytest
from obstore.store import LocalStore

from findling.pipeline.archive import pack_model
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.queue.broker import Broker
from findling.pipeline.queue.dispatcher import Dispatcher
from findling.pipeline.queue.tasks import first_task, step_of
from findling.pipeline.queue.topology import LANES, task_queue
from findling.pipeline.queue.worker import Worker
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.rpc.products import unpack_detections
from findling.pipeline.rpc.status import error_of
from findling.shared.pictures import encode_png
from findling.shared.query import Query
from findling.v1.queue_pb2 import Ticket
from tests.pipeline.rig import SQUARE, TOY_ROUTE, models_of, toys  # noqa: F401 - toys is a fixture.
from tests.servers import RabbitMQ


def detections_of(result):
    """Its detections, or else raise its failure."""
    if result.HasField("failure"):
        raise error_of(result.failure.code, result.failure.message)
    return unpack_detections(result.detections)


class Cluster(ExitStack):
    """A stand-in for the gateway, and workers on threads."""

    def __init__(self, url, blobs, route=TOY_ROUTE, views=(SQUARE,)):
        super().__init__()
        self.url, self.blobs, self.recogniser = url, blobs, Recogniser(route)
        self.models = models_of(self.recogniser, *views)
        for key, model in self.models.items():
            blobs.put(f"models/{key}", b"".join(pack_model(model)))
        self.callback(self._delete_queues)
        self.broker = self.enter_context(closing(Broker(url)))
        self.dispatcher, self._stop = Dispatcher(self.broker), threading.Event()
        self._answers, self.dead = SimpleQueue(), SimpleQueue()
        self._collect(self.dispatcher.results, self._answers)
        self._collect(self.dispatcher.replies, self._answers)
        self._collect(self.dispatcher.dead_letters, self.dead)
        assert self.dispatcher.listening.wait(30)

    def work(self, *stages):
        """Start a worker for each of `stages`, or else for every stage."""
        for stage in stages or {operator.step.stage for operator in self.recogniser.operators}:
            operators = [operator for operator in self.recogniser.operators if operator.step.stage == stage]
            worker = Worker(
                operators, self.enter_context(closing(Broker(self.url))), self.blobs, ModelCache()
            )
            self._start(worker.run, self._stop)
            assert worker.listening.wait(30)

    def task(self, scene, ordinal=0, recogniser=None, query=Query(), **options):  # noqa: B008 - Frozen.
        name, recogniser = f"scenes/{uuid.uuid4().hex}", recogniser or self.recogniser
        self.blobs.put(name, scene if isinstance(scene, bytes) else encode_png(scene.pixels))
        pairs = zip(recogniser.learners, self.models, strict=True)
        return first_task(
            recogniser,
            ticket=Ticket(job="job-7", ordinal=ordinal),
            scene_blob=name,
            model_blobs={learner.key: f"models/{key}" for learner, key in pairs},
            blob_prefix="jobs/7",
            query=query,
            **options,
        )

    def send(self, *scenes, **options):
        self.dispatcher.publish([self.task(scene, n, **options) for n, scene in enumerate(scenes)])

    def next_result(self):
        return self._answers.get(timeout=60).result

    def results(self, count):
        """The first result for each of `count` ordinals, in order."""
        results = {}
        while len(results) < count:
            result = self.next_result()
            results.setdefault(result.ticket.ordinal, result)
        return [results[ordinal] for ordinal in sorted(results)]

    def _collect(self, source, inbox):
        def collect():
            for item in source(self._stop):
                item.ack()
                inbox.put(item)

        self._start(collect)

    def _start(self, target, *arguments):
        thread = threading.Thread(target=target, args=arguments, daemon=True)
        thread.start()
        self.callback(thread.join)
        self.callback(self._stop.set)

    def _delete_queues(self):
        names = [task_queue(step_of(op), lane).name for op in self.recogniser.operators for lane in LANES]
        with pika.Connection(pika.URLParameters(self.url)) as connection:
            for name in (*names, "findling.results", "findling.dead"):
                connection.channel().queue_delete(name)


@pytest.fixture(scope="module")
def rabbitmq():
    with RabbitMQ() as server:
        yield server


@pytest.fixture
def make_cluster(rabbitmq, tmp_path):
    def make(*arguments, url=rabbitmq.url, blobs=None):
        return stack.enter_context(Cluster(url, blobs or LocalStore(tmp_path), *arguments))

    with ExitStack() as stack:
        yield make
