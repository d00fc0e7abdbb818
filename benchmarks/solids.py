"""Draw a set of solid things, seen from any side and in any light, whose examples show only a few sides.

No view fits such a thing exactly. The judges are fitted on it too, so that they know a loose fit of the right
thing from a chance fit without having seen the benchmark's own solids.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from benchmarks.printed import some_pack
from benchmarks.scenery import HEIGHT, WIDTH, Random, Stage, some_colour, write_set
from findling.shared.arrays import Floats
from findling.shared.geometry import rotation, translation

# A form holds the points whose coordinates along each group of axes are within the unit ball.
BALL, CAN, BOX = ([0, 1, 2],), ([0, 2], [1]), ([0], [1], [2])
KNOWN = 22  # Twice as many more are strangers.
REACH = 1.75  # No solid reaches farther from its origin.


class Part(NamedTuple):
    form: tuple[list[int], ...]
    to_form: Floats
    """3x3, from the solid's axes."""
    centre: Floats
    paint: Floats
    """A picture, from 0 to 1. Each of the three axes' faces shows a third of it."""
    ripples: Floats
    """3x3 frequencies of the bumps on its surface."""


class Light(NamedTuple):
    direction: Floats
    ambient: float
    gloss: float


def draw_solids(folder: Path, photos: list[Path], seed: int, studio: bool, scenes: int = 80) -> None:
    """The examples are taken in a `studio`, or else with the scenes' own camera."""
    rng = np.random.default_rng([seed, 3])
    solids = [_solid(photos[::2], rng) for _ in range(3 * KNOWN)]
    examples = {
        number: [_example(solids[number], studio, rng) for _ in range(rng.integers(6, 20))]
        for number in range(KNOWN)
    }
    write_set(folder, examples, (_scene(solids, photos[1::2], studio, rng) for _ in range(scenes)), rng)


def _solid(photos: list[Path], rng: Random) -> list[Part]:
    """A printed pack, or a toy or a tool in one or two colours."""
    paints = [np.full((1, 1, 3), some_colour(rng), np.float32) / 290 + 0.05 for _ in range(2)]
    if rng.random() < 0.25:
        faces = [some_pack(photos, rng).convert("RGB").resize((96, 128)) for _ in range(3)]
        sides = np.diag(1 / rng.uniform((0.5, 0.8, 0.2), (0.8, 1.1, 0.6)))
        form = (BOX, CAN)[rng.integers(2)]
        return [Part(form, sides, np.zeros(3), np.hstack(faces) / np.float32(255), np.zeros((3, 3)))]
    parts, other = [], rng.choice([0, 0.15, 0.5])
    for number in range(rng.integers(2, 8)):
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] if rng.random() < 0.5 else np.eye(3)
        sides = rng.uniform(0.15, 0.6, 3) + 0.2 * (number == 0)
        centre, form = rng.uniform(-0.6, 0.6, 3) * (number > 0), (BALL, BALL, CAN, BOX)[rng.integers(4)]
        paint = paints[int(rng.random() < other)]
        parts.append(Part(form, axes / sides[:, None], centre, paint, rng.normal(0, 3, (3, 3))))
    return parts


def _light(rng: Random) -> Light:
    direction = rng.normal((0, -0.7, -1), 0.45)
    return Light(direction / np.linalg.norm(direction), rng.uniform(0.3, 0.7), rng.uniform(0, 0.4))


def _example(solid: list[Part], studio: bool, rng: Random) -> Image.Image:
    light = Light(np.array([0, 0, -1.0]), 0.7, 0) if studio else _light(rng)
    layer = _rendered(solid, 260 if studio else 150, light, rng)
    return Image.fromarray(np.clip(255 * layer, 0, 255).astype(np.uint8))


def _scene(solids: list[list[Part]], grounds: list[Path], studio: bool, rng: Random) -> tuple:
    tiles = [np.array(Image.open(rng.choice(grounds)).resize((WIDTH // 2, HEIGHT // 2))) for _ in range(4)]
    backdrop = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    if rng.random() < 0.3:
        backdrop = 0.2 * backdrop + 0.8 * np.array(some_colour(rng))
    stage, light, side = Stage(backdrop), _light(rng), int(rng.integers(110, 280))
    gain = rng.uniform(0.5 if studio else 0.75, 1.15) * rng.normal(1, 0.07 if studio else 0.03, 3)
    gamma, vivid = (
        rng.uniform(1 - 0.2 * studio, 1 + 0.8 * studio),
        rng.uniform(1 - 0.3 * studio, 1 + 0.2 * studio),
    )
    numbers = [*rng.choice(KNOWN, 6, replace=False), *rng.integers(KNOWN, len(solids), 7)]
    for number in rng.permutation(numbers).tolist():
        layer = _rendered(solids[number], side, light, rng)
        grey = layer[..., :3].mean(axis=2, keepdims=True)
        layer[..., :3] = 255 * gain * np.clip(grey + vivid * (layer[..., :3] - grey), 0, 1) ** gamma
        place = rng.uniform(0.12, 0.88, 2) * (WIDTH, HEIGHT)
        turn = rng.uniform(-180, 180) if rng.random() < 0.3 else rng.normal(0, 12)
        stage.put(
            number, layer, translation(*place) @ rotation(turn) @ translation(-side / 2, -side / 2), side / 30
        )
    return stage.photographed(rng)


def _rendered(solid: list[Part], side: int, light: Light, rng: Random) -> Floats:
    """RGBA from 0 to 1, from somewhere above. The camera looks along +z."""
    tilt, spin = (
        cv2.Rodrigues(turn)[0]
        for turn in (np.array([rng.uniform(0.1, 1.1), 0, 0]), np.array([0, rng.uniform(0, 7), 0]))
    )
    to_solid, across = (tilt @ spin).T, np.linspace(-REACH, REACH, side)
    starts = np.dstack([*np.meshgrid(across, across), np.zeros((side, side))]).reshape(-1, 3) @ to_solid.T
    depth, layer = np.full(side**2, REACH), np.zeros((side**2, 4), np.float32)
    for part in solid:
        rays, way = (starts - part.centre) @ part.to_form.T, part.to_form @ to_solid[:, 2]
        entry, faces = _entry(part.form, rays, way)
        hit = np.flatnonzero(entry < depth)
        depth[hit], points = entry[hit], rays[hit] + entry[hit, None] * way
        normals = _unit((points * faces[hit]) @ part.to_form) + 0.15 * np.sin(points @ part.ripples)
        lit = np.maximum(_unit(normals @ to_solid) @ light.direction, 0)[:, None]
        colours = _painted(part.paint, points) * (light.ambient + (1 - light.ambient) * lit)
        layer[hit, :3], layer[hit, 3] = colours + light.gloss * lit**40, 1
    depth, layer = depth.reshape(side, side), layer.reshape(side, side, 4)
    hollows = np.clip(depth - cv2.GaussianBlur(np.minimum(depth, 0.3), (0, 0), side / 30), 0, 0.4)
    layer[..., :3] *= 1 - hollows[..., None]
    return layer


def _entry(form: tuple[list[int], ...], rays: Floats, way: Floats) -> tuple[Floats, Floats]:
    """How far each ray goes before it enters the form, if it does; and the axes of the face that it meets."""
    ends = []
    for axes in form:
        a, b = way[axes] @ way[axes] + 1e-12, rays[:, axes] @ way[axes]
        square = b**2 - a * ((rays[:, axes] ** 2).sum(axis=1) - 1)
        half = np.sqrt(np.abs(square)) * np.sign(square)
        ends.append(((-b - half) / a, (-b + half) / a))
    entries, exits = np.swapaxes(ends, 0, 1)
    faces = np.array([np.isin(range(3), axes) for axes in form])[entries.argmax(axis=0)]
    return np.where(entries.max(axis=0) < exits.min(axis=0), entries.max(axis=0), np.inf), faces


def _painted(paint: Floats, points: Floats) -> Floats:
    face, rows = np.abs(points).argmax(axis=1), np.arange(len(points))
    u, v = (np.clip(points[rows, np.take(axes, face)] / 2 + 0.5, 0, 0.999) for axes in ([2, 0, 0], [1, 2, 1]))
    u = np.where(points[rows, face] * np.take([1, 1, -1], face) < 0, 0.999 - u, u)  # No face is mirrored.
    return paint[(v * len(paint)).astype(int), ((face + u) / 3 * paint.shape[1]).astype(int)]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
