"""Draw a set of small, thin and plain things: icons in screenshots, parts on photos, and stamps over text.

The judges are fitted on it too, so that they know what the outline matcher proposes.
"""

import json
import string
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

Random = np.random.Generator
Colour = tuple[int, ...]
Placed = list[tuple[int, tuple[int, int, int, int]]]
"""Each thing's number and box."""

FINE = 8  # Things are drawn this many times too large, and reduced.
ZOOMS = (1.0, 1.25, 1.5, 2.0)
INKS = ((30, 30, 30), (70, 75, 85), (20, 100, 220), (210, 40, 40), (20, 140, 70), (120, 50, 170))
PAPERS = ((255, 255, 255), (243, 243, 243), (225, 230, 238), (250, 246, 235))


def _ring(x: float, y: float, radius: float, corners: int = 24, inner: float = 1) -> list[float]:
    turns = np.arange(corners + 1) * 2 * np.pi / corners
    radii = radius * np.where(np.arange(corners + 1) % 2, inner, 1)
    return np.column_stack([x + radii * np.sin(turns), y - radii * np.cos(turns)]).ravel().tolist()


# Lines on a grid of 16. None is a turned copy of another.
GLYPHS = {
    "arrow": [[14, 8, 2, 8], [7, 3, 2, 8, 7, 13]],
    "plus": [[2, 8, 14, 8], [8, 2, 8, 14]],
    "tick": [[2, 9, 6, 13, 14, 3]],
    "menu": [[2, 4, 14, 4], [2, 8, 14, 8], [2, 12, 14, 12]],
    "lens": [_ring(6.5, 6.5, 4.5), [10, 10, 14, 14]],
    "house": [[3, 14, 3, 7, 8, 2, 13, 7, 13, 14, 10, 14, 10, 10, 6, 10, 6, 14, 3, 14]],
    "star": [_ring(8, 8.5, 7, 10, 0.45)],
    "letter": [[1, 3, 15, 3, 15, 13, 1, 13, 1, 3, 8, 9, 15, 3]],
    "clock": [_ring(8, 8, 6.5), [8, 4, 8, 8, 11, 10]],
    "folder": [[1, 3, 6, 3, 8, 5, 15, 5, 15, 13, 1, 13, 1, 3]],
    "bin": [[2, 4, 14, 4], [4, 4, 5, 14, 11, 14, 12, 4], [6, 4, 6, 2, 10, 2, 10, 4]],
    "flag": [[3, 15, 3, 2, 13, 2, 10, 5, 13, 8, 3, 8]],
    "bolt": [[9, 1, 3, 9, 8, 9, 7, 15, 13, 6, 8, 6, 9, 1]],
    "cog": [_ring(8, 8, 7, 16, 0.7), _ring(8, 8, 2)],
}
STYLES = ("line", "bold", "badge")


def icon(glyph: str, side: int, style: str = "line", ink: Colour = INKS[0]) -> Image.Image:
    """RGBA, `FINE` times too large. A "line" is a pixel wide, and a "badge" is white on a tile."""
    picture, unit = Image.new("RGBA", (side * FINE, side * FINE), (*ink, 0)), side * FINE / 16
    pen, inset = ImageDraw.Draw(picture), 0.7 if style == "badge" else 1
    if style == "badge":
        pen.rounded_rectangle((0, 0, *picture.size), 3 * unit, ink)
    for line in GLYPHS[glyph]:
        points = (np.floor(((np.array(line) - 8) * inset + 8) * side / 16) + 0.5 * (style == "line")) * FINE
        width = FINE if style == "line" else round(2 * unit * inset)
        pen.line(points.tolist(), "white" if style == "badge" else ink, width, "curve")
    return picture


def stamp(rng: Random) -> Image.Image:
    """RGBA, `FINE` times too large: a word in a frame or in rings."""
    round_one, width = rng.random() < 0.5, int(rng.integers(130, 240)) * FINE
    ink, word = INKS[rng.integers(1, len(INKS))], _word(rng, string.ascii_uppercase, 4, 8)
    picture = Image.new("RGBA", (width, width if round_one else width * 2 // 5), (*ink, 0))
    pen, line = ImageDraw.Draw(picture), width // 50
    for inset in (0, 3 * line)[: 1 + round_one]:
        box = inset, inset, picture.width - inset - 1, picture.height - inset - 1
        pen.rounded_rectangle(box, width / 2 - inset if round_one else 3 * line, None, ink, line)
    font = ImageFont.load_default(1.05 * width / len(word))
    pen.text((width / 2, picture.height / 2), word, ink, font, "mm", stroke_width=line // 4)
    return picture


def part(rng: Random) -> Image.Image:
    """RGBA, `FINE` times too large: a bent wire with an eye, or a white card with a cut and a notch."""
    side, grey = int(rng.integers(70, 160)) * FINE, 3 * (int(rng.choice([10, 35, 225, 250])),)
    picture = Image.new("RGBA", (side, side), (*grey, 0))
    pen, width = ImageDraw.Draw(picture), int(rng.integers(2, 6)) * FINE
    if rng.random() < 0.25:
        height, (notch, cut) = rng.uniform(0.5, 0.9) * side, rng.uniform(0.2, 0.4, 2) * side
        pen.polygon([0, 0, side - cut, 0, side, cut, side, height, 0, height], (250, 250, 250))
        pen.circle((notch, height), 0.14 * side, (250, 250, 250, 0))
    else:
        bends = np.column_stack([np.linspace(0.2, 0.95, 4), rng.uniform(0.2, 0.8, 4)]) * side
        pen.line(bends.ravel().tolist(), grey, width, "curve")
        pen.circle((bends[0] - (0.08 * side, 0)).tolist(), 0.09 * side, None, grey, width)
    return picture.crop(picture.getbbox())


def shown(thing: Image.Image, zoom: float = 1, angle: float = 0, opacity: float = 1) -> Image.Image:
    """A thing at its size on a screen."""
    turned = thing.rotate(angle, Image.Resampling.BILINEAR, expand=True)
    small = turned.resize([round(side * zoom / FINE) for side in turned.size], Image.Resampling.BOX)
    small.putalpha(small.getchannel("A").point(lambda alpha: round(alpha * opacity)))
    return small


def put(scene: Image.Image, thing: Image.Image, corner: Sequence[int]) -> tuple[int, int, int, int]:
    """Paste a thing that is `shown`, and give its box."""
    scene.paste(thing, tuple(corner), thing)
    alpha = np.array(thing.getchannel("A"))
    x, y, width, height = cv2.boundingRect((alpha > alpha.max() // 2).view(np.uint8))
    return corner[0] + x, corner[1] + y, width, height


def page(rng: Random, size: tuple[int, int], zoom: float = 1, paper: Colour = PAPERS[0]) -> Image.Image:
    """Lines of text."""
    picture, font = Image.new("RGB", size, paper), ImageFont.load_default(13 * zoom)
    for top in np.arange(4, size[1], 19 * zoom):
        words = (_word(rng, string.ascii_lowercase, 2, 9) for _ in range(int(size[0] / zoom / 32)))
        ImageDraw.Draw(picture).text((6, top), " ".join(words), (25, 25, 25), font)
    return picture


def screen(rng: Random, size: tuple[int, int], zoom: float) -> tuple[Image.Image, list[tuple[int, int]]]:
    """A window with text, bars and boxes, and the corners of its free places for icons."""
    picture, pitch = page(rng, size, zoom), round(44 * zoom)
    pen, paper = ImageDraw.Draw(picture), PAPERS[rng.integers(len(PAPERS))]
    for box in (0, 0, size[0], pitch), (0, pitch, pitch, size[1]), (0, size[1] - pitch, *size):
        pen.rectangle(box, paper, (190, 190, 190))
    for corner in rng.uniform(1.2 * pitch, np.array(size) - 2.5 * pitch, (4, 2)):
        pen.rounded_rectangle(
            [*corner, *corner + rng.uniform(0.5, 1.4, 2) * pitch], 4, paper, (120, 120, 120)
        )
    across, down, inset = (
        range(0, size[0] - pitch, pitch),
        range(pitch, size[1] - 2 * pitch, pitch),
        round(5 * zoom),
    )
    places = [(x, y) for x in across for y in (0, size[1] - pitch)] + [(0, y) for y in down]
    return picture, [(x + inset, y + inset) for x, y in rng.permutation(places).tolist()]


def draw_set(folder: Path, photos: list[Path], seed: int, scenes: int = 60) -> None:
    """`objects/`, `scenes/` and `truth.json`. The scenes also show things that are not among the objects."""
    rng = np.random.default_rng(seed)
    icons = [
        icon(glyph, int(rng.choice([16, 16, 20, 24, 32])), rng.choice(STYLES), INKS[rng.integers(len(INKS))])
        for glyph in GLYPHS
    ]
    things = [*icons, *(part(rng) for _ in range(6)), *(stamp(rng) for _ in range(4))]
    kinds = np.split(np.arange(len(things)), [len(icons), len(icons) + 6])
    known = [number for kind in kinds for number in rng.permutation(kind)[: len(kind) * 2 // 3].tolist()]
    for number in known:
        (folder / "objects" / f"thing{number}").mkdir(parents=True)
        _example(things[number], rng).save(folder / "objects" / f"thing{number}" / "front.png")
    (folder / "scenes").mkdir()
    images, notes = [], []
    for image in range(scenes):
        kind = (0, 0, 1, 2)[image % 4]
        draw: Callable[..., tuple[Image.Image, Placed]] = (_screenshot, _bench, _document)[kind]
        picture, placed = draw({number: things[number] for number in kinds[kind].tolist()}, photos, rng)
        name = f"{image:03}.{'jpg' if kind or rng.random() < 0.2 else 'png'}"
        picture.save(folder / "scenes" / name, quality=int(rng.integers(75, 96)))
        images.append({"id": image, "file_name": name, "width": picture.width, "height": picture.height})
        notes += [
            {"image_id": image, "category_id": n, "bbox": box, "ignore": 0} for n, box in placed if n in known
        ]
    categories = [{"id": number, "name": f"thing{number}"} for number in known]
    notes = [note | {"id": number} for number, note in enumerate(notes)]
    (folder / "truth.json").write_text(
        json.dumps({"images": images, "annotations": notes, "categories": categories})
    )


def _word(rng: Random, letters: str, least: int, most: int) -> str:
    return "".join(letters[n] for n in rng.integers(len(letters), size=rng.integers(least, most)))


def _example(thing: Image.Image, rng: Random) -> Image.Image:
    """As an artist's file with clear pixels, or as a crop with a margin."""
    example = ImageOps.expand(shown(thing), 3)
    if rng.random() < 0.5:
        return example
    light = np.array(example.convert("L"))[np.array(example.getchannel("A")) > 127].min() > 180
    return Image.alpha_composite(
        Image.new("RGBA", example.size, INKS[1] if light else PAPERS[1]), example
    ).convert("RGB")


def _screenshot(
    things: dict[int, Image.Image], photos: list[Path], rng: Random
) -> tuple[Image.Image, Placed]:
    zoom = rng.choice(ZOOMS)
    picture, places = screen(rng, (round(560 * zoom), round(380 * zoom)), zoom)
    numbers = rng.choice(list(things), 16).tolist()
    return picture, [
        (n, put(picture, shown(things[n], zoom), at)) for n, at in zip(numbers, places, strict=False)
    ]


def _bench(things: dict[int, Image.Image], photos: list[Path], rng: Random) -> tuple[Image.Image, Placed]:
    photo = Image.open(rng.choice(photos)).convert("RGB").resize((800, 600))
    picture = Image.blend(photo, Image.new("RGB", photo.size, (135, 135, 135)), rng.uniform(0.3, 0.9))
    placed = []
    for corner in (20, 20), (280, 60), (540, 20), (100, 330), (480, 330):
        number = int(rng.choice(list(things)))
        posed = shown(things[number], rng.uniform(0.6, 1.2), rng.uniform(-180, 180))
        placed.append((number, put(picture, posed, corner)))
    return _scanned(picture, rng), placed


def _document(things: dict[int, Image.Image], photos: list[Path], rng: Random) -> tuple[Image.Image, Placed]:
    picture, placed = page(rng, (800, 700), rng.uniform(1, 1.5), PAPERS[rng.integers(len(PAPERS))]), []
    for corner in (30, 20), (420, 330):
        number, layer = int(rng.choice(list(things))), Image.new("RGB", picture.size, "white")
        faded = shown(things[number], rng.uniform(0.8, 1.2), rng.uniform(-40, 40), rng.uniform(0.25, 0.7))
        placed.append((number, put(layer, faded, corner)))
        picture = Image.fromarray((np.array(picture) * (np.array(layer) / 255)).astype(np.uint8))
    return _scanned(picture, rng), placed


def _scanned(picture: Image.Image, rng: Random) -> Image.Image:
    soft = cv2.GaussianBlur(np.array(picture, np.float32), (0, 0), rng.uniform(0.3, 0.9))
    return Image.fromarray(
        np.clip(soft + rng.normal(0, rng.uniform(0, 4), soft.shape), 0, 255).astype(np.uint8)
    )
