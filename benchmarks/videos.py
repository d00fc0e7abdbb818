"""Videos with a known answer: COIL objects that really turn, before a photo that the camera pans over."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from findling.shared.geometry import Box, project, rotation, scaling, translation, warp

SIZE, RATE, FRAMES = (640, 480), 30, 180
WORLD = (900, 640)
NOISE = 3.0  # In grey levels.


@dataclass(frozen=True)
class Plot:
    objects: int = 1
    copies: bool = False
    turn: float = 60
    """Degrees about the object's upright axis, over the whole video."""
    roll: float = 8
    """The most degrees in the picture's plane."""
    zoom: float = 1.15
    pace: float = 1.0
    exposures: int = 1
    """More than one blurs what moves."""
    light: float = 0.1
    posts: int = 0
    """Things that stand in front."""
    leaves: bool = False


PLOTS = {
    "turning": Plot(turn=360),
    "zooming": Plot(zoom=1.9, roll=70),
    "blurred": Plot(pace=3.5, exposures=5),
    "relit": Plot(light=0.75, turn=120),
    "hidden": Plot(posts=2, turn=120),
    "leaving": Plot(leaves=True, turn=120),
    "crossing": Plot(objects=3, turn=120),
    "copies": Plot(objects=2, copies=True),
}


def drawn(data: Path, work: Path, name: str, seed: int) -> Path:
    """A folder with `video.mp4`, `objects/` and `truth.json`, drawn first if need be.

    For each object, the truth has a box in each frame, also while it is hidden, or null while it is out.
    """
    folder = work / f"video-{name}-{seed}"
    if (folder / "truth.json").exists():
        return folder
    (folder / "objects").mkdir(parents=True, exist_ok=True)
    film = _Film(data, PLOTS[name], np.random.default_rng([seed, list(PLOTS).index(name)]))
    for object in film.objects:
        Image.open(object / "000.webp").save(folder / "objects" / f"{object.name}.png")
    truth = []
    with av.open(folder / "video.mp4", "w") as file:
        stream = file.add_stream("mpeg4", RATE, width=SIZE[0], height=SIZE[1], bit_rate=4_000_000)
        for pixels, boxes in film.frames():
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            truth.append(boxes)
        file.mux(stream.encode())
    (folder / "truth.json").write_text(json.dumps(list(zip(*truth, strict=True))))
    return folder


class _Film:
    def __init__(self, data: Path, plot: Plot, random: np.random.Generator) -> None:
        self.plot, self.random = plot, random
        chosen = random.choice(sorted((data / "coil-100").glob("obj*")), plot.objects, replace=False)
        self.objects = [chosen[0]] * plot.objects if plot.copies else list(chosen)
        photos = random.choice(sorted((data / "backgrounds").glob("*.jpg")), 2, replace=False)
        self.world, self.front = (np.array(Image.open(p).convert("RGB").resize(WORLD)) for p in photos)
        self.phases = random.uniform(0, 2 * np.pi, (plot.objects, 3))
        self.sizes = random.uniform(0.55, 0.85, plot.objects)

    def frames(self) -> Iterator[tuple[np.ndarray, list]]:
        noise = self.random.normal(0, NOISE, (SIZE[1] + 64, SIZE[0], 3)).astype(np.int16)
        for frame in range(FRAMES):
            t = frame / FRAMES
            left, top = round(130 + 90 * np.sin(4 * t)), round(80 + 50 * np.sin(7 * t))
            window = np.s_[top : top + SIZE[1], left : left + SIZE[0]]
            canvas = self.world[window].copy()
            boxes = [self._paste(canvas, number, t) for number in range(self.plot.objects)]
            for post in range(self.plot.posts):
                columns = slice(max(0, 370 + 220 * post - left), 460 + 220 * post - left)
                canvas[:, columns] = self.front[window][:, columns]
            lit = cv2.convertScaleAbs(canvas, alpha=2 ** (-self.plot.light * np.sin(14 * t)))
            grain = noise[self.random.integers(64) :][: SIZE[1]]
            yield cv2.add(lit, grain, dtype=cv2.CV_8U), boxes

    def _paste(self, canvas: np.ndarray, number: int, t: float) -> Box | None:
        view = _view(self.objects[number] / f"{round(self.plot.turn * t / 5) * 5 % 360:03}.webp")
        box = Box.around(project(self._pose(number, t), _outline(view)))
        area = Box(*np.floor(box[:2]) - 20, *np.ceil(box[2:]) + 40).clipped(*SIZE)
        left, top, width, height = map(int, area)
        if not width * height:
            return None
        moments = t + (np.arange(self.plot.exposures) - self.plot.exposures // 2) / 6 / FRAMES
        places = (translation(-left, -top) @ self._pose(number, moment) for moment in moments)
        layer = np.mean([warp(view, place, (width, height)) for place in places], axis=0)
        under = canvas[top : top + height, left : left + width]
        under[:] = np.clip(
            layer[..., :3] * 2 ** (self.plot.light * np.sin(23 * t) / 2), 0, 255 * layer[..., 3:]
        ) + under * (1 - layer[..., 3:])
        seen = box.clipped(*SIZE)
        return seen if seen.width * seen.height > box.width * box.height / 2 else None

    def _pose(self, number: int, t: float) -> np.ndarray:
        plot, (a, b, c) = self.plot, self.phases[number]
        side = (-1) ** number * (1, 1, 0.1)[number]
        x = 320 - 230 * side * np.cos(6.5 * plot.pace * t) + 15 * np.sin(19 * t + a)
        y = 240 + (110 if plot.objects == 1 else 25) * np.sin(8 * plot.pace * t + b)
        if plot.leaves:  # Out on the right, and back in on the left.
            x = (300 + 1000 * t) % 900 - 130
        size = self.sizes[number] * plot.zoom ** (np.sin(7 * t) * np.sign(np.sin(c)))
        turned = rotation(plot.roll * np.sin(6 * t)) @ scaling(size, size)
        return translation(x, y) @ turned @ translation(-64, -64)


@cache
def _view(file: Path) -> np.ndarray:
    """Colours that are multiplied by their opacity, and the opacity from 0 to 1."""
    picture = np.asarray(Image.open(file).convert("RGBA"), np.float32)
    return np.dstack([picture[..., :3] * picture[..., 3:] / 255, picture[..., 3] / 255])


def _outline(view: np.ndarray) -> np.ndarray:
    return cv2.convexHull(cv2.findNonZero((view[..., 3] > 0.5).view(np.uint8))).reshape(-1, 2) + 0.5
