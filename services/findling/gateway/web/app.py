"""All that the gateway's HTTP port serves."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from findling.gateway.web import (
    calibrating,
    catalogs,
    collections,
    finding,
    inspecting,
    jobs,
    pictures,
    views,
)
from findling.gateway.web.admission import lanes
from findling.gateway.web.answers import Refusal
from findling.gateway.web.errors import handle
from findling.gateway.web.guard import API, Guard
from findling.library.backend.backend import Backend
from findling.library.inspection.stored import Inspections

CONSOLE = Path(__file__).parents[1] / "console"

# Windows takes these from its registry, where they are often wrong, and browsers then refuse the files.
for _suffix, _kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
    mimetypes.add_type(_kind, _suffix)

_FAILURE = {
    "description": "A failure.",
    "content": {"application/json": {"schema": Refusal.model_json_schema()}},
}
_extras = APIRouter(include_in_schema=False)


def web_app(
    backend: Backend,
    inspections: Inspections,
    token: str | None,
    sample: Path | None = None,
    broker: bool = False,
) -> FastAPI:
    """`sample` is the folder of the demo's pictures, which the console offers to try."""
    app = FastAPI(
        title="Findling",
        summary="Find an object in pictures from a few examples.",
        version=version("findling"),
        docs_url=None,  # FastAPI's own pages load their scripts from a CDN.
        redoc_url=None,
        exception_handlers={HTTPException: handle, RequestValidationError: handle},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend, app.state.inspections, app.state.lanes = backend, inspections, lanes(broker)
    app.add_middleware(Guard, token=token)
    for part in finding, inspecting, catalogs, views, calibrating, collections, jobs, pictures:
        app.include_router(
            part.router,
            prefix=API,
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # Only for OpenAPI: the guard checks it.
            responses={"default": _FAILURE},
        )
    app.include_router(_extras)
    if sample:
        app.mount("/sample", StaticFiles(directory=sample))
    app.mount("/", StaticFiles(directory=CONSOLE, html=True))
    return app


@_extras.get("/metrics")
def metrics() -> Response:
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@_extras.get("/docs")
def reference() -> Response:
    return RedirectResponse("./#api")
