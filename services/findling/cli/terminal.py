"""Results go to stdout; messages and progress go to stderr."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")

_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    SOME_FAILED = 3
    UNEXPECTED_COUNT = 4

    @classmethod
    def after(cls, failed: int, total: int) -> "Status":
        """The status of work on many files."""
        if not failed:
            return cls.DONE
        return cls.SOME_FAILED if failed < total else cls.BAD_INPUT


def emit(*lines: str) -> None:
    """Print results at once, even into a pipe. No name can break a line or steer the terminal."""
    print("".join(f"{line.translate(_CONTROLS)}\n" for line in lines), end="", flush=True)


def say(message: str) -> None:
    print(message.translate(_CONTROLS), file=sys.stderr, flush=True)


def complain(problem: str) -> None:
    say(f"findling: {problem}")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def table(rows: Sequence[Sequence[object]], align: str) -> list[str]:
    """The rows as lines, never cut or wrapped. `align` has a < or a > for each column."""
    from rich.cells import cell_len

    columns = []
    for side, cells in zip(align, zip(*rows, strict=True), strict=True):
        texts = [str(cell) for cell in cells]
        width = max(map(cell_len, texts))
        gaps = [" " * (width - cell_len(text)) for text in texts]
        columns.append([t + gap if side == "<" else gap + t for t, gap in zip(texts, gaps, strict=True)])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, moved by calls with how many are done and how many there are."""
    with phases(doing) as advance:
        yield partial(advance, doing)


@contextmanager
def phases(first: str) -> Iterator[Callable[[str, int, int], None]]:
    """As `progress`, for work whose calls also say what it is doing now."""
    if not sys.stderr.isatty():
        yield lambda doing, done, total: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True, soft_wrap=True)
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        console.show_cursor()  # Ctrl-C leaves no time to bring it back.
        task = bar.add_task(first, total=None)
        yield lambda doing, done, total: bar.update(task, description=doing, completed=done, total=total)


def tracked(doing: str, items: Iterable[Item], total: int) -> Generator[Item, None, None]:
    """The items as they come, under a progress bar."""
    with progress(doing) as advance:
        advance(0, total)
        for done, item in enumerate(items, 1):
            yield item
            advance(done, total)
