"""Catalogs and scenes with known answers, taken as far as their hypotheses: what the judges are fitted on."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.sets import NAMES, Bench
from findling.pipeline.recogniser import Models, Recogniser
from findling.shared.arrays import Array
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.extent import object_mask
from findling.shared.pictures import read_picture, read_scene
from findling.shared.products import Hypotheses
from findling.shared.stages import is_idle
from findling.shared.views import EnrolledView, View

SMALL_CATALOGS = 8  # For each set: `find` has one object and often one view, and no rivals to lean on.
RELIT = 40  # Scenes of each set that are shown again in other light.
UNRELATED = 250  # Pictures without the objects, for each set. Plain objects need many.


@dataclass
class Trial:
    name: str
    """The set that it comes from."""
    whole: bool
    """Whether it is that set as it stands, with all its objects and scenes."""
    verifier_model: dict[str, Array]
    hypotheses: dict[Path, Hypotheses]
    truth: dict[Path, list[dict]]


def trials_of(bench: Bench, name: str, seed: int) -> Iterator[Trial]:
    folder, recogniser, rng = bench.folder(name, seed), Recogniser(), np.random.default_rng(seed)
    views = Context().spread(lambda view: recogniser.enrol(view, Context(threads=1)), list(views_of(folder)))
    truth = truth_of(folder)
    yield _trial(recogniser, name, True, views, truth)
    yield _trial(recogniser, name, False, views, _relit(truth, bench.work / f"{name}-relit", rng))
    # Half of the backgrounds are kept unseen, for measuring false hits.
    # The printed set is cut from the backgrounds, which are therefore not unrelated to it.
    unrelated = bench.backgrounds[::2] if name in NAMES else []
    if unrelated:
        yield _trial(
            recogniser, name, False, views, _varied(unrelated, bench.work / f"{name}-unrelated", rng)
        )
    objects = sorted({note["object"] for notes in truth.values() for note in notes})
    for number, chosen in enumerate(rng.choice(objects, SMALL_CATALOGS * (1 + (len(objects) > 20)))):
        own = [view for view in views if view.view.object == chosen]
        own = [own[rng.integers(len(own))]] if number % 3 else own
        notes = {path: [note for note in notes if note["object"] == chosen] for path, notes in truth.items()}
        order = sorted(rng.permutation(list(notes)), key=lambda path: not notes[path])
        scenes = {path: notes[path] for path in order[:6] + order[-(2 + len(order) // 8) :]}
        others = {path: [] for path in rng.choice(unrelated, 3)} if unrelated else {}
        yield _trial(recogniser, name, False, own, scenes | others)


def _relit(truth: dict, folder: Path, rng: np.random.Generator) -> dict:
    """Some of the scenes as another camera would show them, since most sets share one with their views."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in list(truth)[:RELIT]:
        pixels = read_scene(path).pixels / 255
        grey = pixels.mean(axis=2, keepdims=True)
        pixels = np.clip(grey + rng.uniform(0.45, 1.3) * (pixels - grey), 0, 1)
        pixels = pixels ** np.exp(rng.uniform(-0.4, 0.8)) + rng.uniform(-0.05, 0.08)
        pixels *= np.exp(rng.uniform(-0.7, 0.5)) * rng.uniform(0.88, 1.12, 3)
        Image.fromarray(np.clip(255 * pixels, 0, 255).astype(np.uint8)).save(folder / path.name, quality=90)
    return {folder / path.name: notes for path, notes in list(truth.items())[:RELIT]}


def _varied(photos: list[Path], folder: Path, rng: np.random.Generator) -> dict:
    """Empty scenes: the photos turned, zoomed and relit."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(UNRELATED):
        photo = Image.open(photos[number % len(photos)]).transpose(Image.Transpose(number % 7))
        photo = ImageOps.scale(photo, rng.uniform(0.75, 1.4))
        pixels = 255 * (np.asarray(photo) / 255) ** rng.uniform(0.8, 1.5) * rng.uniform(0.8, 1.15, 3)
        Image.fromarray(np.clip(pixels, 0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=90)
    return {folder / f"{number}.jpg": [] for number in range(UNRELATED)}


def _trial(recogniser: Recogniser, name: str, whole: bool, views: list[EnrolledView], truth: dict) -> Trial:
    models = recogniser.compile(views, Context())

    def propose(path: Path) -> Hypotheses:
        return hypotheses_in(recogniser, products_of(recogniser, path), models)

    hypotheses = dict(zip(truth, Context().spread(propose, list(truth)), strict=True))
    return Trial(name, whole, dict(models[recogniser.operators[-1].key].arrays), hypotheses, truth)


def products_of(recogniser: Recogniser, path: Path) -> dict:
    """A scene, and what is made of it whatever the catalog."""
    given = {"scene": read_scene(path)}
    makers = (operator for operator in recogniser.operators if not operator.learns)
    return given | {maker.makes: maker.run(given, None, Context(threads=1)) for maker in makers}


def hypotheses_in(recogniser: Recogniser, products: dict, models: Models) -> Hypotheses:
    engines = [
        one for one in recogniser.learners if one.makes == "hypotheses" and not is_idle(models[one.key])
    ]
    return sum((engine.run(products, models[engine.key], Context(threads=1)) for engine in engines), ())


def views_of(folder: Path) -> Iterator[View]:
    for path in sorted((folder / "objects").glob("*/*")):
        picture = read_picture(path)
        try:
            yield View.cut(path.parent.name, path.stem, picture.pixels, object_mask(picture))
        except InputError:
            continue  # A drawn example can come out blank.


def truth_of(folder: Path) -> dict[Path, list[dict]]:
    coco, notes = json.loads((folder / "truth.json").read_bytes()), defaultdict(list)
    names = {category["id"]: category["name"] for category in coco["categories"]}
    for note in coco["annotations"]:
        notes[note["image_id"]].append(note | {"object": names[note["category_id"]]})
    return {folder / "scenes" / Path(image["file_name"]).name: notes[image["id"]] for image in coco["images"]}
