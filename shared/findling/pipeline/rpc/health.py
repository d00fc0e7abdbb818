"""The standard health service."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from grpc_health.v1 import health_pb2
from grpc_health.v1.health import OVERALL_HEALTH, HealthServicer
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

PROCESS = "process"  # The name for probes that restart a server, which would not mend what it depends on.
PERIOD = 0.2  # Seconds between looks at whether the server is ready.


class Health(HealthServicer):
    """Answers on threads of its own, or a busy server would look dead."""

    def __init__(self, services: Sequence[str]) -> None:
        super().__init__()
        self._services = OVERALL_HEALTH, *services

    def Check(self, request: Any, context: grpc.ServicerContext) -> HealthCheckResponse:
        return super().Check(request, context)

    Check.experimental_thread_pool = ThreadPoolExecutor(2, "findling-health")  # type: ignore[attr-defined]

    def List(self, request: Any, context: grpc.ServicerContext) -> Any:
        names = *self._services, PROCESS
        statuses = {name: self.Check(HealthCheckRequest(service=name), context) for name in names}
        return health_pb2.HealthListResponse(statuses=statuses)  # type: ignore[attr-defined]  # Old stubs.

    @contextmanager
    def following(self, ready: Callable[[], bool]) -> Iterator[None]:
        """The server and its services are SERVING while `ready()`, `PROCESS` throughout, and none after."""
        over = threading.Event()

        def tell(now: bool) -> bool:
            for service in self._services:
                self.set(service, HealthCheckResponse.SERVING if now else HealthCheckResponse.NOT_SERVING)
            return now

        def follow(told: bool) -> None:
            while not over.wait(PERIOD):
                if ready() != told:
                    told = tell(not told)

        self.set(PROCESS, HealthCheckResponse.SERVING)
        threading.Thread(target=follow, args=[tell(ready())], daemon=True).start()
        try:
            yield
        finally:
            over.set()
            self.enter_graceful_shutdown()
