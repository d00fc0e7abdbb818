"""Draw a set of printed things, which the benchmark lacks: logos, packs in look-alike families, and photos.

The judges are fitted on it too, so that they know flat colours, lettering and rows of touching copies,
and that a mirror image is a stranger.
"""

import string
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from benchmarks.scenery import HEIGHT, WIDTH, Random, Stage, some_colour, write_set
from findling.shared.arrays import Floats
from findling.shared.geometry import rotation, scaling, translation


def draw_printed(folder: Path, photos: list[Path], seed: int, grey: bool, scenes: int = 70) -> None:
    """A `grey` set is what an inspection camera sees: no colour, and flat silhouettes among the things."""
    rng = np.random.default_rng(seed)
    sources, grounds = photos[::2], photos[1::2]
    things = [_logo(rng) for _ in range(14)] + [_crop(sources, rng, 50, 200) for _ in range(10)]
    things += [pack for _ in range(5) for pack in _packs(sources, rng)]
    things += [spine for _ in range(4) for spine in _spines(rng)]
    things += [_part(rng) for _ in range(16 if grey else 10)]
    things = [thing.convert("LA").convert("RGBA") for thing in things] if grey else things
    known = [number for number in range(len(things)) if rng.random() < 0.55]
    # A clear margin says that a plain border is part of the thing.
    examples = {number: [ImageOps.expand(things[number], int(number >= 24))] for number in known}
    drawn = (_scene(things, grounds, rng) for _ in range(scenes))
    write_set(
        folder, examples, ((scene.convert("L" if grey else "RGB"), notes) for scene, notes in drawn), rng
    )


def some_pack(photos: list[Path], rng: Random) -> Image.Image:
    return _packs(photos, rng)[0]


def _word(rng: Random) -> str:
    return "".join(rng.choice(list(string.ascii_letters + string.digits), rng.integers(2, 7)))


def _write(picture: Image.Image, word: str, down: float, size: float, colour: tuple[int, ...]) -> None:
    font = ImageFont.load_default(min(size * picture.height, 1.5 * picture.width / len(word)))
    place = picture.width / 2, down * picture.height
    ImageDraw.Draw(picture).text(place, word, colour, font, "mm", stroke_width=2, stroke_fill=colour)


def _logo(rng: Random) -> Image.Image:
    logo = Image.new("RGBA", (400, int(rng.integers(160, 400))))
    pen, colours = ImageDraw.Draw(logo), [some_colour(rng) for _ in range(3)]
    if rng.random() < 0.5:
        pen.ellipse((0, 0, *logo.size), colours[0])
    for _ in range(rng.integers(1, 4)):
        corners = (rng.random((rng.integers(3, 6), 2)) * logo.size).ravel().tolist()
        pen.polygon(corners, colours[1]) if rng.random() < 0.6 else pen.line(corners, colours[1], 24)
    if rng.random() < 0.7:
        _write(logo, _word(rng), 0.5, 0.6, colours[2])
    return logo.reduce(int(rng.integers(2, 7)))


def _crop(photos: list[Path], rng: Random, least: int, most: int) -> Image.Image:
    photo, (width, height) = Image.open(rng.choice(photos)), rng.integers(least, most, 2)
    left, top = rng.integers(0, np.subtract(photo.size, (width, height)))
    return photo.crop((left, top, left + width, top + height)).convert("RGBA")


def _packs(photos: list[Path], rng: Random) -> list[Image.Image]:
    """Three packs of one brand, which differ in colour or in a word."""
    size = int(rng.integers(120, 360)), int(rng.integers(260, 440))
    photo, brand, ink, ground = _crop(photos, rng, 90, 150), _word(rng), some_colour(rng), some_colour(rng)
    packs = []
    for colour in (ground, ground, some_colour(rng)):
        pack = Image.new("RGBA", size, colour)
        pack.paste(photo, ((size[0] - photo.width) // 2, size[1] // 3))
        _write(pack, brand, 0.15, 0.2, ink)
        _write(pack, _word(rng), 0.88, 0.15, _legible_on(colour))
        packs.append(pack.reduce(2))
    return packs


def _spines(rng: Random) -> list[Image.Image]:
    """Four books of one series, which differ in their titles."""
    size, ground, badge = (
        (int(rng.integers(500, 800)), int(rng.integers(50, 130))),
        some_colour(rng),
        some_colour(rng),
    )
    spines = []
    for _ in range(4):
        spine = Image.new("RGBA", size, ground)
        ImageDraw.Draw(spine).ellipse((15, 10, size[1] - 5, size[1] - 10), badge)
        _write(spine, " ".join(_word(rng) for _ in range(3)), 0.5, 0.5, _legible_on(ground))
        spines.append(spine.reduce(2).rotate(90, expand=True))
    return spines


def _part(rng: Random) -> Image.Image:
    """A stamped part of one colour, with a hole or a bite."""
    part, turns = Image.new("RGBA", (360, 360)), np.sort(rng.uniform(0, 2 * np.pi, rng.integers(8, 30)))
    corners = 180 + rng.uniform(rng.uniform(60, 160), 180, (len(turns), 1)) * np.column_stack(
        [np.cos(turns), np.sin(turns)]
    )
    ImageDraw.Draw(part).polygon(corners.ravel().tolist(), some_colour(rng))
    ImageDraw.Draw(part).circle(rng.uniform(110, 250, 2).tolist(), rng.uniform(20, 110), (0, 0, 0, 0))
    return part.crop(part.getbbox()).reduce(3)


def _legible_on(colour: tuple[int, ...]) -> tuple[int, ...]:
    return 3 * (20 if sum(colour) > 380 else 235,)


def _scene(things: list[Image.Image], grounds: list[Path], rng: Random) -> tuple[Image.Image, list[dict]]:
    backdrop = np.array(Image.open(rng.choice(grounds)).resize((WIDTH, HEIGHT)))
    stage = Stage(0.1 * backdrop + 0.9 * np.array(some_colour(rng)) if rng.random() < 0.4 else backdrop)
    for number in rng.integers(0, len(things), 8).tolist():
        thing, pose = things[number], _pose(things[number], rng)
        if rng.random() < 0.15:
            number, thing = -1, ImageOps.mirror(thing)
        gain = rng.uniform(0.55, 1.15) * rng.uniform(0.88, 1.12, 3)
        light = gain, rng.uniform(0, 25), rng.uniform(0.8, 1.25)
        pitch = thing.width * min(1, rng.uniform(0.75, 1.2))
        for copy in range(rng.choice([1, 1, 1, 4])):
            stage.put(number, _layer(thing, light, rng), pose @ translation(copy * pitch, 0))
    return stage.photographed(rng)


def _pose(thing: Image.Image, rng: Random) -> Floats:
    side, axis, wild = np.sqrt(thing.width * thing.height), rng.uniform(0, 180), rng.random() < 0.6
    zoom = np.exp(rng.uniform(np.log(35), np.log(170))) / side
    shape = rotation(rng.uniform(-180, 180) * wild + axis) @ scaling(
        zoom * (1 - wild * rng.uniform(0, 0.45)), zoom
    )
    depth = np.eye(3)
    depth[2, :2] = wild * rng.normal(0, 0.05 / max(thing.size), 2)
    centred = rotation(-axis) @ depth @ translation(-thing.width / 2, -thing.height / 2)
    return translation(*rng.uniform(50, (WIDTH - 50, HEIGHT - 50))) @ shape @ centred


def _layer(thing: Image.Image, light: tuple, rng: Random) -> Floats:
    """The thing, lit and creased a little: premultiplied colour, and alpha."""
    layer, (gain, haze, gamma) = np.array(thing, np.float32) / 255, light
    smooth = cv2.resize(rng.normal(0, 1, (3, 3, 3)), thing.size, interpolation=cv2.INTER_CUBIC)
    lit = 255 * layer[..., :3] ** gamma * gain * (1 + 0.08 * smooth[..., :1]) + haze
    layer[..., :3] = lit * layer[..., 3:]
    creases = smooth[..., 1:] * rng.uniform(0, 0.015) * min(thing.size)
    places = (np.dstack(np.indices(layer.shape[:2])[::-1]) + creases).astype(np.float32)
    return cv2.remap(layer, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
