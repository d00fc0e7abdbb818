"""Who may ask, and how much they may send. It is settled from the headers, before a body is read."""

import hashlib
import hmac
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from findling.gateway.web.errors import response_to
from findling.pipeline.calibration.page import Page
from findling.pipeline.errors import UnauthenticatedError
from findling.pipeline.rpc.channel import authorization, is_loopback
from findling.shared.limits import MAX_REQUEST_BYTES

API = "/v1"  # All else is the same on every gateway, but for metrics, which hold no names.

# A calibration's report is shown in a frame, which inherits this policy and brings a style sheet of its own.
_REPORT_STYLE = Page("", ()).html.partition("<style>")[2].partition("</style>")[0]
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    f"style-src 'self' 'sha256-{b64encode(hashlib.sha256(_REPORT_STYLE.encode()).digest()).decode()}'",
    "img-src 'self' blob: data:",
    "connect-src 'self'",
    "frame-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # No string can become markup.
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """With a token, the API wants it. With none, it serves only this machine's programs and its own page.

    The token is never a cookie, so no browser adds it to another site's request.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._expected = app, authorization(token).encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_guarded(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check(scope)
            await self._app(scope, _limited(receive), send_guarded)
        except Exception as error:
            if started:
                raise
            await response_to(error)(scope, receive, send_guarded)

    def _check(self, scope: Scope) -> None:
        headers, private = Headers(scope=scope), scope["path"].startswith(API)
        if self._expected is None:
            _check_host(headers)
            if private:
                _check_origin(headers)
        elif private and not hmac.compare_digest(headers.get("authorization", "").encode(), self._expected):
            raise UnauthenticatedError("the token is missing or wrong")
        _check_size(int(headers.get("content-length", 0)))


def _check_host(headers: Headers) -> None:
    """Another site can point its own name at loopback, and a browser then takes us for that site."""
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{headers.get('host', '')}").hostname or ""):
            return
    raise HTTPException(403, "without FINDLING_TOKEN, the gateway answers only to localhost and 127.0.0.1")


def _check_origin(headers: Headers) -> None:
    """A browser names the origin of a form or a script's request, and tells the site of a picture's too."""
    own = [f"{scheme}://{headers['host']}" for scheme in ("http", "https")]
    site = headers.get("sec-fetch-site", "none")
    if headers.get("origin", own[0]) not in own or site not in ("same-origin", "none"):
        raise HTTPException(403, "the gateway does not answer another site's page")


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise HTTPException(413, f"the request is larger than the limit of {MAX_REQUEST_BYTES >> 20} MiB")


def _limited(receive: Receive) -> Receive:
    """For a body that comes in chunks, with no length declared."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size)
        return message

    return counting
