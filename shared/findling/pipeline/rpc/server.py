"""Any number of gRPC services on one port, with reflection, health, a token and TLS."""

import hmac
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from findling.pipeline.errors import UnauthenticatedError
from findling.pipeline.rpc.channel import MESSAGE_LIMITS, authorization, is_loopback, read_pem
from findling.pipeline.rpc.status import status_of
from findling.shared.context import CORES, Context
from findling.shared.errors import InputError
from findling.shared.query import Query

GRACE = 25.0  # Seconds for calls to finish. Kubernetes kills a pod 30 s after asking it to stop.
HANDLERS = max(8, 2 * CORES)

log = logging.getLogger(__name__)


class Service(NamedTuple):
    name: str
    """In full, such as findling.v1.EncodingService."""
    add_to: Callable[[grpc.Server], None]


@dataclass(frozen=True)
class Listener:
    """Where and for whom a server listens."""

    host: str = "127.0.0.1"
    port: int = 0
    """0 takes any that is free."""
    token: str | None = field(default=None, repr=False)
    certificate: Path | None = None
    """A PEM certificate chain. With its `private_key`, it switches TLS on."""
    private_key: Path | None = None

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise InputError(f"other machines could reach {self.host}: set FINDLING_TOKEN to listen there")
        if not 0 <= self.port < 1 << 16:
            raise InputError(f"a port must be from 0 to 65535, not {self.port}")
        if (self.certificate is None) != (self.private_key is None):
            raise InputError("TLS needs both a certificate and its private key")

    def address(self, port: int) -> str:
        return f"[{self.host.strip('[]')}]:{port}" if ":" in self.host else f"{self.host}:{port}"


@contextmanager
def serving(services: Sequence[Service], listener: Listener, *, handlers: int = HANDLERS) -> Iterator[str]:
    """Serve `handlers` calls at a time, and give the HOST:PORT. Leaving lets calls in progress finish.

    Handlers raise Findling's errors, which reach the caller as status codes.
    """
    server = grpc.server(
        ThreadPoolExecutor(handlers, thread_name_prefix="findling-rpc"),
        interceptors=[_Guard(listener.token)],
        options=[
            *MESSAGE_LIMITS,
            ("grpc.so_reuseport", 0),  # Else two servers share a port silently.
            ("grpc.http2.max_ping_strikes", 0),  # Else it hangs up on clients that ping while they wait.
        ],
    )
    monitor = _Health()
    health_pb2_grpc.add_HealthServicer_to_server(monitor, server)
    for service in services:
        service.add_to(server)
        monitor.set(service.name, health_pb2.HealthCheckResponse.SERVING)
    names = [service.name for service in services]
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    address = listener.address(_bind(server, listener))
    server.start()
    try:
        log.info("serving %s on %s", ", ".join(names), address)
        yield address
    finally:
        monitor.enter_graceful_shutdown()
        server.stop(GRACE).wait()


def context_of(call: grpc.ServicerContext, query: Query) -> Context:
    """A context that is cancelled once the caller hangs up or its deadline passes."""
    return Context(query, cancelled=lambda: not call.is_active())


def _bind(server: grpc.Server, listener: Listener) -> int:
    address = listener.address(listener.port)
    try:
        if listener.certificate and listener.private_key:
            pair = read_pem(listener.private_key), read_pem(listener.certificate)
            return server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
        return server.add_insecure_port(address)
    except RuntimeError as error:
        tls = ", or the key is not the certificate's" if listener.certificate else ""
        cause = f"the port is taken, or the host is not this machine{tls}"
        raise InputError(f"cannot listen on {address}: {cause}") from error


class _Health(health.HealthServicer):
    """Answers on threads of its own, or a busy server would look dead."""

    def Check(self, request: Any, context: grpc.ServicerContext) -> health_pb2.HealthCheckResponse:
        return super().Check(request, context)

    Check.experimental_thread_pool = ThreadPoolExecutor(2, "findling-health")  # type: ignore[attr-defined]


class _Guard(grpc.ServerInterceptor):
    """Checks the token, and turns errors into statuses. Health is open, since probes have no token."""

    def __init__(self, token: str | None) -> None:
        self._expected = authorization(token).encode() if token else None

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        if handler is None or handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        given = dict(handler_call_details.invocation_metadata).get("authorization", "")
        if self._expected and not hmac.compare_digest(given.encode(), self._expected):
            # As a stream, so that the stranger's request is never read.
            return grpc.stream_stream_rpc_method_handler(_reporting(_refuse))
        wrap = _reporting_stream if handler.response_streaming else _reporting
        kind = "_".join("stream" if streams else "unary" for streams in handler[:2])
        return handler._replace(**{kind: wrap(getattr(handler, kind))})


def _refuse(request: object, call: grpc.ServicerContext) -> None:
    raise UnauthenticatedError("the token is missing or wrong")


def _reporting(behaviour: Callable[..., Any]) -> Callable[..., Any]:
    def answer(request: object, call: grpc.ServicerContext) -> Any:
        with _reported(call):
            return behaviour(request, call)

    return answer


def _reporting_stream(behaviour: Callable[..., Any]) -> Callable[..., Any]:
    def answer(request: object, call: grpc.ServicerContext) -> Iterator[Any]:
        with _reported(call):
            yield from behaviour(request, call)

    return answer


@contextmanager
def _reported(call: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        code, message = status_of(error)
        if code is grpc.StatusCode.INTERNAL and call.is_active():
            log.exception("a call failed")
        call.abort(code, message)
