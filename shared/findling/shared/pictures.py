"""Finding and reading pictures. Whatever comes in, upright 8-bit sRGB comes out."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from findling.shared.arrays import Array, Bytes
from findling.shared.errors import InputError, NotFoundError
from findling.shared.products import Scene
from findling.shared.srgb import image_channels, split_channels

Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Array
"""A picture file's path or contents, a PIL image, or an array of (height, width) or (height, width, 1-4)."""

MAX_PIXELS = 250_000_000
CLEAR_GREY = 128  # What shows through a scene's clear pixels: black and white artwork both stand out on it.

# By Pillow's names, the commonest first. Its other readers include some that run outside programs.
FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png", ".apng"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm", ".pfm"),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "JPEG2000": (".jp2", ".j2k", ".jpf", ".jpx"),
    "ICO": (".ico",),
}
SUFFIXES = frozenset(suffix for suffixes in FORMATS.values() for suffix in suffixes)

_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below what phones take.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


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
    """The picture as displayed. `bgr` says that an array's channels are in OpenCV's order."""
    if isinstance(source, np.ndarray):
        pixels, alpha = split_channels(source, bgr=bgr)
    else:
        pixels, alpha = split_channels(_samples(source))
    return Picture(pixels, None if alpha is None or alpha.min() == 255 else alpha)


def read_scene(source: Source, *, bgr: bool = False) -> Scene:
    """The picture as displayed on grey, so that the colour hidden under clear pixels never matters."""
    picture = read_picture(source, bgr=bgr)
    if picture.alpha is None:
        return Scene(picture.pixels)
    front = Image.fromarray(picture.pixels)
    back = Image.new("RGB", front.size, (CLEAR_GREY,) * 3)
    return Scene(np.array(Image.composite(front, back, Image.fromarray(picture.alpha))))


def encode_png(array: Array) -> bytes:
    """A PNG file of booleans, or of 8-bit grey, RGB or RGBA."""
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG", compress_level=1)
    return file.getvalue()


def find_pictures(paths: Iterable[str | os.PathLike[str]]) -> FoundPictures:
    """The pictures at any depth in each folder, by name, and every other path as it is given.

    A path that is no folder is not checked here: reading it will say what is wrong with it.
    """
    files: list[Path] = []
    skipped: Counter[str] = Counter()
    for path in map(Path, paths):
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where it may not look.
            files.append(path)
            continue
        inside = list(_walk(path, frozenset()))
        pictures = [file for file in inside if file.suffix.lower() in SUFFIXES or file.is_dir()]
        if not pictures:
            raise InputError(f"{path}: no pictures in this folder")
        files += pictures
        skipped.update(file.suffix.lower() or "no extension" for file in sorted({*inside} - {*pictures}))
    return FoundPictures(tuple(dict.fromkeys(files)), skipped)


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """The visible files under `folder`. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir())]
    except OSError:
        yield folder  # Reading it will say what is wrong, and the other folders are still done.
        return
    for entry, is_folder in entries:
        if not entry.name.startswith(".") and entry.name.lower() not in _LITTER:
            yield from _walk(entry, ancestors | {real}) if is_folder else [entry]


def _samples(source: str | os.PathLike[str] | bytes | Image.Image) -> Array:
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise InputError(
            f"a picture must be a path, bytes, a PIL image or an array, not {type(source).__name__}"
        )
    try:
        if isinstance(source, Image.Image):
            return _decode(source)
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            return _decode_file(file)
    except MemoryError:
        raise
    except Exception as error:  # Decoders meet damage with every kind of exception.
        name = "" if isinstance(source, bytes | Image.Image) else f"{os.fspath(source)}: "
        kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
        raise kind(name + _cause(error)) from error


def _decode_file(file: IO[bytes]) -> Array:
    if file.seekable() and not file.seek(0, os.SEEK_END):  # Pillow rewinds, and buffers a pipe.
        raise InputError("the file is empty")
    image = Image.open(file, formats=list(FORMATS))
    deep_colour = any("RGB;16" in str(tile.args) for tile in image.tile)
    samples = _decode(image)
    if deep_colour and samples.max() < 64:
        # Pillow keeps the high byte of 16-bit colour, which is little of a camera's 10 to 14 bits.
        file.seek(0)
        deep = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
        return np.asarray(deep)[..., ::-1]
    return samples


def _decode(image: Image.Image) -> Array:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{image.width}x{image.height} pixels is {_TOO_LARGE}")
    image.load()  # Some formats turn themselves upright here, and drop the tag.
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image_channels(image if turn is None else image.transpose(turn))


def _cause(error: Exception) -> str:
    match error:
        case InputError():
            return str(error)
        case Image.DecompressionBombError():
            return f"the picture is {_TOO_LARGE}"
        case UnidentifiedImageError():
            return "not a picture in a format that Findling reads"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return f"the picture is damaged or cut off ({' '.join(str(error).split())})"
