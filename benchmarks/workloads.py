"""The inputs on which the interfaces are timed. They are drawn from a seed that nothing else uses."""

import shutil
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from PIL import Image, ImageFont

from benchmarks import texts, videos
from benchmarks.printed import some_pack
from benchmarks.scenery import HEIGHT, WIDTH
from benchmarks.sets import Bench

SEED = 61_803
FONT = "DejaVuSans.ttf"


class Inputs(NamedTuple):
    """A folder of `objects/`, and of `scenes/`."""

    folder: Path

    @property
    def objects(self) -> Path:
        return self.folder / "objects"

    @property
    def examples(self) -> list[Path]:
        return sorted(self.objects.iterdir())

    @property
    def scenes(self) -> list[Path]:
        return sorted((self.folder / "scenes").iterdir())


Draw = Callable[[Bench, Inputs, int], None]


def drawn(bench: Bench, draw: Draw, count: int) -> Inputs:
    folder = bench.work.resolve() / f"interfaces-{draw.__name__}-{count}"
    if not folder.exists():
        draft = Inputs(folder.with_suffix(".draft"))
        shutil.rmtree(draft.folder, ignore_errors=True)
        for part in ("objects", "scenes"):
            (draft.folder / part).mkdir(parents=True)
        draw(bench, draft, count)
        draft.folder.rename(folder)
    return Inputs(folder)


def packs(bench: Bench, into: Inputs, count: int) -> None:
    random, photos = np.random.default_rng([SEED, count]), bench.backgrounds
    for number in range(count):
        some_pack(photos, random).convert("RGB").save(into.objects / f"pack{number}.png")


def album(bench: Bench, into: Inputs, count: int) -> None:
    """Photos of 800x600 that all show one pack, since it is the hits that a search spends its time on."""
    for number, scene in enumerate(islice(_photos(bench, into, count), count)):
        scene.save(into.folder / "scenes" / f"{number:03}.jpg", quality=88)


def mosaics(bench: Bench, into: Inputs, count: int) -> None:
    """Such photos, 25 to a picture of 12 megapixels."""
    photos = _photos(bench, into, count)
    for number in range(count):
        mosaic = Image.new("RGB", (5 * WIDTH, 5 * HEIGHT))
        for row, column in np.ndindex(5, 5):
            mosaic.paste(next(photos), (column * WIDTH, row * HEIGHT))
        mosaic.save(into.folder / "scenes" / f"{number}.jpg", quality=88)


def film(bench: Bench, into: Inputs, count: int) -> None:
    """So many frames of three objects that cross, played to and fro."""
    clip = videos.drawn(bench.source / "data", bench.work, "crossing", SEED)
    shutil.copytree(clip / "objects", into.objects, dirs_exist_ok=True)
    with av.open(clip / "video.mp4") as source, av.open(into.folder / "scenes" / "film.mp4", "w") as file:
        frames = [frame.to_ndarray() for frame in source.decode(video=0)]
        frames += frames[::-1]
        width, height = videos.SIZE
        stream = file.add_stream("mpeg4", videos.RATE, width=width, height=height, bit_rate=4_000_000)
        for number in range(count):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frames[number % len(frames)], "yuv420p")))
        file.mux(stream.encode())


def labels(bench: Bench, into: Inputs, count: int) -> None:
    """Three lines of codes on each, and their font."""
    random = np.random.default_rng(SEED)
    shutil.copy(ImageFont.truetype(FONT).path, into.objects)
    for number in range(count):
        picture, _ = texts.printed(texts.Trial(turn=10), FONT, [], random)
        (into.folder / "scenes" / f"{number:03}.jpg").write_bytes(picture)


def _photos(bench: Bench, into: Inputs, seed: int) -> Iterator[Image.Image]:
    """Without end. The pack that they show goes `into` the inputs."""
    random, photos = np.random.default_rng([SEED, seed]), bench.backgrounds
    pack = some_pack(photos, np.random.default_rng(SEED))
    pack.convert("RGB").save(into.objects / "pack.png")
    while True:
        scene = Image.open(random.choice(photos)).convert("RGB").resize((WIDTH, HEIGHT))
        turned = pack.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)
        scene.paste(turned, random.integers(0, np.subtract(scene.size, turned.size)).tolist(), turned)
        yield scene
