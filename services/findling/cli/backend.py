"""Where the work is done. Commands reach the Python API only through here."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from findling import client
from findling.cli.options import Authority, Pipeline, Preset
from findling.cli.terminal import progress, say
from findling.shared.errors import FindlingError, InputError

if TYPE_CHECKING:
    from findling.client.remote.library import RemoteLibrary
    from findling.pipeline.routes import Route

LONG_WAIT = 10.0  # Seconds after which a command looks into why a gateway is slow.

_SERVER = Option(
    "--server", metavar="HOST:PORT", envvar="FINDLING_SERVER", help="A gateway; grpcs://HOST:PORT for TLS."
)


@dataclass(frozen=True)
class Backend:
    """This machine, or a gateway. A field here is an option of every command that can use either."""

    preset: Preset = None
    pipeline: Pipeline = None
    server: Annotated[str | None, _SERVER] = None
    ca: Authority = None

    def __post_init__(self) -> None:
        if self.server is not None and self.pipeline:
            raise InputError("a server runs its own pipeline: give --pipeline to `findling serve`")

    def library(self, *, only_listing: bool = False) -> AbstractContextManager["client.Library"]:
        if self.server is not None:
            return Gateway(self.server, self.ca).library(self.preset)
        if not only_listing:
            announce_compiling()
        return client.open_library(route=route_of(self.pipeline, self.preset))

    @contextmanager
    def catalog_finder(self, catalog: str) -> Iterator["client.Finder"]:
        with self.library() as library:
            with progress("Loading"):
                finder = library.finder(catalog)
            yield finder

    @contextmanager
    def example_finder(self, examples: Sequence["client.Example"]) -> Iterator["client.Finder"]:
        """On this machine it opens no store."""
        with ExitStack() as stack:
            with progress("Learning"):
                if self.server is None:
                    announce_compiling()
                    finder = client.Finder(examples, route=route_of(self.pipeline, self.preset))
                else:
                    finder = stack.enter_context(self.library()).finder_of(examples)
            yield finder


@dataclass(frozen=True)
class Gateway:
    """The options of the commands that only a gateway can answer."""

    server: Annotated[str, _SERVER]
    ca: Authority = None

    @contextmanager
    def library(self, preset: str | None = None) -> Iterator["RemoteLibrary"]:
        # Ctrl-C must unwind here, or the gateway would work on at a job that nobody waits for.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with client.open_library(server=self.server, ca=self.ca) as library:
            if preset and not _runs(library, preset):
                raise InputError(f"the server does not run {preset}: give --preset to `findling serve`")
            timer = threading.Timer(LONG_WAIT, _explain_wait, [library])
            timer.daemon = True
            timer.start()
            try:
                yield library
            finally:
                timer.cancel()


def route_of(pipeline: Path | None, preset: str | None) -> "Route":
    from findling.pipeline.route_file import preset_route, read_route

    return read_route(pipeline, preset) if pipeline else preset_route(preset)


def _runs(gateway: "RemoteLibrary", preset: str) -> bool:
    """Whether the gateway has the preset's implementations. Their settings are its own affair."""
    running = {one.stage: one.implementation for one in gateway.status().stages}
    return all(running.get(step.stage, "none") == step.implementation for step in route_of(None, preset))


def _explain_wait(library: "RemoteLibrary") -> None:
    try:
        stages = library.status().stages
    except FindlingError as error:
        say(f"Still waiting for {error}")
    else:
        if idle := [stage.stage for stage in stages if not stage.workers]:
            say(f"No worker runs {', '.join(idle)}. Such work waits until one does.")


@cache
def announce_compiling() -> None:
    """Explain the wait if a kernel is not in numba's cache, which is when this event fires."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                say("Compiling kernels for this machine. It can take a minute, and later runs reuse them.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
