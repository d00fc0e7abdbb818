"""Finding and reading pictures. Whatever comes in, upright 8-bit sRGB comes out."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TypeAlias, TypeGuard

import numpy as np
from PIL import Image

from findling.shared.arrays import Array, Bytes
from findling.shared.decoding import (
    FORMATS,
    claimed_pixels,
    count_pages,
    decode_file,
    decode_image,
    decode_reduced,
    explained,
    is_picture,
)
from findling.shared.errors import InputError
from findling.shared.limits import MAX_FILE_BYTES, LimitError, check_file_size, check_pixels
from findling.shared.products import Scene
from findling.shared.srgb import split_channels

CLEAR_GREY = 128  # What shows through a scene's clear pixels: black and white artwork both stand out on it.
SUFFIXES = frozenset(suffix for suffixes in FORMATS.values() for suffix in suffixes)

_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})

File: TypeAlias = str | os.PathLike[str] | bytes
"""A file's path, or its contents."""


@dataclass(frozen=True)
class Page:
    """One page of a PDF or a TIFF. Nothing is read until it is used."""

    file: File = field(repr=False)
    number: int
    """From 1."""


Source: TypeAlias = File | Page | Image.Image | Array
"""A picture file, a page of one, a PIL image, or an array of (height, width) or (height, width, 1-4)."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Bytes
    """(height, width, 3) sRGB, upright as displayed."""
    alpha: Bytes | None = None
    """(height, width) opacity. None if the picture is wholly opaque."""


@dataclass(frozen=True)
class FoundPictures:
    files: tuple[Path, ...]
    skipped: Counter[str]
    """How many other visible files there were, by kind: ".txt", or "no extension"."""


def read_picture(source: Source, *, bgr: bool = False) -> Picture:
    """The picture as displayed, or a file's first page. `bgr` says that an array is in OpenCV's order."""
    pixels, alpha = split_channels(_samples(source), bgr=bgr and isinstance(source, np.ndarray))
    return Picture(pixels, None if alpha is None or alpha.min() == 255 else alpha)


def read_scene(source: Source, *, bgr: bool = False) -> Scene:
    """The picture as displayed on grey, so that the colour hidden under clear pixels never matters.

    A file of several pages is refused, so that none of them is passed over in silence: see `pages_of`.
    """
    if (count := len(pages_of(source))) > 1:
        raise InputError(f"the file has {count} pages, and a scene is one: give a page, or use find_all")
    picture = read_picture(source, bgr=bgr)
    if picture.alpha is None:
        return Scene(picture.pixels)
    front = Image.fromarray(picture.pixels)
    back = Image.new("RGB", front.size, (CLEAR_GREY,) * 3)
    return Scene(np.array(Image.composite(front, back, Image.fromarray(picture.alpha))))


def read_reduced(source: Source, pixels: int) -> tuple[Scene, tuple[int, int]]:
    """The scene with at least so many pixels, but smaller if that is quicker to decode; and its full size."""
    if _can_peek(source):
        with _opened(source) as file:
            check_file_size(file.seek(0, os.SEEK_END))
            if reduced := decode_reduced(file, pixels):
                return read_scene(reduced[0]), reduced[1]
    scene = read_scene(source)
    return scene, scene.size


def pages_of(source: Source) -> list[Source]:
    """A `Page` for each page of a PDF or of a TIFF with several, and any other picture as it is.

    It decodes no pixels. A file with too many pages, or none that can be listed, raises `InputError`.
    """
    if not _can_peek(source):
        return [source]
    with _opened(source) as file:
        count = count_pages(file)
    return [Page(source, number) for number in range(1, count + 1)] if count else [source]


def pixels_of(source: Source) -> int:
    """How many pixels a file says that it has, or 0 if that takes more than its header to tell.

    One past a limit raises `LimitError`. What else is wrong with it, reading it will say.
    """
    whole, page = (source.file, source.number) if isinstance(source, Page) else (source, None)
    if not _can_peek(whole):
        return 0
    try:
        with _opened(whole, page) as file:
            if page is None:
                count_pages(file)
                check_file_size(file.seek(0, os.SEEK_END))
            return claimed_pixels(file, page or 1)
    except LimitError:
        raise
    except InputError:
        return 0


def page_name(name: str, page: int | None) -> str:
    """What messages call a page of a file: "report.pdf#page=2", as a link to it would."""
    return name if page is None else f"{name}#page={page}"


def split_page_name(whole: str) -> tuple[str, int | None]:
    """The reverse of `page_name`."""
    parts = re.fullmatch(r"(.*)#page=([1-9][0-9]{0,8})", whole, re.DOTALL)
    return (parts[1], int(parts[2])) if parts else (whole, None)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A picture file byte for byte. One past the limit is refused unread."""
    with _opened(path) as file:
        return read_stream(file)


def read_stream(file: IO[bytes]) -> bytes:
    """The rest of an open picture file, or all that comes through a pipe, if that is within the limit."""
    if file.seekable():
        start = file.tell()
        check_file_size(file.seek(0, os.SEEK_END) - start)
        file.seek(start)
    contents = io.BytesIO()
    while chunk := file.read(MAX_FILE_BYTES // 1000):
        contents.write(chunk)
        check_file_size(contents.tell())
    return contents.getvalue()


def encode_png(array: Array) -> bytes:
    """A PNG file of booleans, of 16-bit grey, or of 8-bit grey, RGB or RGBA."""
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG", compress_level=1)
    return file.getvalue()


def find_pictures(paths: Iterable[str | os.PathLike[str]], *, documents: bool = False) -> FoundPictures:
    """The pictures at any depth in each folder, by name, and every other path as it is given.

    PDFs count with `documents`: they are scenes, but one that lies among examples is no view.
    A path that is no folder is not checked here: reading it will say what is wrong with it.
    """
    suffixes = SUFFIXES | {".pdf"} if documents else SUFFIXES
    files: list[Path] = []
    skipped: Counter[str] = Counter()
    for path in map(Path, paths):
        if not _is_folder(path):
            files.append(path)
            continue
        before = len(files)
        for file in _walk(path, frozenset()):
            if (suffix := file.suffix.lower()) in suffixes or _is_folder(file) or _is_misnamed(file):
                files.append(file)
            else:
                skipped[suffix or "no extension"] += 1
        if len(files) == before:
            raise InputError(f"{path}: no pictures in this folder")
    return FoundPictures(tuple(dict.fromkeys(files)), skipped)


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """The visible files under `folder`. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    try:
        entries = sorted((entry.name, _is_folder(entry)) for entry in os.scandir(folder))
    except OSError:
        yield folder  # Reading it will say what is wrong, and the other folders are still done.
        return
    for name, is_folder in entries:
        if not name.startswith(".") and name.lower() not in _LITTER:
            yield from _walk(folder / name, ancestors | {real}) if is_folder else [folder / name]


def _is_folder(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises where it may not look.


def _is_misnamed(path: Path) -> bool:
    """Whether this is a picture under another extension, or none. A leftover such as a.jpg.bak is not."""
    if _is_file(path) and not any(suffix in path.name.lower() for suffix in SUFFIXES):
        with suppress(OSError), path.open("rb") as file:
            return is_picture(file)
    return False


def _can_peek(source: Source) -> TypeGuard[File]:
    """Whether this is a file that can be read twice, as a pipe cannot."""
    return isinstance(source, bytes) or (isinstance(source, str | os.PathLike) and _is_file(source))


def _is_file(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises where it may not look.


def _samples(source: Source) -> Array:
    match source:
        case np.ndarray():
            check_pixels(*(*source.shape, 1, 1)[1::-1])
            return source
        case Image.Image():
            with _explained(""):
                return decode_image(source)
        case Page():
            with _opened(source.file, source.number) as file:
                return decode_file(file, source.number)
        case str() | os.PathLike() | bytes():
            with _opened(source) as file:
                check_file_size(file.seek(0, os.SEEK_END))
                return decode_file(file)
    raise InputError(f"a picture must be a path, bytes, a PIL image or an array, not {type(source).__name__}")


@contextmanager
def _opened(source: File, page: int | None = None) -> Iterator[IO[bytes]]:
    """The file, in which one can seek. Whatever goes wrong while it is open is blamed on it."""
    if isinstance(source, bytes):
        with _explained(""):
            yield io.BytesIO(source)
    else:
        with _explained(f"{page_name(os.fspath(source), page)}: "), Path(source).open("rb") as file:
            yield file if file.seekable() else io.BytesIO(read_stream(file))


@contextmanager
def _explained(prefix: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Decoders meet damage with every kind of exception.
        raise explained(error, prefix) from error
