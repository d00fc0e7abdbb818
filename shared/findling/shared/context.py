"""What comes with a scene: the query, the means to stop, the cores to use, and a place for notes."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from findling.shared.errors import CancelledError
from findling.shared.query import Query

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_pool = ThreadPoolExecutor(CORES, thread_name_prefix="findling")


@dataclass(frozen=True)
class Context:
    query: Query = field(default_factory=Query)
    cancelled: Callable[[], bool] = lambda: False
    """Whether the caller has gone, or its deadline has passed."""
    threads: int = CORES
    """How many cores this scene may use. Results never depend on it."""
    trace: dict[str, list[Any]] | None = None
    """If given, stages leave their intermediate results and rejected candidates here."""

    def checkpoint(self) -> None:
        """Stop here if nobody wants the result."""
        if self.cancelled():
            raise CancelledError("the work was cancelled")

    def note(self, name: str, value: object) -> None:
        if self.trace is not None:
            self.trace.setdefault(name, []).append(value)

    def answer(self, name: str, values: Callable[[], Iterable[object]]) -> None:
        """Note what takes time to work out, but only in a trace that asks for it by having its name."""
        if self.trace is not None and name in self.trace:
            self.trace[name].extend(list(values()))

    def spread(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """`work` on each item, on as many threads as are free, with a checkpoint before each.

        The caller works too and never waits for a thread to come free, so calls can nest.
        """
        outcomes: dict[int, Outcome] = {}
        waiting = iter(range(len(items)))

        def drain() -> None:
            try:
                for index in waiting:
                    self.checkpoint()
                    outcomes[index] = work(items[index])
            finally:
                list(waiting)  # After a failure, leave nothing for the other threads to start.

        helpers = [_pool.submit(drain) for _ in range(min(self.threads, len(items)) - 1)]
        try:
            drain()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        return [outcomes[index] for index in range(len(items))]


def batches(count: int, size: int) -> list[slice]:
    """`count` rows in even slices of at most `size`, for `Context.spread`. No rows give one empty slice."""
    parts = max(1, -(-count // size))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
