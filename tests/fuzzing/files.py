"""Small, sound files of every format that Findling reads, to be damaged."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms

from tests.pictures import background, paste, textured_object

PACKET = textured_object(size=(48, 36))
SCENE = paste(background(size=(96, 72)), PACKET, (50, 34))


def picture_files():
    """By a name that starts with Pillow's for the format."""
    colour, clear, exif = Image.fromarray(SCENE), Image.fromarray(PACKET), Image.Exif()
    grey, deep = colour.convert("L"), SCENE.astype(np.uint16) * 4
    exif[ExifTags.Base.Orientation] = 6
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    profile[24:36] = bytes(12)  # The time at which it was made.
    tagged = {"exif": exif.tobytes(), "icc_profile": bytes(profile)}
    undated = {"creationDate": None, "modDate": None}
    return {
        "JPEG": _saved(colour, "JPEG"),
        "JPEG progressive, tagged": _saved(colour, "JPEG", progressive=True, **tagged),
        "JPEG in CMYK": _saved(colour.convert("CMYK"), "JPEG"),
        "JPEG with two frames": _saved(colour, "MPO", save_all=True),
        "PNG with alpha": _saved(clear, "PNG"),
        "PNG with a palette, tagged": _saved(colour.convert("P"), "PNG", transparency=3, **tagged),
        "PNG of 16 bits": cv2.imencode(".png", deep)[1].tobytes(),
        "PNG animated": _saved(colour, "PNG", save_all=True),
        "BMP": _saved(colour, "BMP"),
        "BMP with a palette": _saved(colour.convert("P"), "BMP"),
        "GIF animated": _saved(colour, "GIF", save_all=True),
        "PPM": _saved(colour, "PPM"),
        "PPM of floats": _saved(grey.convert("F"), "PPM"),
        "WEBP, tagged": _saved(colour, "WEBP", **tagged),
        "WEBP lossless, with alpha": _saved(clear, "WEBP", lossless=True),
        "WEBP animated": _saved(colour, "WEBP", save_all=True),
        "TIFF, tagged": _saved(colour, "TIFF", **tagged),
        "TIFF of 16 bits": cv2.imencode(".tif", deep)[1].tobytes(),
        "TIFF of floats": _saved(grey.convert("F"), "TIFF"),
        "TIFF of a fax": _saved(colour.convert("1"), "TIFF", compression="group4"),
        "TIFF of a JPEG": _saved(colour, "TIFF", compression="jpeg"),
        "TIFF with two pages": _saved(colour, "TIFF", compression="tiff_lzw", save_all=True),
        "AVIF with alpha": _saved(clear, "AVIF"),
        "HEIF": Path(__file__).with_name("scene.heic").read_bytes(),  # SCENE. pi-heif has no encoder.
        "JPEG2000": _saved(colour, "JPEG2000"),
        "ICO": _saved(clear, "ICO", sizes=[(32, 32)]),
        "ICO of bitmaps": _saved(clear, "ICO", sizes=[(16, 16), (32, 32)], bitmap_format="bmp"),
        "PDF": _saved(colour, "PDF", resolution=200, **undated),
        "PDF with two pages": _saved(colour, "PDF", resolution=200, save_all=True, **undated),
    }


def _saved(image, format, **options):
    file = io.BytesIO()
    if options.get("save_all"):
        options["append_images"] = [image.rotate(180)]
    image.copy().save(file, format, **options)
    return file.getvalue()
