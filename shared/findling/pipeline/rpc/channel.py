"""A client's channel to a server."""

import ipaddress
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from findling.shared.errors import InputError
from findling.shared.limits import MAX_REQUEST_BYTES

MESSAGE_LIMITS = tuple((f"grpc.max_{way}_message_length", MAX_REQUEST_BYTES) for way in ("receive", "send"))
PING_MS = 15_000

_ADDRESS = re.compile(r"(?P<tls>grpcs://)?(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>\d{1,5})")


def connect(
    address: str, *, token: str | None = None, ca: str | Path | None = None, ping: bool = False
) -> grpc.Channel:
    """A channel to HOST:PORT, which spreads calls over all the addresses of HOST.

    It uses TLS if the address starts with grpcs://, or if `ca` names a PEM file of certificates to trust.
    With `ping`, a call fails once the server falls silent. Servers other than ours hang up on such pings.
    """
    parts = _ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) < 1 << 16:
        raise InputError("an address must be HOST:PORT, or grpcs://HOST:PORT for TLS")
    target = f"dns:///{parts['host']}:{parts['port']}"
    options = [
        *MESSAGE_LIMITS,
        ("grpc.lb_policy_name", "round_robin"),
        ("grpc.max_reconnect_backoff_ms", 2000),
        ("grpc.enable_http_proxy", int(not is_loopback(parts["host"]))),
    ]
    if ping:
        timers = "keepalive_time_ms", "keepalive_timeout_ms", "http2.ping_timeout_ms"
        options += [(f"grpc.{timer}", PING_MS) for timer in timers]
        options.append(("grpc.http2.max_pings_without_data", 0))  # No limit: a call may wait for minutes.
    if parts["tls"] or ca:
        credentials = grpc.ssl_channel_credentials(read_pem(ca) if ca else None)
        channel = grpc.secure_channel(target, credentials, options)
    else:
        channel = grpc.insecure_channel(target, options)
    return grpc.intercept_channel(channel, _Bearer(token)) if token else channel


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def read_pem(path: str | Path) -> bytes:
    try:
        pem = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {str(error.strerror).lower()}") from error
    if b"-----BEGIN " not in pem:
        raise InputError(f"{path}: not a PEM file")
    return pem


def authorization(token: str) -> str:
    """The value of the metadata that carries a token."""
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("a token must be ASCII letters, digits and punctuation, with no spaces or line ends")
    return f"Bearer {token}"


class _Bearer(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    """Adds the token to every call. gRPC's own call credentials refuse to work without TLS."""

    def __init__(self, token: str) -> None:
        self._entry = ("authorization", authorization(token))

    def _add(self, continuation: Callable[..., Any], client_call_details: Any, request: Any) -> Any:
        metadata = [*(client_call_details.metadata or ()), self._entry]
        return continuation(client_call_details._replace(metadata=metadata), request)

    intercept_unary_unary = intercept_unary_stream = _add
    intercept_stream_unary = intercept_stream_stream = _add  # type: ignore[assignment]
