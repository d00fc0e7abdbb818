"""Scenes for MASCOT's benchmark: COIL-100's first views, pasted on photographs, and a sketch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from benchmarks.sets import Bench
from findling.shared.arrays import Bytes
from findling.shared.extent import object_mask
from findling.shared.geometry import Box, box_overlaps
from findling.shared.pictures import read_picture
from findling.shared.products import Scene
from findling.shared.views import View
from tests.pictures import paste, pasted_box

BOTTLES = {
    "ceazanne.jpg": [(108, 32, 66, 200)],
    "four.jpg": [(10, 124, 82, 248), (100, 65, 86, 307), (192, 31, 87, 342), (305, 6, 102, 367)],
    "pale.jpg": [(178, 65, 70, 225), (446, 103, 47, 122)],
    "ray.jpg": [(168, 46, 74, 290)],
}
"""The upright bottles in the pictures beside the sketch. The boxes are model-labelled."""


class Case(NamedTuple):
    view: View
    scene: Scene
    box: Box

    def shows(self, object: str, box: Box) -> bool:
        return object == self.view.object and box_overlaps(np.array([box]), np.array([self.box]))[0, 0] >= 0.5


@dataclass(frozen=True)
class Pasting:
    """How objects are pasted. Ranges are drawn from evenly."""

    scales: tuple[float, float] = (0.6, 1.8)
    angles: tuple[float, float] = (0, 5)
    """Degrees from upright, either way."""
    hidden: float = 0
    """The share of the object's pixels, from one side, that another photograph covers."""
    relit: bool = False
    """Whether the object's grey levels are scaled by 0.5 to 1, and raised by up to what that frees."""
    size: tuple[int, int] | None = None
    """Of the scenes. None keeps the photographs' 481x321."""
    step: int = 1
    """Only every so many objects."""

    def cases(self, bench: Bench, seed: int) -> Iterator[Case]:
        photos = np.random.default_rng(seed).permutation(bench.backgrounds)
        for number, path in list(enumerate(first_views(bench)))[:: self.step]:
            random = np.random.default_rng([seed, number])
            thing, photo = _read(path, "RGBA"), _read(photos[number], "RGB")
            photo = cv2.resize(photo, self.size, interpolation=cv2.INTER_CUBIC) if self.size else photo
            scale, angle = random.uniform(*self.scales), random.uniform(*self.angles) * random.choice([-1, 1])
            sides = np.array(photo.shape[1::-1])
            margin = np.minimum(68 * scale, sides / 2)
            pose = random.uniform(margin, sides - margin), scale, angle
            shown = self._changed(thing, _read(photos[number - 1], "RGB"), random)
            yield Case(view_of(path), Scene(paste(photo, shown, *pose)), pasted_box(thing, *pose))

    def _changed(self, thing: Bytes, cover: Bytes, random: np.random.Generator) -> Bytes:
        thing, side, gain = thing.copy(), random.uniform(0, 2 * np.pi), random.uniform(0.5, 1)
        if self.relit:
            thing[..., :3] = thing[..., :3] * gain + random.uniform(0, 255 * (1 - gain))
        if self.hidden:
            y, x = np.indices(thing.shape[:2])
            depth = x * np.cos(side) + y * np.sin(side)
            covered = depth < np.quantile(depth[thing[..., 3] > 127], self.hidden)
            thing[covered] = np.pad(cover[y, x][covered], ((0, 0), (0, 1)), constant_values=255)
        return thing


def first_views(bench: Bench) -> list[Path]:
    return sorted((bench.source / "data" / "coil-100").glob("*/000.webp"))


def sketches(path: Path) -> dict[str, tuple[View, int]]:
    """A drawing in white on black as a view in several ways, each with the grey level to put around it."""
    picture = read_picture(path)
    drawn = View.cut("bottle", "sketch", picture.pixels, object_mask(picture))
    inverted = View.cut("bottle", "sketch", 255 - picture.pixels, object_mask(picture))
    return {
        "as given: a dark shape on grey": (drawn, 128),
        "inverted: a light shape on grey": (inverted, 128),
        "only the line, white on black": (drawn, 0),
        "only the line, black on white": (inverted, 255),
    }


@cache
def view_of(path: Path) -> View:
    thing = _read(path, "RGBA")
    return View.cut(path.parent.name, path.stem, thing[..., :3], thing[..., 3] > 127)


@cache
def _read(path: Path, mode: str) -> Bytes:
    return np.array(Image.open(path).convert(mode))
