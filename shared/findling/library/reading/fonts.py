"""The glyphs of a font, as examples."""

import io
import os
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from findling.library.examples import Example
from findling.shared.errors import InputError, NotFoundError

CHARACTERS = string.digits + string.ascii_letters + "#$%&()*+,-./:;=?@"
SIZE = 128  # Pixels to the em.
_NO_GLYPH = "\U0010ffff"


def font_examples(
    font: str | os.PathLike[str], characters: str | None = None, *, also: str = ""
) -> list[Example]:
    """A picture of each character, on one baseline. By default, the font's own of `CHARACTERS` and `also`."""
    face = _opened(Path(font))
    absent = _drawn(face, _NO_GLYPH)
    wanted = [letter for letter in dict.fromkeys((characters or CHARACTERS) + also) if not letter.isspace()]
    inks = {letter: _drawn(face, letter) for letter in wanted}
    lacking = [letter for letter, ink in inks.items() if ink == absent or not ink.getbbox()]
    missed = [letter for letter in lacking if letter in (characters or "") + also]
    if missed or len(lacking) == len(wanted):
        raise InputError(f"{font}: the font has no glyph for {''.join(missed or lacking)!r}")
    return [_example(face, letter, ink) for letter, ink in inks.items() if letter not in lacking]


def _opened(path: Path) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(io.BytesIO(path.read_bytes()), SIZE)
    except FileNotFoundError as error:
        raise NotFoundError(f"{path}: no such file or directory") from error
    except OSError as error:
        raise InputError(f"{path}: not a font that can be read ({error.strerror or error})") from error


def _drawn(face: ImageFont.FreeTypeFont, letter: str) -> Image.Image:
    ink = Image.new("L", (5 * SIZE // 2, 2 * SIZE))
    ImageDraw.Draw(ink).text((SIZE // 2, 3 * SIZE // 2), letter, 255, face, anchor="ls")
    return ink


def _example(face: ImageFont.FreeTypeFont, letter: str, ink: Image.Image) -> Example:
    left, _, right, _ = ink.getbbox() or (0, 0, 0, 0)
    bearings = left - SIZE // 2, round(SIZE // 2 + face.getlength(letter) - right)
    picture = np.dstack([np.zeros((ink.height, ink.width, 3), np.uint8), np.asarray(ink)])
    return Example(picture, letter, "bearings {} {}".format(*bearings))
