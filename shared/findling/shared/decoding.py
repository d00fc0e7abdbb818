"""From an open file to the samples of one of its pages, upright. Its contents decide its format."""

import math
import os
import re
from collections.abc import Callable
from functools import partial
from typing import IO

import pi_heif
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from findling.shared.arrays import Array
from findling.shared.avif import open_avif
from findling.shared.deep import DARK, may_be_deep, open_deep, open_deep_tiff
from findling.shared.errors import InputError, NotFoundError
from findling.shared.limits import MAX_PIXELS, TOO_MANY_PIXELS, LimitError, check_pages, check_pixels
from findling.shared.srgb import image_channels
from findling.shared.tiff import Frame, page_frames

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

# Beginnings that only a picture has. TIFF's is not one: a camera's raw files share it.
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftyp(avif|hei[cx]|mif1)", re.DOTALL)
_AVIF = re.compile(rb"....ftyp(....){0,8}?avi[fs]", re.DOTALL)
_JPEG = re.compile(rb"\xff\xd8\xff")
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_PDF = re.compile(rb"[^\0]*?%PDF-\d")  # Viewers pass over text before it, as mail and web servers leave.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below what phones take.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def is_picture(file: IO[bytes]) -> bool:
    return _begins(file, _PICTURE)


def count_pages(file: IO[bytes]) -> int | None:
    """None for a file that is just one picture, or an animation."""
    if _begins(file, _PDF):
        from findling.shared import pdf

        check_pages(count := pdf.count_pages(file))
        return count
    if _begins(file, _TIFF) and (count := sum(1 for _ in page_frames(file))) > 1:
        return count
    return None


def claimed_pixels(file: IO[bytes], page: int = 1) -> int:
    """How many pixels a page's header claims, which is checked against the limit. A PDF's claims none."""
    if _begins(file, _PDF):
        return 0
    size = _frame(file, page).size if _begins(file, _TIFF) else Image.open(file, formats=list(FORMATS)).size
    check_pixels(*size)
    return math.prod(size)


def decode_reduced(file: IO[bytes], pixels: int) -> tuple[Array, tuple[int, int]] | None:
    """A JPEG at a half, a quarter or an eighth, if that keeps so many pixels; and its displayed size."""
    if not _begins(file, _JPEG):
        return None
    image = Image.open(file, formats=["JPEG"])
    check_pixels(*(size := image.size))
    sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    share = min(1, math.sqrt(pixels / math.prod(size)))
    image.draft(None, (math.ceil(share * size[0]), math.ceil(share * size[1])))
    return decode_image(image), size[::-1] if sideways else size


def decode_file(file: IO[bytes], page: int = 1) -> Array:
    if not file.seek(0, os.SEEK_END):
        raise InputError("the file is empty")
    if _begins(file, _PDF):
        from findling.shared import pdf

        return pdf.render_page(file, page)
    if _begins(file, _TIFF):
        return _decode_tiff(file, _frame(file, page))
    if page != 1:
        raise InputError(f"there is no page {page}")
    if _begins(file, _AVIF):
        file.seek(0)
        return decode_image(*open_avif(file.read()))
    image = Image.open(file, formats=list(FORMATS))
    _widen_clear_grey(image)
    return _decode_at_depth(image, lambda: open_deep(file, image))


def decode_image(image: Image.Image, crop: tuple[int, int, int, int] | None = None) -> Array:
    check_pixels(*image.size)
    image.load()  # Some formats turn themselves upright here, and drop the tag.
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = image.crop(crop) if crop else image
    return image_channels(image if turn is None else image.transpose(turn))


def explained(error: Exception, prefix: str) -> InputError:
    """Why decoding failed, for the user."""
    match error:
        case InputError():
            return type(error)(f"{prefix}{error}")
        case Image.DecompressionBombError():
            return LimitError(f"{prefix}the picture is {TOO_MANY_PIXELS}")
        case UnidentifiedImageError():
            return InputError(f"{prefix}not a picture in a format that Findling reads")
        case OSError(strerror=str(reason)):
            kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
            return kind(prefix + reason.lower())
    return InputError(f"{prefix}the picture is damaged or cut off ({' '.join(str(error).split())})")


def _begins(file: IO[bytes], signature: re.Pattern[bytes]) -> bool:
    file.seek(0)
    return bool(signature.match(file.read(1024)))


def _frame(file: IO[bytes], page: int) -> Frame:
    for number, frame in enumerate(page_frames(file), 1):
        if number == page:
            return frame
    raise InputError(f"there is no page {page}")


def _decode_tiff(file: IO[bytes], frame: Frame) -> Array:
    deep = partial(open_deep_tiff, file, frame)
    if frame.misleads_pillow:
        return decode_image(deep())
    try:
        image = Image.open(file, formats=["TIFF"])
        image.seek(frame.number)
    except (UnidentifiedImageError, SyntaxError):  # The second is how a later frame says the same.
        return decode_image(deep())
    return decode_image(image) if frame.has_deep_planes else _decode_at_depth(image, deep)


def _decode_at_depth(image: ImageFile.ImageFile, deep: Callable[[], Image.Image]) -> Array:
    suspect = may_be_deep(image)
    samples = decode_image(image)
    return decode_image(deep()) if suspect and samples[..., :3].max() < DARK else samples


def _widen_clear_grey(image: ImageFile.ImageFile) -> None:
    """Pillow widens a PNG's 2 or 4 bits of grey to 8, but not the level that stands for clear."""
    if image.format == "PNG" and "transparency" in image.info:
        image.info["transparency"] *= {"L;2": 85, "L;4": 17}.get(str(image.tile[0].args), 1)
