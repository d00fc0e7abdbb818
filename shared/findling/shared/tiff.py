"""A TIFF's pages, and what their tags say of their samples."""

from collections.abc import Iterator
from itertools import count
from typing import IO, Any, NamedTuple

import numpy as np
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from findling.shared.arrays import Array
from findling.shared.errors import InputError
from findling.shared.limits import check_pages

THUMBNAIL_OR_MASK = 0b101  # Bits of NewSubfileType. The levels of a pyramid are thumbnails too.
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, LAB = 0, 1, 2, 8


class Frame(NamedTuple):
    number: int
    """From 0, among all of the file's frames."""
    tags: ImageFileDirectory_v2

    @property
    def size(self) -> tuple[int, int]:
        if Tag.ImageWidth not in self.tags or Tag.ImageLength not in self.tags:
            raise EOFError("a page has no size")
        return self.tags[Tag.ImageWidth], self.tags[Tag.ImageLength]

    @property
    def bits(self) -> int:
        return int(self.tags.get(Tag.BitsPerSample, (1,))[0])

    @property
    def kind(self) -> str:
        """NumPy's letter for its samples."""
        return {2: "i", 3: "f"}.get(self.tags.get(Tag.SampleFormat, (1,))[0], "u")

    @property
    def colours(self) -> Any:
        return self.tags.get(Tag.PhotometricInterpretation)

    @property
    def has_deep_planes(self) -> bool:
        """Whether it has more than 8 bits, and keeps its channels apart. OpenCV scrambles those."""
        channels = self.tags.get(Tag.SamplesPerPixel, 1)
        return bool(self.bits > 8 and channels > 1 and self.tags.get(Tag.PlanarConfiguration) == 2)

    @property
    def is_plain(self) -> bool:
        """Whether its samples lie in rows, uncompressed."""
        return self.tags.get(Tag.Compression, 1) == 1 and Tag.StripOffsets in self.tags

    @property
    def misleads_pillow(self) -> bool:
        """Pillow opens these, and gives the wrong samples."""
        unsigned = (self.kind, self.bits) == ("u", 32)
        inverted = self.bits > 8 and self.colours == WHITE_IS_ZERO
        return unsigned or inverted or (self.has_deep_planes and self.is_plain)


def page_frames(file: IO[bytes]) -> Iterator[Frame]:
    """Each page's frame. Where the file is cut off, the last is one that cannot be read."""
    file.seek(0)
    header = file.read(16)
    # Pillow knows a BigTIFF only by its little-endian mark.
    mark = b"II+\0" + header[4:] if b"+" in header[2:4] else header[:8]
    place, seen = ImageFileDirectory_v2(mark, prefix=header[:2]).next, set()
    for number in count():
        if not place or place in seen:
            return
        check_pages(number + 1)
        seen.add(place)
        file.seek(place)
        tags = ImageFileDirectory_v2(mark, prefix=header[:2])
        tags.next = 0
        tags.load(file)
        if not (number and tags.get(Tag.NewSubfileType, 0) & THUMBNAIL_OR_MASK):
            yield Frame(number, tags)
        place = tags.next


def read_plain(file: IO[bytes], frame: Frame) -> Array:
    """(height, width, channels) as stored, for the layouts that no library here reads."""
    if not frame.is_plain or frame.bits % 8:
        raise InputError("Findling reads this kind of TIFF only uncompressed; save it so, or as a PNG")
    order = "<" if frame.tags.prefix == b"II" else ">"
    channels, area = frame.tags.get(Tag.SamplesPerPixel, 1), frame.size[::-1]
    if channels > 4:
        raise InputError(f"it has {channels} channels, and a picture has at most 4")
    shape = (channels, *area) if frame.has_deep_planes else (*area, channels)
    samples = np.empty(shape, f"{order}{frame.kind}{frame.bits // 8}")
    rest = samples.reshape(-1).view(np.uint8)
    for place, length in zip(frame.tags[Tag.StripOffsets], frame.tags[Tag.StripByteCounts], strict=True):
        file.seek(place)
        strip = np.frombuffer(file.read(min(length, len(rest))), np.uint8)
        rest[: len(strip)], rest = strip, rest[len(strip) :]
    if len(rest):
        raise EOFError("its rows end early")
    return np.moveaxis(samples, 0, -1) if frame.has_deep_planes else samples
