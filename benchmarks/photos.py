"""The test collection: the sets' scenes, among crops and mosaics of photos with none of their objects."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from benchmarks import icons
from benchmarks.sets import Bench
from findling.client import Example, examples_in
from findling.shared.backgrounds import background

SETS = ("coil-hard", "lmo", "grocery", "ycb", "planar")
SIZE = 800, 600
PAGE, PAGES, STAMPS = (2550, 3500), 60, 3


class Wanted(NamedTuple):
    """The first view of an object, and where the object is."""

    set: str
    example: Example
    boxes: dict[str, list[list[float]]]
    """By the name that a scene has in the collection."""


def queries(bench: Bench) -> list[Wanted]:
    wanted = {}
    for name in SETS:
        truth = json.loads((bench.folder(name) / "truth.json").read_text())
        objects = {category["id"]: category["name"] for category in truth["categories"]}
        scenes = {image["id"]: f"{name}-{Path(image['file_name']).name}" for image in truth["images"]}
        for example in examples_in(bench.folder(name) / "objects"):
            wanted.setdefault((name, example.object), Wanted(name, example, {}))
        for one in truth["annotations"]:
            if query := wanted.get((name, objects[one["category_id"]])):
                query.boxes.setdefault(scenes[one["image_id"]], []).append(one["bbox"])
    return list(wanted.values())


def folders(bench: Bench, count: int) -> list[Path]:
    """Folders that hold `count` pictures in all. A larger collection has those of a smaller one."""
    root = bench.work / "collection"
    (root / "scenes").mkdir(parents=True, exist_ok=True)
    scenes = {
        f"{name}-{file.name}": file for name in SETS for file in (bench.folder(name) / "scenes").iterdir()
    }
    for name in scenes.keys() - {file.name for file in (root / "scenes").iterdir()}:
        shutil.copy(scenes[name], root / "scenes" / name)
    photos = [cv2.imread(str(file)) for file in bench.backgrounds]
    files = [root / f"filler-{n // 1000}" / f"{n:05}.jpg" for n in range(len(scenes), count)]
    for file in (file for file in files if not file.exists()):
        file.parent.mkdir(exist_ok=True)
        cv2.imwrite(str(file), filler(photos, int(file.stem)), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return [root / "scenes", *sorted({file.parent for file in files})]


def filler(photos: Sequence[np.ndarray], number: int) -> np.ndarray:
    """A crop of one photo, or a mosaic of four or nine."""
    rng, across = np.random.default_rng(number), (1, 2, 2, 3)[number % 4]
    tile = -(-SIZE[0] // across), -(-SIZE[1] // across)
    rows = [np.hstack([background(tile, photos, rng) for _ in range(across)]) for _ in range(across)]
    return np.vstack(rows)[: SIZE[1], : SIZE[0]]


def stamped_pages(bench: Bench) -> tuple[Path, list[Wanted]]:
    """A folder of 9-megapixel pages of text, half of which bear one of three 300-pixel stamps over it."""
    folder, rng = bench.work / "collection" / "pages", np.random.default_rng(5)
    folder.mkdir(parents=True, exist_ok=True)
    stamps = [icons.stamp(rng) for _ in range(STAMPS)]
    zooms = [300 * icons.FINE / stamp.width for stamp in stamps]
    shown = [icons.shown(stamp, zoom) for stamp, zoom in zip(stamps, zooms, strict=True)]
    wanted = [Wanted("stamps", Example(stamp, f"stamp-{n}"), {}) for n, stamp in enumerate(shown)]
    text = np.array(icons.page(rng, (PAGE[0], 2 * PAGE[1]), zoom=3.2))
    for number in range(PAGES):
        page, name = Image.fromarray(text[rng.integers(PAGE[1]) :][: PAGE[1]]), f"{number:03}.jpg"
        if (kind := number % (2 * STAMPS)) < STAMPS:
            stamp = icons.shown(stamps[kind], zooms[kind], rng.uniform(-30, 30), rng.uniform(0.6, 0.9))
            wanted[kind].boxes[name] = [
                icons.put(page, stamp, rng.integers(0, np.subtract(PAGE, 450)).tolist())
            ]
        if not (folder / name).exists():
            page.save(folder / name, quality=85)
    return folder, wanted
