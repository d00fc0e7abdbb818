"""The user's empty scenes, as calibration takes them."""

import io
from collections.abc import Iterable

from PIL import Image

from findling.client.finder import NamedScene, paged
from findling.library.examples import blaming, is_source
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.pictures import Source, read_scene

MOST_BACKGROUNDS = 200
LONGEST_SIDE = 1280  # Each is decoded many times, and may be sent to a server.


def background_files(sources: Iterable[Source]) -> list[bytes]:
    """Small picture files. Of very many sources, an evenly spread choice."""
    if is_source(sources):
        raise InputError("backgrounds takes many pictures: put this one in a list")
    given = list(paged(sources))
    count = min(len(given), MOST_BACKGROUNDS)
    return Context().spread(_shrunk, [given[number * len(given) // count] for number in range(count)])


def _shrunk(scene: NamedScene) -> bytes:
    with blaming(scene.label):
        picture, file = Image.fromarray(read_scene(scene.source).pixels), io.BytesIO()
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
