"""Where the work is done. Commands reach the Python API only through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from findling import client
from findling.cli.terminal import say


@dataclass(frozen=True)
class Backend:
    """A group of options that every command takes: a field here is an option of them all."""

    def library(self, *, only_listing: bool = False) -> "client.Library":
        if not only_listing:
            _announce_compiling()
        return client.open_library()

    def finder(self, examples: Sequence["client.Example"]) -> "client.Finder":
        _announce_compiling()
        return client.Finder(examples)


@cache
def _announce_compiling() -> None:
    """Explain the wait if a kernel is not in numba's cache, which is when this event fires."""
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                say("Compiling kernels for this machine. This happens once, and can take a minute.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
