"""From an open file to the samples of one of its pages, upright. Its contents decide its format."""

import os
import re
from itertools import islice
from typing import IO

import cv2
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from findling.shared.arrays import Array
from findling.shared.avif import open_avif
from findling.shared.errors import InputError
from findling.shared.limits import MAX_PIXELS, TOO_MANY_PIXELS, check_pages, check_pixels
from findling.shared.srgb import image_channels
from findling.shared.tiff import page_frames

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
    if _begins(file, _TIFF) and (count := len(list(page_frames(file)))) > 1:
        return count
    return None


def decode_file(file: IO[bytes], page: int = 1) -> Array:
    if not file.seek(0, os.SEEK_END):
        raise InputError("the file is empty")
    if _begins(file, _PDF):
        from findling.shared import pdf

        return pdf.render_page(file, page)
    frame = _frame_of(file, page)
    if _begins(file, _AVIF):
        file.seek(0)
        return decode_image(*open_avif(file.read()))
    image = Image.open(file, formats=list(FORMATS))
    if frame:
        image.seek(frame)
    deep_colour = any("RGB;16" in str(tile.args) for tile in image.tile)
    samples = decode_image(image)
    if deep_colour and samples.max() < 64:
        # Pillow keeps the high byte of 16-bit colour, which is little of a camera's 10 to 14 bits.
        file.seek(0)
        flags, only = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR, (frame, frame + 1)
        _, (deep,) = cv2.imdecodemulti(np.frombuffer(file.read(), np.uint8), flags, range=only)
        return np.asarray(deep)[..., ::-1]
    return samples


def decode_image(image: Image.Image, crop: tuple[int, int, int, int] | None = None) -> Array:
    check_pixels(*image.size)
    image.load()  # Some formats turn themselves upright here, and drop the tag.
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    image = image.crop(crop) if crop else image
    return image_channels(image if turn is None else image.transpose(turn))


def cause_of(error: Exception) -> str:
    """Why decoding failed, for the user."""
    match error:
        case InputError():
            return str(error)
        case Image.DecompressionBombError():
            return f"the picture is {TOO_MANY_PIXELS}"
        case UnidentifiedImageError():
            return "not a picture in a format that Findling reads"
        case OSError(strerror=str(reason)):
            return reason.lower()
    return f"the picture is damaged or cut off ({' '.join(str(error).split())})"


def _begins(file: IO[bytes], signature: re.Pattern[bytes]) -> bool:
    file.seek(0)
    return bool(signature.match(file.read(1024)))


def _frame_of(file: IO[bytes], page: int) -> int:
    if page == 1:
        return 0
    frames = page_frames(file) if page > 1 and _begins(file, _TIFF) else ()
    if (frame := next(islice(frames, abs(page - 1), None), None)) is None:
        raise InputError(f"there is no page {page}")
    return frame
