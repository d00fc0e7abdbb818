"""A semaphore of which a thread takes any amount at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Allowance:
    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._returned, self._next_in_line = threading.Condition(), threading.Lock()

    @contextmanager
    def taking(self, amount: int) -> Iterator[None]:
        """More than the total takes it all. Small amounts do not overtake a large one that is next."""
        amount = min(amount, self._total)
        with self._next_in_line, self._returned:
            self._returned.wait_for(lambda: self._free >= amount)
            self._free -= amount
        try:
            yield
        finally:
            with self._returned:
                self._free += amount
                self._returned.notify()
