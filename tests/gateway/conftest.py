import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from findling.client import open_library
from findling.gateway.service import gateway_service
from findling.library.backend.backend import Backend
from findling.library.backend.limits import Limits
from findling.library.store import Store
from findling.pipeline.rpc.channel import connect
from findling.pipeline.rpc.server import Listener, serving
from findling.v1.gateway_pb2_grpc import GatewayServiceStub
from tests.library import toys
from tests.library.conftest import home, postgresql, store, work  # noqa: F401 - Fixtures.


@contextmanager
def gateway_on_threads(route=toys.ROUTE, listener=None, **limits):
    """The address of a gateway in this process, with no broker."""
    opened = Store.open()
    with (
        closing(opened.database),
        closing(Backend(opened, route, Limits(**limits))) as backend,
        serving([gateway_service(backend, threading.Event())], listener or Listener()) as address,
    ):
        yield address


@pytest.fixture
def serve(work):  # noqa: F811
    """Starts a gateway of the toy stages, and gives its library and its stub."""

    def start(**limits):
        address = stack.enter_context(gateway_on_threads(**limits))
        stub = GatewayServiceStub(stack.enter_context(closing(connect(address))))
        return stack.enter_context(open_library(server=address)), stub

    with ExitStack() as stack:
        yield start
