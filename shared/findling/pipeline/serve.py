"""One stage as a process: its gRPC service and, given a broker, its queues."""

import signal
import threading
from contextlib import closing

from obstore.store import ObjectStore
from prometheus_client import start_http_server

from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.calibration.service import calibration_service
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.operators import Operator
from findling.pipeline.queue.broker import Broker
from findling.pipeline.queue.worker import TIME_LIMIT, Worker
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import CALIBRATION, Route, stage_named
from findling.pipeline.rpc.adapter import stage_service
from findling.pipeline.rpc.server import Listener, serving
from findling.pipeline.telemetry import configure_logging
from findling.shared.errors import InputError


def serve_stage(
    stage: str,
    route: Route,
    listener: Listener,
    *,
    broker_url: str | None = None,
    blobs: ObjectStore | None = None,
    metrics_port: int | None = None,
    time_limit: float = TIME_LIMIT,
) -> None:
    """Serve until SIGTERM or SIGINT, then finish the work in hand. Call it on the main thread.

    gRPC serves the route's first step of `stage`, and the worker takes tasks for all of them.
    """
    calibration = Calibration(Recogniser(route)) if stage == CALIBRATION else None
    operators = [calibration.operator] if calibration else _operators(stage, route)
    if broker_url and blobs is None:
        raise InputError("a worker needs the blob store as well as the broker")
    configure_logging(listener.token)
    if metrics_port is not None:
        serve_metrics(listener.host, metrics_port)
    broker, models, stop = Broker(broker_url) if broker_url else None, ModelCache(), stop_on_signals()
    service = calibration_service(calibration) if calibration else stage_service(operators[0], models)
    with serving([service], listener):
        if broker and blobs is not None:
            with closing(broker):
                Worker(operators, broker, blobs, models, time_limit, calibration).run(stop)
        while not stop.wait(1):  # On Windows, Ctrl-C cannot interrupt an endless wait.
            pass


def _operators(stage: str, route: Route) -> list[Operator]:
    stage_named(stage)
    if operators := [Operator.load(step) for step in route if step.stage == stage]:
        return operators
    raise InputError(f"the pipeline has no {stage} to serve")


def serve_metrics(host: str, port: int) -> None:
    """Answer Prometheus on this port from now on."""
    try:
        start_http_server(port, host)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot serve metrics on port {port}: {error}") from error


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # On a thread: a handler may interrupt this one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
