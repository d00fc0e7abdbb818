"""Which of a TIFF's frames are its pages."""

from collections.abc import Iterator
from itertools import count
from typing import IO

from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from findling.shared.limits import check_pages

THUMBNAIL_OR_MASK = 0b101  # Bits of NewSubfileType. The levels of a pyramid are thumbnails too.


def page_frames(file: IO[bytes]) -> Iterator[int]:
    """The index of each page's frame. Where the file is cut off, the last is one that cannot be read."""
    file.seek(0)
    header = file.read(16)
    directory, seen = ImageFileDirectory_v2(header if b"+" in header[2:4] else header[:8]), set()
    for frame in count():
        if not directory.next or directory.next in seen:
            return
        check_pages(frame + 1)
        seen.add(directory.next)
        file.seek(directory.next)
        directory.load(file)
        if not (frame and directory.get(ExifTags.Base.NewSubfileType, 0) & THUMBNAIL_OR_MASK):
            yield frame
