"""Names written on pictures: their colours, their plates, and free places for them."""

import colorsys
import math
import zlib
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from findling.library.fonts import typeset
from findling.shared.arrays import Floats
from findling.shared.geometry import Box, box_overlaps

Colour: TypeAlias = tuple[int, ...]

INK = (16, 16, 16)
HUES = 12


def colours_of(names: Iterable[str]) -> dict[str, Colour]:
    """A light colour for each name: the same in every picture, unless another name there has it."""
    hues: dict[str, int] = {}
    for name in sorted(set(names)):
        own = zlib.crc32(ascii(name).encode()) % HUES
        others = ((own + 5 * step) % HUES for step in range(HUES))
        hues[name] = next((hue for hue in others if hue not in hues.values()), own)
    return {name: tuple(map(round, colorsys.hsv_to_rgb(hue / HUES, 0.55, 255))) for name, hue in hues.items()}


def plate(name: str, remark: str, colour: Colour, size: int, widest: int) -> Image.Image:
    """A name and a remark on a plate. A name that is too wide loses its middle."""
    shown, kept, margin = name, len(name) // 2, round(size / 4)
    while True:
        runs = typeset(f"{shown} {remark}", size)
        width = math.ceil(sum(font.getlength(text) * size / font.size for text, font in runs)) + 2 * margin
        if width <= widest or not kept:
            break
        kept = kept * 3 // 4
        shown = f"{name[:kept]}..{name[len(name) - kept :]}"
    label = Image.new("RGB", (width, round(size * 1.35)), colour)
    x = margin
    for text, font in runs:
        label.paste(run := _written(text, font, colour, size, label.height), (x, 0))
        x += run.width
    return label


def _written(text: str, font: ImageFont.FreeTypeFont, colour: Colour, size: int, height: int) -> Image.Image:
    """A run of text on its piece of a plate, brought from the font's own size to `size`."""
    zoom, length = font.size / size, max(font.getlength(text), 1)
    piece = Image.new("RGB", (round(length), round(height * zoom)), colour)
    ImageDraw.Draw(piece).text((0, font.size), text, INK, font, anchor="ls", embedded_color=True)
    return piece.resize((max(round(length / zoom), 1), height), Image.Resampling.LANCZOS)


def place_label(
    size: tuple[int, int], target: Box, frame: tuple[int, int], taken: list[Box], others: list[Box]
) -> Box | None:
    """A free place in the frame, at the target, that covers the least of the `others`.

    Of equals, the first wins: above the target, then down its inside, then below it, then at its sides.
    """
    width, height = size
    if width > frame[0] or height > frame[1]:
        return None
    tops = np.arange(target.y - height, target.y + target.height + height, height / 2)
    lefts = target.x, target.x + target.width - width, target.x + target.width, target.x - width
    corners = np.array([(left, top) for left in lefts for top in tops]).round()
    corners = corners.clip(0, (frame[0] - width, frame[1] - height))
    places = np.column_stack([corners, np.tile(size, (len(corners), 1))])
    free = places[_overlap(places, taken) == 0]
    return Box(*free[_overlap(free, others).round(1).argmin()].tolist()) if len(free) else None


def _overlap(places: Floats, boxes: list[Box]) -> Floats:
    total: Floats = box_overlaps(places, np.array(boxes).reshape(-1, 4)).sum(axis=1)
    return total
