"""A web app on a thread of its own, beside the gRPC server."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from findling.pipeline.rpc.server import GRACE, Listener
from findling.shared.errors import InputError

USUAL_PORT = 8080
MOST_CONNECTIONS = 1000


@contextmanager
def serving_http(app: ASGIApp, listener: Listener, port: int | None) -> Iterator[str]:
    """Serve on the listener's host, with its TLS, and give the URL. Leaving lets requests finish.

    With no port, it takes the usual one if that is free, and else any.
    """
    server = uvicorn.Server(_config(app, listener))
    with _bind(listener, port) as bound:
        thread = threading.Thread(target=server.run, args=[[bound]], name="findling-http", daemon=True)
        url = _url(listener, bound.getsockname()[1])
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _config(app: ASGIApp, listener: Listener) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.private_key,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=int(GRACE),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError) as error:
        raise InputError(f"cannot serve HTTPS with this certificate and key: {error}") from error
    return config


def _bind(listener: Listener, port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return _bind(listener, USUAL_PORT)
    family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
    try:
        bound = socket.create_server((listener.host.strip("[]"), port or 0), family=family)
    except OSError as error:
        cause = "the port is taken, or the host is not this machine"
        raise InputError(f"cannot listen on {listener.address(port or 0)}: {cause}") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def _url(listener: Listener, port: int) -> str:
    everywhere = listener.host.strip("[]") in ("0.0.0.0", "::")  # Which no browser opens.
    address = f"localhost:{port}" if everywhere else listener.address(port)
    return f"{'https' if listener.certificate else 'http'}://{address}"
