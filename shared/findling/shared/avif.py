"""The two things in an AVIF's container (ISO 14496-12 and 23008-12) that Pillow leaves to us."""

import io
import struct
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from PIL import Image


class _Box(NamedTuple):
    kind: bytes
    start: int
    """Of its contents."""
    end: int


def open_avif(contents: bytes) -> tuple[Image.Image, tuple[int, int, int, int] | None]:
    """The image, and the part of it that is displayed if that is not all, before any turn."""
    meta = _inside(contents, _Box(b"", 0, len(contents)), b"meta")
    # A sequence need have no still picture.
    properties = meta and _inside(contents, meta._replace(start=meta.start + 4), b"iprp")
    if not meta or not properties:
        return Image.open(io.BytesIO(contents), formats=["AVIF"]), None
    contents = _with_one_table(contents, properties)
    image = Image.open(io.BytesIO(contents), formats=["AVIF"])
    item = _inside(contents, meta._replace(start=meta.start + 4), b"pitm")
    primary = int.from_bytes(contents[item.start + 4 : item.end]) if item else 0
    clap = next((box for box in _properties(contents, properties, primary) if box.kind == b"clap"), None)
    return image, clap and _clean_aperture(contents[clap.start : clap.end], *image.size)


def _with_one_table(contents: bytes, properties: _Box) -> bytes:
    """Early encoders gave the alpha plane a table of properties of its own, which libavif now refuses."""
    tables = [box for box in _boxes(contents, properties) if box.kind == b"ipma"]
    if len(tables) < 2 or len({contents[box.start : box.start + 4] for box in tables}) > 1:
        return contents
    start, end = tables[0].start, tables[-1].end
    rows = sum(int.from_bytes(contents[box.start + 4 : box.start + 8]) for box in tables)
    joined = contents[start : start + 4] + rows.to_bytes(4)
    joined += b"".join(contents[box.start + 8 : box.end] for box in tables)
    # Padded, since the file refers to what follows by its place.
    header = (end - start + 8).to_bytes(4) + b"ipma"
    return contents[: start - 8] + header + joined.ljust(end - start, b"\0") + contents[end:]


def _properties(contents: bytes, properties: _Box, item: int) -> Iterator[_Box]:
    store, *tables = _boxes(contents, properties)
    numbered = dict(zip(count(1), _boxes(contents, store)))
    for table in tables:
        stream = io.BytesIO(contents[table.start : table.end])
        version, flags, rows = struct.unpack(">BxxBI", stream.read(8))
        width = 2 if flags & 1 else 1
        for _ in range(rows):
            owner = int.from_bytes(stream.read(4 if version else 2))
            for _ in range(ord(stream.read(1))):
                # The top bit says only whether a reader must understand the property.
                number = int.from_bytes(stream.read(width)) % 2 ** (8 * width - 1)
                if owner == item and number in numbered:
                    yield numbered[number]


def _clean_aperture(clap: bytes, width: int, height: int) -> tuple[int, int, int, int] | None:
    """Four fractions: its size, and its middle from the picture's. Viewers ignore one that makes no sense."""
    numbers = struct.unpack(">8i", clap)
    if 0 in numbers[1::2]:
        return None
    across, down, x, y = (above / below for above, below in zip(numbers[::2], numbers[1::2], strict=True))
    left, top = int((width - across) / 2 + x), int((height - down) / 2 + y)
    right, bottom = left + round(across), top + round(down)
    return (left, top, right, bottom) if 0 <= left < right <= width and 0 <= top < bottom <= height else None


def _inside(contents: bytes, parent: _Box, kind: bytes) -> _Box | None:
    return next((box for box in _boxes(contents, parent) if box.kind == kind), None)


def _boxes(contents: bytes, parent: _Box) -> Iterator[_Box]:
    """It ends at a box with no plain length, as only the pixels' own has, which come last."""
    at = parent.start
    while at + 8 <= parent.end:
        length, kind = struct.unpack_from(">I4s", contents, at)
        if not 8 <= length <= parent.end - at:
            return
        yield _Box(kind, at + 8, at + length)
        at += length
