"""What collections tell their callers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from findling.library.reports import Failure
from findling.shared.products import Detections


class CollectionInfo(NamedTuple):
    name: str
    pictures: int
    index_bytes: int


class File(NamedTuple):
    """A picture's file, as it was when it was indexed."""

    path: str
    """Absolute, on the machine that indexed it."""
    size: int = 0
    stamp: str = ""
    """Changes whenever the file does. Empty if it needs indexing whether it changes or not."""
    mount: str = ""
    """The nearest mount point or link above it, whose absence is no deletion."""
    hash: str = ""


@dataclass(frozen=True)
class IndexReport:
    """How many files met each fate."""

    encoded: int = 0
    """New or changed."""
    recognised: int = 0
    """Moved, copied or touched: their contents were in the index already."""
    unchanged: int = 0
    forgotten: int = 0
    away: int = 0
    """Kept, though their folder is out of reach."""
    failed: tuple[Failure, ...] = ()


class Look(NamedTuple):
    """What was seen in one picture."""

    path: str
    page: int | None
    size: tuple[int, int] = (0, 0)
    detections: Detections = ()
    worked_ms: float = 0.0
    error: str | None = None
    """Why it could not be verified, in one line that names it."""


@dataclass(frozen=True)
class Haul:
    """The outcome of a search."""

    hits: tuple[Look, ...]
    """Best first."""
    unverified: tuple[Look, ...]
    """Candidates whose files could not be read, the likeliest first."""
    pictures: int
    """How many the collection has."""
    checked: int
    """How many of them were looked at."""
    stopped_early: bool
    """Whether a limit on the hits ended it, where it would else have looked further."""

    @classmethod
    def of(cls, looks: Sequence[Look], pictures: int, checked: int, stopped_early: bool) -> "Haul":
        """From the hits and the unverified together."""
        hits = tuple(look for look in looks if look.error is None)
        return cls(hits, tuple(look for look in looks if look.error), pictures, checked, stopped_early)
