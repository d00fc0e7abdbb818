"""Examples as users give them, and the names that they get."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TypeAlias, TypeGuard

import numpy as np
from PIL import Image

from findling.shared.errors import InputError, NotFoundError
from findling.shared.extent import object_mask
from findling.shared.pictures import Source, find_pictures, read_picture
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
    """A picture of the same size, bright or opaque on the object."""
    box: Sequence[float] | None = None
    """x, y, width and height of the part of the picture that holds the object."""
    bgr: bool = False
    """Whether the picture is an array in OpenCV's order of channels."""
    origin: str | None = None
    """Where a picture in memory came from, for messages."""

    def __post_init__(self) -> None:
        if isinstance(self.picture, str | os.PathLike):
            for field in ("object", "view"):
                if getattr(self, field) is None:
                    super().__setattr__(field, Path(self.picture).stem)

    @property
    def label(self) -> str:
        """What messages call it."""
        if isinstance(self.picture, str | os.PathLike):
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
    gathered, taken = [], set()
    for given in many:
        example = given if isinstance(given, Example) else Example(given)  # type: ignore[arg-type]
        if example.view is not None and (example.object, example.view) in taken:
            names = (f"{example.view} ({number})" for number in count(2))
            example = replace(example, view=next(v for v in names if (example.object, v) not in taken))
        taken.add((example.object, example.view))
        gathered.append(example)
    return gathered


def numbered(examples: Examples) -> list[Example]:
    """A finder's examples. One with no file and no names is called by its place among the others."""
    named = [
        replace(e, object=e.object or f"object-{n}", view=e.view or f"view-{n}", origin=e.label)
        for n, e in enumerate(gather(examples), 1)
    ]
    if not named:
        raise InputError("a finder needs at least one example")
    return named


def cut_view(example: Example) -> View:
    """Read an example that has both its names, and cut its object out."""
    picture = read_picture(example.picture, bgr=example.bgr)
    mask = object_mask(picture, mask=example.mask, box=example.box)
    return View.cut(str(example.object), str(example.view), picture.pixels, mask)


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
