"""The user's empty scenes, as calibration takes them."""

import io
import os
from collections.abc import Iterable

from PIL import Image

from findling.library.examples import blaming, is_source
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.pictures import Source, pages_of, read_scene

MOST_BACKGROUNDS = 200
LONGEST_SIDE = 1280  # Each is decoded many times, and may be sent to a server.


def background_files(sources: Iterable[Source]) -> list[bytes]:
    """Small picture files. Of very many sources, an evenly spread choice."""
    if is_source(sources):
        raise InputError("backgrounds takes many pictures: put this one in a list")
    given = [page for source in sources for page in pages_of(source)]
    count = min(len(given), MOST_BACKGROUNDS)
    return Context().spread(_shrunk, [given[number * len(given) // count] for number in range(count)])


def _shrunk(source: Source) -> bytes:
    with blaming(os.fspath(source) if isinstance(source, str | os.PathLike) else "scene"):
        picture, file = Image.fromarray(read_scene(source).pixels), io.BytesIO()
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
