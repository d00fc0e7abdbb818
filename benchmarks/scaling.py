"""How time and memory grow with the catalog and the scene, and whether counts come out right.

python -m benchmarks.scaling SOURCE

An "x" is a ratio of times: to the small catalog's for larger catalogs, and to one scene's for more pixels.
"""

import json
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import compare
from benchmarks.processes import FINDLING, run
from benchmarks.sets import Bench, parser_for
from findling.cli.demo import EXAMPLES, PHOTO
from findling.client import Example, Finder, examples_in
from findling.library.examples import cut_view
from findling.pipeline.recogniser import Recogniser
from findling.shared.context import Context

CROP = 128  # Pixels, as COIL's views have.
PARTS = {"led": 36, "gap": 24, "clip": 3}  # Whole ones, which the scene's edge does not cut.
REPEATS = 3


class PaddedSet:
    """Grocery, with a catalog that grows. It keeps one store, so that no view is enrolled twice."""

    def __init__(self, bench: Bench, scratch: Path) -> None:
        self.bench, self.scratch, self.folder = bench, scratch, scratch / "padded"
        shutil.copytree(bench.folder("grocery"), self.folder, copy_function=shutil.copyfile)
        self.objects, self._fillers = self.folder / "objects", fillers(bench)
        self.objects.chmod(0o755)

    def __len__(self) -> int:
        return len(list(self.objects.iterdir()))

    def grow(self, size: int) -> dict:
        """Pad the catalog to `size` objects, and give the figures of `compare`."""
        for number in range(len(self), size):
            (folder := self.objects / f"filler{number}").mkdir()
            next(self._fillers).save(folder / "view.png")
        return compare.findling(self.bench, self.folder, self.scratch)

    def search(self, photo: Image.Image) -> tuple[float, int, float]:
        """The median milliseconds of a search of the photo, its detections, and the peak in MB."""
        scenes, results = self._set_of(photo, REPEATS) / "scenes", self.scratch / "photo.jsonl"
        command = [*FINDLING, "detect", "set", scenes, "--json", "--jobs", 1]
        peak = run(command, results, FINDLING_STORE=self.scratch / "store").peak_mb
        lines = [json.loads(line) for line in results.read_text().splitlines()]
        return statistics.median(line["elapsed_ms"] for line in lines), len(lines[0]["detections"]), peak

    def search_with_sift(self, photo: Image.Image) -> tuple[float, float]:
        """Milliseconds, and the peak in MB."""
        done = run(self.bench.script("peers", "sift", self._set_of(photo, 1)))
        return json.loads(done.messages.splitlines()[-1])["median_ms"], done.peak_mb

    def _set_of(self, photo: Image.Image, copies: int) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "objects").symlink_to(self.objects)
        (folder / "scenes").mkdir()
        for copy in range(copies):
            photo.save(folder / "scenes" / f"{copy}.jpg", quality=92)
        return folder


def coil_views(bench: Bench) -> list[Path]:
    """One of each object."""
    return sorted(bench.source.glob("data/coil-100/*/000.*"))


def fillers(bench: Bench) -> Iterator[Image.Image]:
    """COIL objects and crops of the backgrounds in turn, and then only crops."""
    random, coil = np.random.default_rng(0), map(Image.open, coil_views(bench))
    for number in count():
        yield from islice(coil, 1)
        with Image.open(bench.backgrounds[number % len(bench.backgrounds)]) as photo:
            left, top = random.integers(np.subtract(photo.size, CROP))
            yield photo.crop((left, top, left + CROP, top + CROP))


def mosaic(bench: Bench, columns: int, rows: int) -> Image.Image:
    """Grocery's scenes side by side: more pixels, at the same sharpness."""
    tiles = [np.asarray(Image.open(path)) for path in sorted(bench.folder("grocery").glob("scenes/*"))]
    return Image.fromarray(np.vstack([np.hstack(tiles[row::rows][:columns]) for row in range(rows)]))


def row(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)


def catalog_size(padded: PaddedSet, size: int, smaller_ms: float | None = None) -> float:
    figures = padded.grow(size)
    ms, ratio = figures["median_ms"], f", x {figures['median_ms'] / smaller_ms:.2f}" if smaller_ms else ""
    row(f"A grocery scene, {len(padded)} objects", f"{ms:.0f} ms{ratio}; AP50 {figures['ap50']:.3f}")
    return ms


def ten_times_the_pixels(padded: PaddedSet, scene_ms: float) -> None:
    scene = mosaic(padded.bench, 1, 1)
    enlarged = scene.resize([round(side * 10**0.5) for side in scene.size], Image.Resampling.BICUBIC)
    for name, photo in {"ten scenes in one": mosaic(padded.bench, 5, 2), "one enlarged": enlarged}.items():
        ms, found, _ = padded.search(photo)
        row(f"Ten times the pixels: {name}", f"{ms:.0f} ms, x {ms / scene_ms:.2f}; {found} found")


def large_photo(padded: PaddedSet) -> None:
    photo = mosaic(padded.bench, 3, 3)
    (ms, found, peak), (sift_ms, sift_peak) = padded.search(photo), padded.search_with_sift(photo)
    measure = f"{photo.width * photo.height / 1e6:.0f} megapixels, {len(padded)} objects"
    row(measure, f"{ms:.0f} ms, {ms / sift_ms:.2f} of sift's; {peak:.0f} MB; {found} found")
    row("The same with sift", f"{sift_ms:.0f} ms; {sift_peak:.0f} MB")


def enrolment(bench: Bench) -> None:
    recogniser, seconds = Recogniser(), []
    for path in coil_views(bench)[::5]:
        started = time.perf_counter()
        recogniser.enrol(cut_view(Example(path)), Context())
        seconds.append(time.perf_counter() - started)
    row("Enrolling a 128x128 view", f"{1000 * statistics.median(seconds):.0f} ms")


def parts(folder: Path) -> None:
    for name, expected in PARTS.items():
        finder = Finder(folder / f"{name}.png")
        results = [finder.find(folder / f"{name}-scene.png", scale=1) for _ in range(REPEATS)]
        ms, found = statistics.median(result.elapsed_ms for result in results), results[0]
        starts, ends = found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]
        whole = ((starts > 0.5) & (ends < (found.width - 0.5, found.height - 0.5))).all(axis=1).sum()
        counts = f"{whole} whole of {expected}, and {len(found) - whole} at the edge"
        row(f"Parts, with the scale fixed: {name}", f"{ms:.0f} ms; {counts}")


def books(folder: Path) -> None:
    truth = json.loads((folder / "counts.json").read_text())
    results = Finder(examples_in(folder / "objects")).find_all([folder / "scenes" / name for name in truth])
    wrong = [
        name for name, result in zip(truth, results, strict=True) if result.counts() != Counter(truth[name])
    ]
    right = f"{len(truth) - len(wrong)} of {len(truth)}"
    row("Books: scenes with every count right", f"{right}; wrong: {', '.join(wrong) or 'none'}")


def main() -> None:
    parser = parser_for(__doc__)
    sizes = "objects in the small catalog, in that of the large photo, and in the large catalog"
    parser.add_argument("--objects", nargs=3, type=int, default=(100, 400, 1000), metavar="N", help=sizes)
    options = parser.parse_args()
    bench, (small, middling, large) = Bench(options.source, options.work), sorted(options.objects)
    run([*FINDLING, "find", EXAMPLES, PHOTO])  # Kernels are compiled once, and not on the clock.
    print("| Measure | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        padded = PaddedSet(bench, Path(scratch))
        ten_times_the_pixels(padded, catalog_size(padded, len(padded)))
        small_ms = catalog_size(padded, small)
        catalog_size(padded, middling, small_ms)
        large_photo(padded)
        catalog_size(padded, large, small_ms)
    enrolment(bench)
    parts(bench.source / "data" / "parts")
    books(bench.source / "data" / "books")


if __name__ == "__main__":
    main()
