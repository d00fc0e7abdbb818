"""A font that can write a name, from those that this machine has."""

import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import ImageFont

# The usual fonts of Linux, macOS and Windows: alphabets first, then CJK, then symbols and emoji.
SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "NotoSans-Regular.ttf",
    "Arial.ttf",
    "arial.ttf",
    "NotoSansCJK-Regular.ttc",
    "NotoSansCJK-VF.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "DroidSansFallbackFull.ttf",
    "Arial Unicode.ttf",
    "Hiragino Sans GB.ttc",
    "AppleSDGothicNeo.ttc",
    "msyh.ttc",
    "malgun.ttf",
    "NotoEmoji-Regular.ttf",
    "Symbola_hint.ttf",
    "seguiemj.ttf",
)
BITMAP_FONTS = {"NotoColorEmoji.ttf": 109, "Apple Color Emoji.ttc": 160}  # They open only at this size.
_JOINERS = dict.fromkeys((0x200D, 0xFE0E, 0xFE0F))  # Between and after emoji. They have no shape.
_NO_LETTER = "\U0010ffff"


def typeset(text: str, size: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """`text` in runs, each with a font that has its letters.

    A font of `BITMAP_FONTS` comes at its own size. A letter that no font has is written as its code,
    so that different names never look the same.
    """
    runs: list[tuple[str, str | None]] = []
    for letter in unicodedata.normalize("NFC", text).translate(_JOINERS):
        path = None if letter.isascii() else _font_with(letter)
        if not letter.isprintable() or not (letter.isascii() or path):
            letter, path = ascii(letter)[1:-1], None
        path = path or _font_with("a")
        if runs and runs[-1][1] == path:
            letter = runs.pop()[0] + letter
        runs.append((letter, path))
    return [(run, _font(path, size)) for run, path in runs]


def _font(path: str | None, size: int) -> ImageFont.FreeTypeFont:
    size = BITMAP_FONTS.get(Path(path or "").name, size)
    font = ImageFont.load_default(size) if path is None else ImageFont.truetype(path, size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@cache
def _font_with(letter: str) -> str | None:
    for path in filter(None, map(_installed, (*SYSTEM_FONTS, *BITMAP_FONTS))):
        font = _font(path, 16)
        if bytes(font.getmask(letter)) != bytes(font.getmask(_NO_LETTER)):
            return path
    return None


@cache
def _installed(name: str) -> str | None:
    with suppress(OSError):
        return str(ImageFont.truetype(name, BITMAP_FONTS.get(name, 16)).path)
    return None
