"""Findling's errors as canonical status codes, and back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import grpc
from grpc import StatusCode

from findling.pipeline.errors import (
    BusyError,
    ConflictError,
    DeadlineError,
    ModelMissingError,
    UnauthenticatedError,
    UnavailableError,
)
from findling.shared.errors import CancelledError, FindlingError, InputError, NotFoundError
from findling.shared.limits import MAX_REQUEST_BYTES

MAX_MESSAGE = 500  # Characters. A status travels in a header, and long headers are refused.

_CODES: Mapping[type, StatusCode] = {
    InputError: StatusCode.INVALID_ARGUMENT,
    NotFoundError: StatusCode.NOT_FOUND,
    CancelledError: StatusCode.CANCELLED,
    DeadlineError: StatusCode.DEADLINE_EXCEEDED,
    UnavailableError: StatusCode.UNAVAILABLE,
    BusyError: StatusCode.RESOURCE_EXHAUSTED,
    UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    ModelMissingError: StatusCode.FAILED_PRECONDITION,
    ConflictError: StatusCode.ABORTED,
    FindlingError: StatusCode.INTERNAL,
}
_ERRORS: Mapping[int, type[FindlingError]] = {code.value[0]: kind for kind, code in _CODES.items()}


def status_of(error: Exception) -> tuple[StatusCode, str]:
    """An unexpected error gives only its type: its text might hold a secret, and belongs in the log."""
    for kind in type(error).__mro__:
        if kind in _CODES:
            return _CODES[kind], str(error)[:MAX_MESSAGE]
    return StatusCode.INTERNAL, f"failed with {type(error).__name__}; the server's log has the details"


def error_of(code: int, message: str) -> FindlingError:
    """The error for a status code's number."""
    return _ERRORS.get(code, FindlingError)(message)


@contextmanager
def translated(server: str) -> Iterator[None]:
    """Raise a failed call's status as Findling's error. `server` names it where the fault is its own."""
    try:
        yield
    except grpc.RpcError as failure:
        code, details = failure.code(), " ".join((failure.details() or failure.code().name).split())
        if code is StatusCode.RESOURCE_EXHAUSTED and "larger than max" in details:  # Not one to wait out.
            limit = f"Findling's limit is {MAX_REQUEST_BYTES >> 20:,} MiB"
            raise InputError(f"a message is too large; {limit} ({details})") from failure
        about_the_request = code in (StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND)
        raise error_of(code.value[0], details if about_the_request else f"{server}: {details}") from failure
