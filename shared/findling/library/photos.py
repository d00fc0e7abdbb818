"""Many views from one photo: it is read, sent and decoded once, however many boxes are drawn on it."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from findling.library.examples import Example, blaming, cut_view
from findling.library.reports import Failure
from findling.library.versions import Original
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.pictures import Page, Picture, read_picture
from findling.shared.views import View

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Decoded: TypeAlias = Callable[[], Picture]


def spread_by_photo(
    work: Callable[[Item, Decoded], Outcome],
    items: Sequence[Item],
    photo: Callable[[Item], Hashable],
    decode: Callable[[Item], Picture],
    context: Context,
) -> list[Outcome]:
    """As `Context.spread`. Items of one `photo` share its pixels, which are decoded if one asks for them."""
    groups: dict[Hashable, list[int]] = {}
    for index, item in enumerate(items):
        groups.setdefault(photo(item), []).append(index)

    def work_on(group: list[int]) -> list[tuple[int, Outcome]]:
        decoded = _Once(lambda: decode(items[group[0]]))
        return context.spread(lambda index: (index, work(items[index], decoded)), group)

    outcomes = dict(pair for pairs in context.spread(work_on, list(groups.values())) for pair in pairs)
    return [outcomes[index] for index in range(len(items))]


def cut_views(examples: Sequence[Example], context: Context) -> list[View]:
    """The views of examples that have both their names. One that cannot be used raises `InputError`."""

    def cut(example: Example, decoded: Decoded) -> View:
        with blaming(example.label):
            return cut_view(example, decoded())

    return spread_by_photo(cut, examples, _photo, lambda e: read_picture(e.picture, bgr=e.bgr), context)


def read_in_batches(
    examples: Sequence[Example], views: int, size: int, on_failure: Callable[[int, Failure], None]
) -> Iterator[dict[int, Original]]:
    """The examples' files by their places, about so many views or bytes at a time. Photos stay whole."""
    batch: dict[int, Original] = {}
    held, last = 0, 0
    for index, example in enumerate(examples):
        sibling = batch[last] if batch and _photo(examples[last]) == _photo(example) else None
        if held - len(sibling.picture if sibling else b"") >= size or (len(batch) >= views and not sibling):
            yield batch
            batch, held = {}, 0
        try:
            with blaming(example.label):
                original = Original.read(example, sibling)
        except InputError as error:
            on_failure(index, Failure(example.label, str(error)))
        else:
            held += len(original.mask or b"") + (0 if sibling and batch else len(original.picture))
            batch[last := index] = original
    if batch:
        yield batch


def _photo(example: Example) -> Hashable:
    picture = example.picture
    if isinstance(picture, str | os.PathLike):
        return os.fspath(picture)
    return picture if isinstance(picture, bytes | Page) else (id(picture), example.bgr)


class _Once:
    """Threads that ask at once wait for one decoding, and a damaged file is tried only once too."""

    def __init__(self, decode: Decoded) -> None:
        self._decode, self._lock = decode, threading.Lock()
        self._outcome: Picture | InputError | None = None

    def __call__(self) -> Picture:
        with self._lock:
            try:
                self._outcome = self._outcome or self._decode()
            except InputError as error:
                self._outcome = error
        if isinstance(self._outcome, InputError):
            raise self._outcome.with_traceback(None)
        return self._outcome
