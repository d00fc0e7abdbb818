"""Any number of gRPC services on one port, with reflection, health, a token and TLS."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from findling.pipeline.rpc.channel import MESSAGE_LIMITS, is_loopback, read_pem
from findling.pipeline.rpc.guard import Guard
from findling.pipeline.rpc.health import Health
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
def serving(
    services: Sequence[Service],
    listener: Listener,
    *,
    handlers: int = HANDLERS,
    ready: Callable[[], bool] = lambda: True,
) -> Iterator[str]:
    """Serve `handlers` calls at a time, and give the HOST:PORT. Leaving lets calls in progress finish.

    Handlers raise Findling's errors, which reach the caller as status codes. The health service says
    NOT_SERVING while the server is not `ready`.
    """
    server = grpc.server(
        ThreadPoolExecutor(handlers, thread_name_prefix="findling-rpc"),
        interceptors=[Guard(listener.token)],
        options=[
            *MESSAGE_LIMITS,
            ("grpc.so_reuseport", 0),  # Else two servers share a port silently.
            ("grpc.http2.max_ping_strikes", 0),  # Else it hangs up on clients that ping while they wait.
        ],
    )
    names = [service.name for service in services]
    monitor = Health(names)
    health_pb2_grpc.add_HealthServicer_to_server(monitor, server)
    for service in services:
        service.add_to(server)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    address = listener.address(_bind(server, listener))
    try:
        with monitor.following(ready):
            server.start()
            log.info("serving %s on %s", ", ".join(names), address)
            yield address
    finally:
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
