"""Every failure as an HTTP status and `{"error": "one line"}`."""

import logging

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from grpc import StatusCode
from starlette.exceptions import HTTPException

from findling.gateway.web.answers import Ascii
from findling.pipeline.rpc.status import status_of

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ABORTED: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}

log = logging.getLogger(__name__)


def response_to(error: Exception) -> Ascii:
    status, message = _explained(error)
    return Ascii({"error": message}, status, _HEADERS.get(status))


async def handle(request: Request, error: Exception) -> Ascii:
    return response_to(error)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 400, "; ".join(dict.fromkeys(map(_complaint, error.errors())))
    code, message = status_of(error)
    if code not in _STATUSES:
        log.error("a request failed", exc_info=error)
    return _STATUSES.get(code, 500), message


def _complaint(fault: dict[str, str]) -> str:
    field = next(part for part in reversed(fault["loc"]) if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        return f"there is no field named {field!r}"
    if "UploadFile" in fault["msg"]:
        return f"{field} must be a file, which curl sends with -F {field}=@FILE"
    return f"{field}: {fault['msg'].removeprefix('Value error, ').lower()}"
