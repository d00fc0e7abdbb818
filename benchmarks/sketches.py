"""Measure how well sketches are found, or fit the weights that score them.

    python -m benchmarks.sketches SOURCE [--trials N] [--fit]

One test is a drawn bottle in four pictures. In the other, shaky outlines of COIL objects are sought
among pasted objects, and on backgrounds alone. Weights are fitted on the odd objects and backgrounds,
and measured on the even ones.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from benchmarks.sets import Bench, parser_for
from findling.pipeline.recogniser import Recogniser
from findling.shared.arrays import Bools, Bytes, Floats
from findling.shared.context import Context
from findling.shared.geometry import Box, box_overlaps, project, rotation, scaling, translation, warp
from findling.shared.pictures import read_picture, read_scene
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.sketches import lines_of, sketch_view
from findling.shared.views import EnrolledView
from findling.verification.sketches.judging import WEIGHTS

Random = np.random.Generator
SIZE = 640, 480
# Model-labelled. The second list has bottles that are lying or half seen, which count neither way.
BOTTLES = {
    "ceazanne": ([(103, 32, 72, 205)], []),
    "four": ([(14, 123, 83, 251), (102, 65, 86, 310), (192, 31, 86, 342), (305, 6, 107, 368)], []),
    "pale": ([(177, 64, 73, 226)], [(446, 102, 48, 124)]),
    "ray": ([(166, 45, 78, 306)], [(252, 272, 175, 72)]),
}


class Trial(NamedTuple):
    sketch: Bytes
    scene: Bytes
    boxes: list[Box]
    """Of the things that were sketched."""
    ignored: tuple[Box, ...] = ()


class Outcome(NamedTuple):
    hits: list[tuple[float, bool]]
    """Each one's score, and whether it is right."""
    things: int
    ms: float
    evidence: Floats
    """Of the last round's candidates,"""
    overlaps: Floats
    """and how much each overlaps a true box."""


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--trials", type=int, default=240, help="how many outlines to draw")
    parser.add_argument("--fit", action="store_true", help="print new weights for sketches/judging.py")
    arguments = parser.parse_args()
    bench = Bench(arguments.source, arguments.work)
    outcomes = [search(trial) for trial in trials(bench, int(not arguments.fit), arguments.trials)]
    if arguments.fit:
        fit(outcomes)
        return
    print("| Test | Things | Above every false hit | AP50 | Found | False hits | Mean score | Right | ms |")
    print("|---" * 9 + "|")
    print(row("bottles", [search(trial) for trial in bottles(bench)]))
    print(row("COIL outlines", [one for one in outcomes if one.things]))
    print(row("backgrounds alone", [one for one in outcomes if not one.things]))


def search(trial: Trial) -> Outcome:
    view, recogniser = sketch_view("thing", "sketch", read_picture(trial.sketch)), Recogniser()
    models, context = recogniser.compile([EnrolledView(view)], Context()), Context(Query(0), trace={})
    started = time.perf_counter()
    found = recogniser.detect(Scene(trial.scene), models, context)
    ms, truth, hits, taken = 1000 * (time.perf_counter() - started), [*trial.boxes, *trial.ignored], [], set()
    for one, overlaps in zip(found, _overlaps([one.box for one in found], truth), strict=True):
        best = int(overlaps.argmax()) if overlaps.max(initial=0) >= 0.5 else None
        if best is None or best < len(trial.boxes):
            hits.append((one.score, best is not None and best not in taken))
        taken.add(best)
    (traced,) = context.trace["sketches"]
    boxes = [Box.around(points) for points in project(traced.poses, lines_of(view).points)]
    return Outcome(
        hits, len(trial.boxes), ms, traced.evidence, _overlaps(boxes, truth).max(axis=1, initial=0)
    )


def row(name: str, outcomes: list[Outcome]) -> str:
    """The mean score and the share that is right are those of the reported hits, and should agree."""
    scores, right = np.array(sorted((hit for one in outcomes for hit in one.hits), reverse=True)).T
    things, reported = sum(one.things for one in outcomes), scores >= 0.5
    precision = (np.cumsum(right) / np.arange(1, len(right) + 1)) @ right / max(things, 1)
    counts = right[reported].sum(), (1 - right[reported]).sum()
    shares = np.array([scores @ reported, counts[0]]) / max(reported.sum(), 1)
    cells = [name, things, int(np.cumprod(right).sum()), f"{precision:.2f}", *map(int, counts)]
    cells += [*(f"{share:.2f}" for share in shares), round(np.median([one.ms for one in outcomes]))]
    return "| " + " | ".join(map(str, cells)) + " |"


def fit(outcomes: list[Outcome]) -> None:
    """Each thing counts once, however many candidates came to it."""
    evidence, overlaps = (
        np.concatenate([getattr(o, name) for o in outcomes]) for name in ("evidence", "overlaps")
    )
    shares = np.concatenate(
        [np.where(o.overlaps > 0.75, 3 / max(3, np.sum(o.overlaps > 0.75)), 1) for o in outcomes]
    )
    clear, spread = (overlaps > 0.75) | (overlaps < 0.4), evidence.std(axis=0)
    line = LogisticRegression(C=0.3, max_iter=2000).fit(
        evidence[clear] / spread, overlaps[clear] > 0.5, shares[clear]
    )
    print("WEIGHTS =", dict(zip(WEIGHTS, (line.coef_[0] / spread).round(2).tolist(), strict=True)))
    print("BIAS =", line.intercept_[0].round(2))


def bottles(bench: Bench) -> Iterator[Trial]:
    folder = bench.source / "data" / "sketch"
    for name, (boxes, ignored) in BOTTLES.items():
        sketch, scene = (read_scene(folder / file).pixels for file in ("bottle-sketch.png", f"{name}.jpg"))
        yield Trial(sketch, scene, list(map(Box._make, boxes)), tuple(map(Box._make, ignored)))


def trials(bench: Bench, half: int, count: int) -> Iterator[Trial]:
    """Two of three have the object, seen from up to ten degrees aside, beside two of other shapes."""
    rng, grounds = np.random.default_rng(half), bench.backgrounds[half::2]
    objects = sorted((bench.source / "data" / "coil-100").glob("obj*"))[1 - half :: 2]
    for number in range(count):
        folder, degrees = objects[number % len(objects)], 5 * int(rng.integers(72))
        drawn = _view(folder, degrees)[..., 3] > 127
        scene, boxes = np.array(Image.open(rng.choice(grounds)).convert("RGB").resize(SIZE)), []
        if number % 3:
            others = (_view(rng.choice(objects), 5 * int(rng.integers(72))) for _ in range(20))
            unlike = (other for other in others if _likeness(drawn, other[..., 3] > 127) < 0.75)
            things = [
                _view(folder, degrees + 5 * int(rng.integers(-2, 3))),
                *(o for _, o in zip("ab", unlike, strict=False)),
            ]
            places = rng.permutation([(130, 130), (500, 140), (320, 340)]) + rng.uniform(-20, 20, (3, 2))
            boxes = [_paste(scene, thing, place, rng) for thing, place in zip(things, places, strict=False)][
                :1
            ]
        yield Trial(shaky_outline(drawn, rng), scene, boxes)


def shaky_outline(mask: Bools, rng: Random) -> Bytes:
    """Black on white: out of proportion, wavering, trembling, and with a gap."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    rim = max(contours, key=len)[:, 0] @ [1, 1j]
    waves = np.fft.fftfreq(len(rim), 1 / len(rim))
    shake = (rng.normal(size=len(rim)) + 1j * rng.normal(size=len(rim))) / (2 + np.abs(waves)) ** 1.2
    spectrum = np.fft.fft(rim - rim.mean()) + rng.uniform(1, 3) * len(rim) * shake * (np.abs(waves) > 1)
    line = np.roll(np.fft.ifft(spectrum * np.exp(-((waves / 25) ** 2))), rng.integers(len(rim)))
    points = np.column_stack([line.real, line.imag]) * 2 * np.exp(rng.normal(0, 0.12, 2)) + 280
    paper, drawn = np.full((560, 560), 255, np.uint8), points[: round(len(points) * rng.uniform(0.96, 1))]
    return cv2.polylines(
        paper, [drawn.round().astype(np.int32)], False, 0, int(rng.integers(2, 6)), cv2.LINE_AA
    )


def _overlaps(boxes: list[Box], truth: list[Box]) -> Floats:
    return box_overlaps(*(np.array(some, float).reshape(-1, 4) for some in (boxes, truth)))


def _view(folder: Path, degrees: int) -> Bytes:
    return np.array(Image.open(folder / f"{degrees % 360:03}.webp").convert("RGBA"))


def _likeness(first: Bools, second: Bools) -> float:
    """The greatest overlap of two silhouettes, at equal areas and any turn."""

    def normalised(mask: Bools, degrees: float) -> Bools:
        (y, x), zoom = np.argwhere(mask).mean(axis=0), 24 / np.sqrt(mask.sum())
        pose = translation(32, 32) @ rotation(degrees) @ scaling(zoom, zoom) @ translation(-x, -y)
        return warp(mask * np.uint8(255), pose, (64, 64)) > 127

    upright, turned = normalised(first, 0), np.array([normalised(second, d) for d in range(0, 360, 15)])
    return float(((turned & upright).sum(axis=(1, 2)) / (turned | upright).sum(axis=(1, 2))).max())


def _paste(scene: Bytes, thing: Bytes, place: Floats, rng: Random) -> Box:
    """In other light, mostly upright, and now and then with a part of its outline lost."""
    zoom, degrees = rng.uniform(0.6, 1.7), rng.normal(0, 5) if rng.random() < 0.7 else rng.uniform(-180, 180)
    pose = translation(*place) @ rotation(degrees) @ scaling(zoom, zoom) @ translation(-64, -64)
    # COIL's rims are dark from its backdrop, which would draw a line round every object.
    alpha = cv2.erode(thing[..., 3], np.ones((3, 3), np.uint8))
    colour, cover = (warp(layer.astype(np.float32), pose, SIZE) for layer in (thing[..., :3], alpha / 255))
    box = Box(*cv2.boundingRect((cover > 0.5).view(np.uint8)))
    if rng.random() < 0.4:
        spot = place + 55 * zoom * rotation(rng.uniform(0, 360))[0, :2]
        cv2.circle(cover, spot.astype(int).tolist(), round(28 * zoom), 0, -1)
    cover = cv2.GaussianBlur(cover, (0, 0), rng.uniform(0.5, 1.2))[..., None] * rng.uniform(0.7, 1)
    scene[:] = scene * (1 - cover) + np.clip(colour * rng.uniform(0.7, 1.2), 0, 255) * cover
    return box


if __name__ == "__main__":
    main()
