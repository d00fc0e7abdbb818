"""Gateways and workers as processes, and the drill that kills them. Tests and benchmarks share both."""

import json
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from findling.client import Example, NamedScene, UnavailableError, open_library
from findling.client.remote.connection import Connection
from findling.client.remote.jobs import RemoteJob
from findling.client.remote.messages import pack_scene
from findling.gateway import serve_all, serve_gateway
from findling.library.blobs import Blobs
from findling.pipeline.process import tune_process
from findling.pipeline.rpc.server import Listener
from findling.pipeline.serve import serve_stage
from findling.shared.pictures import encode_png
from findling.v1.gateway_pb2 import Search
from tests.pipeline.rig import square_scene, until
from tests.servers import HOST, free_ports

SQUARE = Example(square_scene(10, 10, 20, (40, 40)).pixels, "square", "front")

# Each process is forked from one that has done the imports, which is most of the time to start.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["findling.gateway", "findling.library.migrations", "psycopg", "pytest"])


def scene(number, **options):
    """One of 4,000 pictures, each with the square in a place of its own."""
    pixels = square_scene(5 + number % 100, 5 + number // 100, **{"side": 30} | options).pixels
    return NamedScene(f"scene-{number}", encode_png(pixels))


def lines(results):
    """All that results say, but for the time that they took."""
    return [result.to_json() | {"elapsed_ms": 0} for result in results]


def _run(role, route, port, http_port, environment, log):
    for name in [name for name in os.environ if name.startswith(("FINDLING_", "AWS_"))]:
        del os.environ[name]
    os.environ.update(environment)
    tune_process()  # As `findling serve` does.
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    listener = Listener(port=port, token=environment.get("FINDLING_TOKEN"))
    broker = environment.get("FINDLING_BROKER")
    if role == "all":
        serve_all(route, listener, http_port=http_port)
    elif role == "gateway":
        serve_gateway(route, listener, http_port=http_port, broker_url=broker)
    else:
        serve_stage(role, route, listener, broker_url=broker, blobs=Blobs.open().objects)


class Node:
    """A server: "all", "gateway" or a stage. It keeps its ports and its log when it is started again."""

    def __init__(self, role, route, environment, folder):
        self.role, self.route, self.environment = role, route, environment
        self.port, self.http_port = free_ports(2)
        self.address, self.log = f"{HOST}:{self.port}", folder / f"{role}-{self.port}.log"
        self.log.touch()
        self.starts = 0

    def start(self):
        arguments = self.role, self.route, self.port, self.http_port, self.environment, self.log
        process = _processes.Process(target=_run, args=arguments, daemon=True)
        process.start()
        self.process = process
        self.starts += 1

    def wait_until_serving(self):
        until(lambda: self.log.read_text().count('"serving ') >= self.starts or not self.process.is_alive())
        assert self.process.is_alive(), self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.join()

    @property
    def entries(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line.startswith("{")]


class Cluster(ExitStack):
    """The servers of one store. `settings` are FINDLING_ variables, such as `broker` or `window`."""

    def __init__(self, folder, route, *, environment=(), **settings):
        super().__init__()
        self.folder, self.route, self.nodes = Path(folder), route, []
        settings = {"store": self.folder / "store"} | settings
        self.environment = {f"FINDLING_{k.upper()}": str(v) for k, v in settings.items()} | dict(environment)

    def start(self, *roles):
        """A node for each of `roles`, once all of them serve."""
        nodes = [Node(role, self.route, self.environment, self.folder) for role in roles]
        for node in nodes:
            node.start()
            self.callback(node.kill)
        for node in nodes:
            node.wait_until_serving()
        self.nodes += nodes
        return nodes

    def start_workers(self):
        return self.start(*dict.fromkeys(step.stage for step in self.route))

    def library(self, node):
        token = self.environment.get("FINDLING_TOKEN")
        return self.enter_context(closing(open_library(server=node.address, token=token)))

    def supervise(self):
        """Start whichever node dies from now on, as Kubernetes would."""
        over = threading.Event()

        def revive():
            while not over.wait(0.1):
                for node in self.nodes:
                    if not node.process.is_alive():
                        node.start()

        thread = threading.Thread(target=revive)
        thread.start()
        self.callback(thread.join)
        self.callback(over.set)


def wait_for_workers(library, each=1):
    """Until every stage that a scene goes through has that many."""

    def ready():
        with suppress(UnavailableError):
            return all(one.workers >= each for one in library.status().stages if one.stage != "calibration")

    until(ready)


def drill(cluster, servers, scenes):
    """The results of a job during which every node is killed and each of `servers` is restarted.

    Scenes are held back so that each blow falls on a job that has work in progress.
    """
    gateway, *_ = nodes = [*cluster.start("gateway"), *cluster.start_workers()]
    library = cluster.library(gateway)
    library.add("shapes", SQUARE)
    cluster.supervise()
    blows = [*(lambda node=node: node.process.kill() for node in nodes), *(s.restart for s in servers)]
    share = len(scenes) // (len(blows) + 1)

    def finished():
        return library.jobs()[0].finished

    def feed():
        for number, blow in enumerate(blows):
            yield scenes[number * share : (number + 1) * share]
            until(lambda number=number: finished() > number * share, timeout=300)
            blow()
        yield scenes[len(blows) * share :]

    connection = cluster.enter_context(closing(Connection(gateway.address, None, None)))
    job, reader = RemoteJob.create(connection, Search(catalog="shapes")), ThreadPoolExecutor(1)
    results = reader.submit(lambda: list(library.results(job.id)))  # It must sit out every blow too.
    reader.shutdown(wait=False)
    list(job.fill([pack_scene(one, bgr=False) for one in batch] for batch in feed()))
    return results.result(timeout=300)
