"""Pictures as files of every kind, some of which no library here writes."""

import io
import struct
import zlib

import av
import numpy as np
import pypdfium2
from PIL import ExifTags, Image, ImageCms

# What a file must hold, for each EXIF orientation to display a picture as it is.
STORED = {
    1: lambda shown: shown,
    2: lambda shown: shown[:, ::-1],
    3: lambda shown: shown[::-1, ::-1],
    4: lambda shown: shown[::-1],
    5: lambda shown: shown.swapaxes(0, 1),
    6: np.rot90,
    7: lambda shown: shown[::-1, ::-1].swapaxes(0, 1),
    8: lambda shown: np.rot90(shown, -1),
}


def encoded(image, format, **options):
    """`format` is Pillow's name for it, or a suffix."""
    file = io.BytesIO()
    image.save(file, Image.registered_extensions().get(f".{format}", format), **options)
    return file.getvalue()


def oriented(shown, orientation, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encoded(Image.fromarray(STORED[orientation](shown)), format, exif=exif)


def paged(pictures, format, **options):
    first, *rest = map(Image.fromarray, pictures)
    return encoded(first, format, save_all=True, append_images=rest, **options)


def with_profile(shown):
    """A PNG whose profile, which calls itself sRGB, swaps red and blue."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    return encoded(Image.fromarray(shown[..., ::-1]), "PNG", icc_profile=swapped)


def png(chunks):
    parts = (
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks.items()
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def claiming(width, height):
    """A PNG of a few pixels, whose header says otherwise."""
    return png(
        {b"IHDR": struct.pack(">IIB4x", width, height, 8), b"IDAT": zlib.compress(bytes(9)), b"IEND": b""}
    )


def blank_pdf(pages, size=(595, 842)):
    file = io.BytesIO()
    with pypdfium2.PdfDocument.new() as document:
        for _ in range(pages):
            document.new_page(*size).close()
        document.save(file)
    return file.getvalue()


def blank_tiff(pages):
    """Pages of one pixel. Pillow would take a time that grows with the square of their number."""
    tags = {256: 1, 257: 1, 258: 8, 262: 1, 273: 0, 279: 1}
    page = struct.pack("<H", len(tags)) + b"".join(
        struct.pack("<HHII", tag, 4, 1, n) for tag, n in tags.items()
    )
    places = [8 + number * (len(page) + 4) for number in range(pages)]
    return b"II*\0" + page.join(struct.pack("<I", place) for place in [*places, 0])


def heic(shown, turns=0):
    """A HEIC that displays the picture after so many quarter turns counter-clockwise."""
    stored = np.ascontiguousarray(np.rot90(shown, -turns))
    parameters, slices = _hevc(stored)
    sets = b"".join(struct.pack(">BHH", unit[0] >> 1, 1, len(unit)) + unit for unit in parameters)
    # The decoder takes the profile from the parameter sets. The header says 4:2:0, 8 bits, 4-byte lengths.
    header = bytes([1, 1, *[0] * 11, 0xF0, 0, 0xFC, 0xFD, 0xF8, 0xF8, 0, 0, 0x0F, len(parameters)])
    properties = [box(b"hvcC", header, sets), box(b"ispe", struct.pack(">III", 0, *stored.shape[1::-1]))]
    pixels = b"".join(len(unit).to_bytes(4) + unit for unit in slices)
    return heif(b"heic", b"hvc1", [*properties, box(b"irot", bytes([turns]))], pixels)


def heif(brand, codec, properties, pixels, tables=1):
    """The container of HEIC and AVIF, around one picture."""

    def meta(offset):
        links = bytes([len(properties), *range(0x81, 0x81 + len(properties))])
        ipma = box(b"ipma", struct.pack(">IIH", 0, 1, 1), links) + box(b"ipma", bytes(8)) * (tables - 1)
        return box(b"ftyp", brand, bytes(4), brand, b"mif1") + box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">IH", 0, 1)),
            box(b"iloc", struct.pack(">IHHHHHII", 0, 0x4400, 1, 1, 0, 1, offset, len(pixels))),
            box(
                b"iinf",
                struct.pack(">IH", 0, 1),
                box(b"infe", struct.pack(">IHH", 2 << 24, 1, 0), codec, b"\0"),
            ),
            box(b"iprp", box(b"ipco", *properties), ipma),
        )

    return meta(len(meta(0)) + 8) + box(b"mdat", pixels)


def box(kind, *parts):
    return (8 + sum(map(len, parts))).to_bytes(4) + kind + b"".join(parts)


def _hevc(pixels):
    """The parameter sets and the slices of one frame."""
    encoder = av.CodecContext.create("libx265", "w")
    encoder.height, encoder.width = pixels.shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", 1
    encoder.options = {"x265-params": "crf=12:log-level=none:pools=none:frame-threads=1"}
    packets = [*encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")), *encoder.encode(None)]
    units = [unit.rstrip(b"\0") for unit in b"".join(map(bytes, packets)).split(b"\0\0\1")[1:]]
    return [u for u in units if u[0] >> 1 in (32, 33, 34)], [u for u in units if u[0] >> 1 < 32]
