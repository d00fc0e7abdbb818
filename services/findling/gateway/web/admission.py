"""How many requests are worked on at once. The rest wait with their files on disk, so memory stays flat."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import Depends, Request
from starlette.formparsers import MultiPartParser

from findling.library.backend.backend import Backend
from findling.pipeline.errors import BusyError
from findling.shared.context import CORES, Context

MOST_WAITING = 256  # In one lane. More are told to try again.
TURNS = 2 * CORES  # One request's serial parts leave cores to another. More would only cost memory.
TURNS_WITH_WORKERS = 32  # Searches that only wait for a broker's workers.

MultiPartParser.spool_max_size = 1 << 16  # A larger upload goes to a temporary file.


class Lane:
    def __init__(self, turns: int) -> None:
        self.turns, self._free, self._inside = turns, asyncio.Semaphore(turns), 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._inside >= self.turns + MOST_WAITING:
            raise BusyError(f"{MOST_WAITING} requests are waiting already: try again soon")
        self._inside += 1
        try:
            async with self._free:
                yield
        finally:
            self._inside -= 1


def lanes(broker: bool) -> dict[str, Lane]:
    """Apart, so that neither a search nor a thumbnail waits for a large catalog to be compiled."""
    searching = Lane(TURNS_WITH_WORKERS if broker else TURNS)
    return {"searching": searching, "working": Lane(TURNS), "showing": Lane(TURNS)}


def _turn_in(lane: str) -> Callable[[Request], AsyncIterator[Context]]:
    async def turn(request: Request) -> AsyncIterator[Context]:
        """A context that is cancelled once the caller hangs up."""
        gone = threading.Event()
        watcher = asyncio.create_task(_watch(request, gone))
        try:
            async with request.app.state.lanes[lane].turn():
                context = Context(cancelled=gone.is_set)
                context.checkpoint()
                yield context
        finally:
            gone.set()
            watcher.cancel()

    return turn


async def _watch(request: Request, gone: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    gone.set()


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


Gateway = Annotated[Backend, Depends(_backend)]
Searching = Annotated[Context, Depends(_turn_in("searching"), scope="function")]
Working = Annotated[Context, Depends(_turn_in("working"), scope="function")]
Showing = Annotated[Context, Depends(_turn_in("showing"), scope="function")]
