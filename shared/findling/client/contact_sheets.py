"""Many hits on one picture."""

from collections.abc import Sequence
from pathlib import PurePath

from PIL import Image, ImageOps

from findling.client.drawing import close_up
from findling.client.results import Result
from findling.library.labels import INK, plate
from findling.shared.geometry import Box
from findling.shared.pictures import page_name

TILE, GAP, TEXT = 240, 6, 14  # In pixels.
COLUMNS, MOST = 6, 120
SURROUND = 0.9  # How far a tile reaches from a hit's centre, in the hit's longer sides.
PAPER = (235, 235, 235)


def contact_sheet(results: Sequence[Result]) -> Image.Image:
    """A tile for each of the first `MOST`: its best detection up close, with its name and score."""
    shown = results[:MOST]
    rows, columns, step = max(1, -(-len(shown) // COLUMNS)), max(1, min(len(shown), COLUMNS)), TILE + GAP
    sheet = Image.new("RGB", (columns * step + GAP, rows * step + GAP), INK)
    for number, result in enumerate(shown):
        row, column = divmod(number, COLUMNS)
        sheet.paste(_tile(result), (GAP + column * step, GAP + row * step))
    return sheet


def _tile(result: Result) -> Image.Image:
    best = result[0]
    (x, y), reach = best.box.center, SURROUND * max(best.box.width, best.box.height, 16)
    window = Box(x - reach, y - reach, 2 * reach, 2 * reach).clipped(result.width, result.height)
    tile = ImageOps.pad(close_up(result[:0].draw(), best, window, TILE), (TILE, TILE), color=INK)
    label = plate(page_name(PurePath(result.image).name, result.page), f"{best.score:.2f}", PAPER, TEXT, TILE)
    tile.paste(label, (0, TILE - label.height))
    return tile
