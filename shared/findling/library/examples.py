"""Examples as users give them, and the names that they get."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeAlias, TypeGuard

import numpy as np
from PIL import Image

from findling.shared.errors import InputError, NotFoundError
from findling.shared.extent import object_mask
from findling.shared.limits import MAX_VIEWS, LimitError
from findling.shared.negatives import known_as
from findling.shared.pictures import Picture, Source, find_pictures, read_picture
from findling.shared.sketches import sketch_view
from findling.shared.views import View


@dataclass(frozen=True, eq=False)
class Example:
    """A picture of an object. Nothing is read until it is used."""

    picture: Source
    object: str | None = None
    """The object's name. By default, the stem of the picture's file."""
    view: str | None = None
    """The name of this view of the object. By default, the stem of the picture's file."""
    mask: Source | None = None
    """A picture of the same size or of the box's, bright or opaque on the object."""
    box: Sequence[float] | None = None
    """x, y, width and height of the part of the picture that holds the object."""
    bgr: bool = False
    """Whether the picture is an array in OpenCV's order of channels."""
    origin: str | None = None
    """What messages call it, such as where a picture in memory came from."""
    negative: bool = False
    """Whether it shows a look-alike, which is never reported. It may have the name of what it resembles."""
    sketch: bool = False
    """Whether it is a line drawing of the object, of which only the lines count."""

    def __post_init__(self) -> None:
        if isinstance(self.picture, str | os.PathLike):
            for field in ("object", "view"):
                if getattr(self, field) is None:
                    super().__setattr__(field, Path(self.picture).stem)

    @property
    def label(self) -> str:
        """What messages call it."""
        if isinstance(self.picture, str | os.PathLike) and not self.origin:
            return os.fspath(self.picture)
        return self.origin or "/".join(filter(None, (self.object, self.view))) or "example"


Examples: TypeAlias = Example | Source | Iterable[Example | Source]


def examples_in(folder: str | os.PathLike[str]) -> Iterator[Example]:
    """The examples of FOLDER/OBJECT/any-picture, at any depth, and of FOLDER/OBJECT.jpg.

    A view is named by its path below OBJECT. It keeps its suffix only if another has taken the rest.
    """
    root = Path(folder)
    if not root.is_dir():
        raise NotFoundError(f"{root}: no such folder")
    taken = set()
    for file in find_pictures([root]).files:
        first, *rest = file.relative_to(root).parts
        object, path = (first, Path(*rest)) if rest else (file.stem, Path(first))
        view = path.with_suffix("").as_posix()
        yield Example(file, object, path.as_posix() if (object, view) in taken else view)
        taken.add((object, view))


def gather(examples: Examples) -> list[Example]:
    """One or many examples or bare pictures, as examples in which no two views have the same names."""
    many = examples if isinstance(examples, Iterable) and not is_source(examples) else [examples]
    listed = list(islice(many, MAX_VIEWS + 1))
    check_views(len(listed))
    gathered, taken, repeats = [], set(), Counter[object]()
    for given in listed:
        example = given if isinstance(given, Example) else Example(given)  # type: ignore[arg-type]
        owner, view = (example.object, example.negative), example.view
        while view is not None and (owner, view) in taken:
            repeats[owner, example.view] += 1
            view = f"{example.view} ({repeats[owner, example.view] + 1})"
        taken.add((owner, view))
        gathered.append(example if view == example.view else replace(example, view=view))
    return gathered


def check_views(count: int) -> None:
    if count > MAX_VIEWS:
        raise LimitError(f"that makes more than the limit of {MAX_VIEWS:,} views in one catalog")


def numbered(examples: Examples) -> list[Example]:
    """A finder's examples. One with no file and no names is called by its place among the others."""
    named = [
        replace(e, object=e.object or f"object-{n}", view=e.view or f"view-{n}", origin=e.label)
        for n, e in enumerate(gather(examples), 1)
    ]
    if all(example.negative for example in named):
        raise InputError("a finder needs at least one example that is no negative")
    return named


def cut_view(example: Example, picture: Picture | None = None) -> View:
    """Cut the object out of an example that has both its names. `picture` is its own, if that is at hand."""
    picture = picture or read_picture(example.picture, bgr=example.bgr)
    names = known_as(str(example.object), example.negative), str(example.view)
    if example.sketch:
        return sketch_view(*names, picture, mask=example.mask, box=example.box)
    return View.cut(*names, picture.pixels, object_mask(picture, mask=example.mask, box=example.box))


def is_source(value: object) -> TypeGuard[Source]:
    """Whether this is one picture, though strings, bytes and arrays can be iterated."""
    return isinstance(value, str | os.PathLike | bytes | Image.Image | np.ndarray)


@contextmanager
def blaming(label: str) -> Iterator[None]:
    """Have an `InputError` say which picture it is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{label}: "):
            raise
        raise type(error)(f"{label}: {error}") from error
