"""What a library tells its callers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from findling.shared.errors import FindlingError

Progress: TypeAlias = Callable[[int, int], object]
"""Takes how many examples are done, and how many there are. Calls come in order, from any thread."""


class StoreError(FindlingError):
    """The store cannot be reached, read or written."""


class ViewName(NamedTuple):
    object: str
    view: str


class Failure(NamedTuple):
    example: str
    """Its file, or else its names."""
    reason: str
    """One line, which names the example too."""


@dataclass(frozen=True)
class AddReport:
    """What became of each example."""

    added: tuple[ViewName, ...] = ()
    replaced: tuple[ViewName, ...] = ()
    unchanged: tuple[ViewName, ...] = ()
    failed: tuple[Failure, ...] = ()


class CatalogInfo(NamedTuple):
    name: str
    objects: int
    views: int
    version: int
    """Counts the changes to the catalog, from 1."""


class ObjectInfo(NamedTuple):
    name: str
    views: tuple[str, ...]
    """The names of its views, sorted."""
