"""What a stage keeps of a catalog."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from findling.shared.arrays import Array

Opened = TypeVar("Opened")


@dataclass(frozen=True, eq=False)
class Model:
    """Named arrays of numbers or text, which only the stage that compiled them interprets.

    A stage never writes to them: they may be shared between threads, or mapped from a file.
    """

    arrays: Mapping[str, Array]
    _opened: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False, repr=False)

    def opened(self, build: Callable[[Mapping[str, Array]], Opened]) -> Opened:
        """`build(arrays)`, made once and kept with the model: a search index, say."""
        with self._lock:
            if build not in self._opened:
                self._opened[build] = build(self.arrays)
            opened: Opened = self._opened[build]
            return opened
