from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

from findling.cli.demo import DATA
from findling.gateway.web.app import web_app
from findling.gateway.web.server import serving_http
from findling.library.backend.backend import Backend
from findling.library.backend.limits import Limits
from findling.library.inspection.stored import Inspections
from findling.library.store import Store
from findling.pipeline.route_file import preset_route
from findling.pipeline.rpc.server import Listener
from tests.calibration.conftest import ran  # noqa: F401 - A fixture.
from tests.cli.conftest import findling, pictures  # noqa: F401 - Fixtures.
from tests.library import toys
from tests.library.conftest import work  # noqa: F401 - A fixture.


@contextmanager
def web_gateway(route, token):
    """A client of a gateway in this process, over real HTTP on loopback."""
    store = Store.open()
    with closing(store.database), closing(Backend(store, route, Limits())) as backend:
        app = web_app(backend, Inspections(backend), token, DATA)
        with (
            serving_http(app, Listener(), 0) as url,
            httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
        ):
            client.app = app
            yield client


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda route=None, token=None: stack.enter_context(
            web_gateway(route or preset_route(None), token)
        )


@pytest.fixture
def http(serve):
    """Of the default stages."""
    return serve()


@pytest.fixture
def toy(serve, work):  # noqa: F811
    """Of the toy stages."""
    return serve(toys.ROUTE)
