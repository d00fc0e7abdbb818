"""Calls to a gateway, which wait out a full backlog and a restart."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from findling.pipeline.errors import BusyError, UnavailableError
from findling.pipeline.rpc.channel import connect
from findling.pipeline.rpc.status import translated
from findling.v1.collections_pb2_grpc import CollectionServiceStub
from findling.v1.gateway_pb2_grpc import GatewayServiceStub
from findling.v1.inspection_pb2_grpc import InspectionServiceStub

Outcome = TypeVar("Outcome")

PATIENCE = 120.0  # Seconds for which a gateway that has answered before may be down.
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0


class Connection:
    def __init__(self, address: str, token: str | None, ca: str | None) -> None:
        self._channel = connect(address, token=token, ca=ca, ping=True)
        self._name = f"the gateway at {address}"
        self._has_answered = False
        self.stub = GatewayServiceStub(self._channel)
        self.collections = CollectionServiceStub(self._channel)
        self.inspection = InspectionServiceStub(self._channel)

    def once(self, call: Callable[[], Outcome]) -> Outcome:
        """For a call that must not be repeated."""
        with translated(self._name):
            outcome = call()
        self._has_answered = True
        return outcome

    def patiently(self, call: Callable[[], Outcome]) -> Outcome:
        """Repeat a call while the gateway is busy or down. A wrong address fails at once."""
        pause, deadline = FIRST_PAUSE, None
        while True:
            try:
                return self.once(call)
            except BusyError:
                deadline = None
            except UnavailableError:
                deadline = deadline or time.monotonic() + PATIENCE
                if not self._has_answered or time.monotonic() > deadline:
                    raise
            time.sleep(pause * random.uniform(0.5, 1))  # Clients that were refused together return apart.
            pause = min(2 * pause, LONGEST_PAUSE)

    @contextmanager
    def following(self, start: Callable[[], Any]) -> Iterator[Callable[[], Any]]:
        """A function that gives the next response of a stream, which is started again if it breaks."""
        calls = [start()]

        def receive() -> Any:
            if not calls:
                calls.append(start())
            try:
                return next(calls[0])
            except Exception:
                calls.clear()
                raise

        try:
            yield lambda: self.patiently(receive)
        finally:
            for call in calls:
                call.cancel()

    def close(self) -> None:
        self._channel.close()
