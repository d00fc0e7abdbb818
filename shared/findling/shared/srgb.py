"""From any depth, channel layout and colour space to 8-bit sRGB."""

import io
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

from findling.shared.arrays import Array, Bytes
from findling.shared.errors import InputError

SENSOR_BITS = (8, 10, 12, 14, 16)
FLOAT_OVERSHOOT = 2.0  # Filtering takes a picture of 0 to 1 a little past 1, but never this far.
BAND = 1 << 20  # Pixels.
SAME_COLOUR = 3  # Of 255. The many profiles of sRGB differ by this much.


def image_channels(image: Image.Image) -> Array:
    """The grey or sRGB samples of an image of any mode, with its alpha last if it has any."""
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255.
        grey, clear = np.array(image), image.info.get("transparency")
        return grey if clear is None else np.dstack([grey, (grey != clear) * np.uint8(255)])
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if (profile := image.info.get("icc_profile")) and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    return _as_array(image.convert("RGB") if image.mode == "CMYK" else image)


def _as_array(image: Image.Image) -> Bytes:
    """In bands, since `np.array` holds two more copies of all that it is given."""
    array = np.empty((image.height, image.width, len(image.getbands())), np.uint8)
    rows = max(1, BAND // image.width)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        array[top : top + rows] = np.atleast_3d(np.asarray(band))
    return array


def split_channels(array: Array, *, bgr: bool = False) -> tuple[Bytes, Bytes | None]:
    """The (height, width, 3) RGB and the alpha of grey or colour samples, with or without alpha."""
    planes = array[..., None] if array.ndim == 2 else array
    if planes.ndim != 3 or not 1 <= planes.shape[2] <= 4 or not planes.size:
        raise InputError(f"an array must be (height, width) or (height, width, 1 to 4), not {array.shape}")
    if planes.dtype.kind not in "buif":
        raise InputError(f"an array must hold numbers, not {planes.dtype}")
    count = 3 if planes.shape[2] >= 3 else 1
    colour = _eight_bit(planes[..., :count])
    alpha = _eight_bit(planes[..., count]) if planes.shape[2] > count else None
    if count == 1 or bgr:
        colour = np.asarray(cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB if count == 1 else cv2.COLOR_BGR2RGB))
    return colour, alpha


def _eight_bit(samples: Array) -> Bytes:
    if samples.dtype != np.uint8:
        levels = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
        levels *= 255 / _white(float(levels.max()), whole=samples.dtype.kind in "ui")
        samples = levels.round(out=levels).clip(0, 255, out=levels)
    # numba would compile each kernel again for a read-only or strided array.
    return np.require(samples, np.uint8, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def _white(brightest: float, whole: bool) -> float:
    """Cameras store 10, 12 or 14 bits in 16 without saying so: take the least range that holds them."""
    if not whole and brightest < FLOAT_OVERSHOOT:
        return 1.0
    slack = 1.125 if whole else 1.25  # Lossy compression and filters overshoot.
    return next((2.0**bits - 1 for bits in SENSOR_BITS if brightest < slack * 2**bits), brightest)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or does not fit: viewers ignore those too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            mode,
            "RGBA" if mode == "RGBA" else "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    return transform if mode == "CMYK" or _changes_colours(transform, mode) else None


def _changes_colours(transform: ImageCms.ImageCmsTransform, mode: str) -> bool:
    """A profile's name does not tell: "linear sRGB" is far from sRGB."""
    cube = np.stack(np.meshgrid(*[np.arange(0, 256, 51, dtype=np.uint8)] * 3), axis=-1).reshape(1, -1, 3)
    before = Image.fromarray(cube).convert(mode)
    change = np.array(transform.apply(before).convert("RGB"), np.int16) - np.array(before.convert("RGB"))
    return bool(np.abs(change).max() > SAME_COLOUR)
