"""Waiting for a job. Any gateway may change it, so only the database knows how far it is."""

import threading
from collections.abc import Callable, Iterator
from typing import TypeVar
from weakref import WeakValueDictionary

Sight = TypeVar("Sight")

PERIOD = 0.25  # Seconds between looks: fresh news, against the cost of asking.


class Watchers:
    def __init__(self) -> None:
        self._endings: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()

    def looks(self, job: str, look: Callable[[], Sight]) -> Iterator[Sight]:
        """What `look` sees now, every `PERIOD` from then on, and at once when this gateway ends the job."""
        while True:
            ending = self._endings.setdefault(job, threading.Event())  # First, or the end could slip by.
            yield look()
            ending.wait(PERIOD)

    def announce_end(self, job: str) -> None:
        """Call it after the commit."""
        if ending := self._endings.pop(job, None):
            ending.set()
