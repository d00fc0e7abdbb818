"""The gateway as a process."""

import ctypes
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from findling.gateway.collections import collection_service
from findling.gateway.inspection import inspection_service
from findling.gateway.rehearsal import rehearse
from findling.gateway.service import gateway_service
from findling.gateway.web.app import web_app
from findling.gateway.web.server import serving_http
from findling.library.backend.backend import Backend
from findling.library.backend.limits import Limits
from findling.library.inspection.stored import Inspections
from findling.library.store import Store
from findling.pipeline.calibration.rounds import Calibration
from findling.pipeline.calibration.service import calibration_service
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import DEFAULT_ROUTE, Route
from findling.pipeline.rpc.adapter import stage_service
from findling.pipeline.rpc.server import Listener, Service, serving
from findling.pipeline.serve import stop_on_signals
from findling.pipeline.telemetry import configure_logging

HANDLERS = 128  # Most calls only wait: for workers, or for news of a job.
TRIM_PERIOD = 5.0  # Seconds. Memory that is given back more often has to be mapped again more often.


def serve_gateway(
    route: Route,
    listener: Listener,
    *,
    http_port: int | None = None,
    sample: Path | None = None,
    broker_url: str | None = None,
) -> None:
    """Serve the store that the environment names until SIGTERM or SIGINT. Call it on the main thread.

    With a broker the workers search the scenes, and without one this process does. The console's
    address is printed once all is ready, and `sample` is the folder of the pictures that it offers to try.
    """
    _serve(route, listener, http_port, sample, broker_url, [])


def serve_all(
    route: Route, listener: Listener, *, http_port: int | None = None, sample: Path | None = None
) -> None:
    """As `serve_gateway` with no broker, and each stage's service on the same port."""
    recogniser, models = Recogniser(route), ModelCache()
    firsts = {operator.step.stage: operator for operator in reversed(recogniser.operators)}
    services = [stage_service(operator, models) for operator in firsts.values()]
    if recogniser.calibrates:
        services.append(calibration_service(Calibration(recogniser)))
    _serve(route, listener, http_port, sample, None, services)


def _serve(
    route: Route,
    listener: Listener,
    http_port: int | None,
    sample: Path | None,
    broker_url: str | None,
    stages: Sequence[Service],
) -> None:
    configure_logging(listener.token)
    limits, store, stop = Limits.from_environment(), Store.open(), stop_on_signals()
    rehearsal = None
    with closing(store.database), closing(Backend(store, route, limits, broker_url)) as backend:
        inspections = Inspections(backend)
        app = web_app(backend, inspections, listener.token, sample, broker=bool(broker_url))
        services = [
            gateway_service(backend, stop),
            collection_service(backend.collections),
            inspection_service(inspections),
            *stages,
        ]
        with (
            serving_http(app, listener, http_port) as url,
            serving(services, listener, handlers=HANDLERS, ready=backend.ready),
        ):
            print(f"The console is at {url}", flush=True)
            if sample and not broker_url and route == DEFAULT_ROUTE:  # A plug-in may mind being called.
                rehearsal = rehearse(backend.curator.derived.recogniser, sample, stop)
            while not stop.wait(TRIM_PERIOD):
                _trim_heap()
    if rehearsal and rehearsal.is_alive():
        os._exit(0)  # All is closed. A normal exit would tear the compiler down under it, and abort.


def _trim_heap() -> None:
    """glibc keeps each thread's freed memory, so a server would grow to the sum of their largest requests."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
