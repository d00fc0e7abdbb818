"""Samples of more than 8 bits. Pillow reads no floating-point colour, and keeps one byte of 16-bit colour."""

import os
from collections.abc import Mapping
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from findling.shared import tiff
from findling.shared.arrays import Array
from findling.shared.limits import check_file_size, check_pixels
from findling.shared.srgb import split_channels

DARK = 72  # High bytes below this may be all that is left of a camera's 10 to 14 bits.


def may_be_deep(image: ImageFile.ImageFile) -> bool:
    """Whether its colour may have more bits than Pillow keeps. Ask before it is loaded."""
    deep = any(";16" in str(tile.args) or tile.codec_name in ("ppm", "jpeg2k") for tile in image.tile)
    return deep and image.mode in ("RGB", "RGBA")


def open_deep(file: IO[bytes], shallow: Image.Image) -> Image.Image:
    """A file that is no TIFF, with all its bits brought to 8."""
    return _image(_by_opencv(file, 0), shallow.info)


def open_deep_tiff(file: IO[bytes], frame: tiff.Frame) -> Image.Image:
    check_pixels(*frame.size)
    if frame.colours not in (tiff.WHITE_IS_ZERO, tiff.BLACK_IS_ZERO, tiff.RGB, tiff.LAB):
        raise UnidentifiedImageError
    info = {"icc_profile": frame.tags.get(ExifTags.Base.InterColorProfile)}
    if frame.has_deep_planes or (frame.kind, frame.bits) == ("f", 16):
        image = _image(tiff.read_plain(file, frame), info)
        image.getexif()[ExifTags.Base.Orientation] = frame.tags.get(ExifTags.Base.Orientation, 1)
        return image
    image = _image(_by_opencv(file, frame.number), info)  # It comes upright.
    inverted = frame.colours == tiff.WHITE_IS_ZERO and frame.bits > 8
    return image.point(lambda level: 255 - level) if inverted else image


def _by_opencv(file: IO[bytes], frame: int) -> Array:
    check_file_size(file.seek(0, os.SEEK_END))
    file.seek(0)
    contents = np.frombuffer(file.read(), np.uint8)
    _, frames = cv2.imdecodemulti(contents, cv2.IMREAD_UNCHANGED, range=(frame, frame + 1))
    if not frames:
        raise UnidentifiedImageError
    samples = np.atleast_3d(frames[0])
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]] if samples.shape[2] > 2 else samples


def _image(samples: Array, info: Mapping[Any, Any]) -> Image.Image:
    colour, alpha = split_channels(samples)
    image = Image.fromarray(colour if alpha is None else np.dstack([colour, alpha]))
    image.info = {key: info[key] for key in ("icc_profile", "exif") if info.get(key)}
    return image
