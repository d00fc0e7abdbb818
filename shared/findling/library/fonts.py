"""A font that can write a name, from those that this machine has."""

from contextlib import suppress
from functools import cache

from PIL import ImageFont

# The usual fonts of Linux, macOS and Windows: alphabets first, then CJK, then symbols and emoji.
SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "Arial.ttf",
    "arial.ttf",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "DroidSansFallbackFull.ttf",
    "Arial Unicode.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "NotoEmoji-Regular.ttf",
    "Symbola_hint.ttf",
    "seguiemj.ttf",
)
_NO_LETTER = "\U0010ffff"


def typeset(text: str, size: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """`text` in runs, each with a font that has its letters.

    A letter that no font has is written as its code, so that different names never look the same.
    """
    runs: list[tuple[str, str | None]] = []
    for letter in text:
        path = None if letter.isascii() else _font_with(letter)
        if not letter.isprintable() or not (letter.isascii() or path):
            letter, path = ascii(letter)[1:-1], None
        path = path or _font_with("a")
        if runs and runs[-1][1] == path:
            letter = runs.pop()[0] + letter
        runs.append((letter, path))
    return [(run, _font(path, size)) for run, path in runs]


def _font(path: str | None, size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(size) if path is None else ImageFont.truetype(path, size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@cache
def _font_with(letter: str) -> str | None:
    for path in filter(None, map(_installed, SYSTEM_FONTS)):
        font = _font(path, 16)
        if bytes(font.getmask(letter)) != bytes(font.getmask(_NO_LETTER)):
            return path
    return None


@cache
def _installed(name: str) -> str | None:
    with suppress(OSError):
        return str(ImageFont.truetype(name).path)
    return None
