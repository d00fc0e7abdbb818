"""What stands between every call and its handler."""

import hmac
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health

from findling.pipeline.errors import UnauthenticatedError
from findling.pipeline.rpc.channel import authorization
from findling.pipeline.rpc.status import status_of
from findling.shared.errors import InputError

log = logging.getLogger(__name__)


class Guard(grpc.ServerInterceptor):
    """Checks the token, parses requests, and turns errors into statuses.

    Health needs no token, since probes have none. gRPC's own parsing would call a garbled request INTERNAL.
    """

    def __init__(self, token: str | None) -> None:
        self._expected = authorization(token).encode() if token else None

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        if (handler := continuation(handler_call_details)) is None:
            return None
        if not self._admits(handler_call_details):
            # As a stream, so that the stranger's request is never read.
            return grpc.stream_stream_rpc_method_handler(_refuse)
        kind = "_".join("stream" if streams else "unary" for streams in handler[:2])
        return handler._replace(
            request_deserializer=None, **{kind: _guarded(getattr(handler, kind), handler)}
        )

    def _admits(self, details: Any) -> bool:
        if not self._expected or details.method.startswith(f"/{health.SERVICE_NAME}/"):
            return True
        given = dict(details.invocation_metadata).get("authorization", "")
        return hmac.compare_digest(given.encode(), self._expected)


def _refuse(request: object, call: grpc.ServicerContext) -> Any:
    call.abort(*status_of(UnauthenticatedError("the token is missing or wrong")))


def _guarded(behaviour: Callable[..., Any], handler: Any) -> Callable[..., Any]:
    parse = partial(_parsed, handler.request_deserializer or bytes)

    def answer(request: Any, call: grpc.ServicerContext, *more: object) -> Any:
        with _reported(call):
            return behaviour(
                map(parse, request) if handler.request_streaming else parse(request), call, *more
            )

    def stream(request: Any, call: grpc.ServicerContext) -> Iterator[Any]:
        replies = answer(request, call)
        with _reported(call):
            yield from replies

    # Health's Watch hands its replies to a callback. `wraps` keeps such marks, which gRPC reads.
    yields = handler.response_streaming and not getattr(behaviour, "experimental_non_blocking", False)
    return wraps(behaviour)(stream if yields else answer)


def _parsed(parse: Callable[[bytes], Any], request: bytes) -> Any:
    try:
        return parse(request)
    except DecodeError as error:
        raise InputError("the request is not a message of this method's type") from error


@contextmanager
def _reported(call: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        code, message = status_of(error)
        if code is grpc.StatusCode.INTERNAL and call.is_active():
            log.exception("a call failed")
        call.abort(code, message)
