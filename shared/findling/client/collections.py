"""Collections of pictures: one interface, wherever they live."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, Unpack, overload

from PIL import Image

from findling.client.contact_sheets import contact_sheet
from findling.client.queries import Wishes, query_of
from findling.client.results import Result
from findling.library.collections.reports import Haul, IndexReport, Look
from findling.library.collections.syncing import Keeper, forget_under, synchronise
from findling.library.examples import Examples
from findling.library.reports import Progress
from findling.library.versions import checked_name
from findling.shared.arrays import Bytes
from findling.shared.errors import InputError
from findling.shared.pictures import File, Page, Source
from findling.shared.query import Query

Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True, eq=False)
class Hits(Sequence[Result]):
    """A result for each picture that shows the object, best first. It is falsy when there are none."""

    results: tuple[Result, ...]
    unverified: tuple[Result, ...]
    """Candidates whose files could not be read, the likeliest first. Each has an `error`."""
    pictures: int
    """How many the collection has."""
    checked: int
    """How many of them were looked at."""
    stopped_early: bool
    """Whether `top` ended the search, where it would else have looked further."""

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self.results[index]

    def contact_sheet(self) -> Image.Image:
        """The best hits side by side, each cut from its picture, which is read again."""
        return contact_sheet(self.results)


class Collection(ABC):
    """Pictures that are indexed once and searched often. It is safe across threads and processes.

    It exists from its first `index`. Until then, all else raises `NotFoundError`.
    """

    def __init__(self, name: str) -> None:
        self.name = checked_name("a collection", name)

    def index(
        self, folders: Paths, *, jobs: int | None = None, on_progress: Progress | None = None
    ) -> IndexReport:
        """Bring the collection up to date with these folders or files, and leave the rest of it alone.

        A file that cannot be read is reported. If it is interrupted, the same call resumes it.
        """
        return synchronise(self._keeper(_checked("jobs", jobs)), _listed(folders), on_progress)

    def forget(self, folders: Paths) -> int:
        """Drop these folders or files, whether they exist or not, and tell how many files that was."""
        return forget_under(self._keeper(None), _listed(folders))

    def search(
        self,
        examples: Examples | None = None,
        *,
        catalog: str | None = None,
        top: int | None = None,
        jobs: int | None = None,
        on_progress: Progress | None = None,
        **wishes: Unpack[Wishes],
    ) -> Hits:
        """The pictures that show one object: that of the examples, or of a catalog.

        If either has several, `objects` names the one. With `top`, it stops once it has so many hits.
        """
        if (examples is None) == (catalog is None):
            raise InputError("a search needs examples or a catalog, and not both")
        haul = self._search(
            examples,
            catalog or "",
            query_of(wishes),
            _checked("top", top),
            _checked("jobs", jobs),
            on_progress,
        )
        hits, unverified = (tuple(map(self._result, some)) for some in (haul.hits, haul.unverified))
        return Hits(hits, unverified, haul.pictures, haul.checked, haul.stopped_early)

    @abstractmethod
    def paths(self) -> list[str]:
        """Those of its files, which are absolute."""

    @abstractmethod
    def remove(self) -> None:
        """Delete the collection. No original is touched."""

    @abstractmethod
    def _keeper(self, jobs: int | None) -> Keeper: ...

    @abstractmethod
    def _search(
        self,
        examples: Examples | None,
        catalog: str,
        query: Query,
        top: int | None,
        jobs: int | None,
        on_progress: Progress | None,
    ) -> Haul: ...

    @abstractmethod
    def _source(self, path: str) -> File:
        """What a result is drawn on."""

    def _result(self, look: Look) -> Result:
        path, page, size, detections, worked_ms, error = look
        return _Hit(path, *size, worked_ms, detections, error, page=page, fetch=partial(self._source, path))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _Hit(Result):
    """A result whose picture is fetched only if it is drawn on."""

    fetch: Callable[[], File]

    def _pixels(self, scene: Source | None, bgr: bool) -> Bytes:
        if scene is None and self.error is None:
            scene = Page(self.fetch(), self.page) if self.page else self.fetch()
        return super()._pixels(scene, bgr)


def _listed(paths: Paths) -> list[str | os.PathLike[str]]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _checked(name: str, count: int | None) -> int | None:
    if count is not None and count < 1:
        raise InputError(f"{name} must be 1 or more, not {count}")
    return count and min(count, 2**31)
