"""Quick stages that find whatever is red, and some that break their contract."""

import os
import signal
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from findling.shared.adjacency import region_graph
from findling.shared.geometry import Box, scaling, translation
from findling.shared.model import Model
from findling.shared.products import Features, Hypothesis

# The blue of a scene's first pixel tells the encoder how to misbehave.
CRASH, HANG, RAISE = 1, 2, 3


def red(pixels):
    return (pixels[..., 0] > 200) & (pixels[..., 1] < 40)


def places(mask):
    return np.argwhere(mask)[:, ::-1].astype(np.float32) + 0.5


@dataclass(frozen=True)
class Encoder:
    version = "1"
    reads = ("scene",)

    seconds: float = 0
    diary: str | None = None
    """A file that says how the waiting began and ended."""

    def encode(self, scene, context):
        self._misbehave(scene.pixels[0, 0, 2])
        self._wait(context)
        points = places(red(scene.pixels))[:3000]
        ones = np.ones(len(points), np.float32)
        jets = np.sin(points[:, :1] * np.arange(68, dtype=np.float32) + points[:, 1:])
        saliency = red(scene.pixels).astype(np.float32) if context.query.saliency_map else None
        return Features(points, ones, ones, ones, jets, saliency)

    def _misbehave(self, order):
        if order == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        if order == HANG:
            time.sleep(600)
        if order == RAISE:
            raise RuntimeError("amqp://user:hunter2@broker is in this text")

    def _wait(self, context):
        self._write("began")
        end = time.monotonic() + self.seconds
        try:
            while (left := end - time.monotonic()) > 0:
                context.checkpoint()
                time.sleep(min(left, 0.01))
        finally:
            self._write("stopped" if time.monotonic() < end else "finished")

    def _write(self, word):
        if self.diary:
            with Path(self.diary).open("a") as file:
                print(word, file=file)


@dataclass(frozen=True)
class Matcher:
    version = "1"
    reads = ("features",)
    learns_from = ("features",)

    score: float = 0.9

    def compile(self, views, context):
        view = views[0].view
        return Model({"names": np.array([view.object, view.key]), "size": np.array(view.size)})

    def match(self, features, model, context):
        return self._claim(features.points, model)

    def _claim(self, points, model):
        if not len(points):
            return ()
        x, y, width, height = Box.around(points)
        box = Box(x - 0.5, y - 0.5, width + 1, height + 1)
        (name, key), size = model.arrays["names"].tolist(), model.arrays["size"]
        pose = translation(box.x, box.y) @ scaling(box.width / size[0], box.height / size[1])
        return (Hypothesis(name, box, self.score, key, pose),)


class PixelMatcher(Matcher):
    reads = ("scene",)
    learns_from = ()

    def match(self, scene, model, context):
        return self._claim(places(red(scene.pixels)), model)


class Grouper(Matcher):
    reads = ("regions",)
    learns_from = ("regions",)

    def group(self, regions, model, context):
        return self._claim(places(red(regions.pixels)), model)


@dataclass(frozen=True)
class Segmenter:
    version = "1"
    reads = ("scene",)

    side: int = 20

    def segment(self, scene, context):
        rows, columns = np.indices(scene.pixels.shape[:2], np.int32) // self.side
        return region_graph(scene.size, scene.pixels, rows * (columns.max() + 1) + columns)


class RandomSegmenter(Segmenter):
    def segment(self, scene, context):
        regions = super().segment(scene, context)
        return replace(regions, contrasts=np.random.default_rng().random(len(regions.edges)))


class VandalSegmenter(Segmenter):
    def segment(self, scene, context):
        scene.pixels[:] //= 2
        return super().segment(scene, context)


class LonerSegmenter(Segmenter):
    def segment(self, scene, context):
        regions = super().segment(scene, context)
        return replace(regions, edges=np.empty((0, 2), int), lengths=np.empty(0), contrasts=np.empty(0))


class ArraySegmenter(Segmenter):
    def segment(self, scene, context):
        return super().segment(scene, context).labels
