"""Time `add`, `find` and `detect` through the command and through Python, on small and large photos.

python -m benchmarks.interfaces
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from benchmarks.processes import FINDLING, run
from findling.client import Example, Finder, open_library

SIZES = {"thumbnail": (160, 120), "640x480": (640, 480), "12 megapixels": (4000, 3000)}
REPEATS = 3


def photo(size: tuple[int, int]) -> Image.Image:
    """A collage of real photos at about their own sharpness, since an enlargement would be too easy."""
    rng, canvas = np.random.default_rng(0), Image.new("RGB", size)
    names = "coffee", "chelsea", "rocket", "immunohistochemistry", "gravel", "camera", "hubble_deep_field"
    tiles = [Image.fromarray(getattr(skimage.data, name)()) for name in names]
    for top in range(0, size[1], 300):
        for left in range(0, size[0], 400):
            canvas.paste(tiles[rng.integers(len(tiles))].rotate(rng.uniform(-20, 20)), (left, top))
    side = min(size[1], 512)
    canvas.paste(Image.fromarray(skimage.data.astronaut()).resize((side, side)))
    return canvas


def median_seconds(work: Callable[[int], object]) -> float:
    def timed(repeat: int) -> float:
        started = time.perf_counter()
        work(repeat)
        return time.perf_counter() - started

    return statistics.median(map(timed, range(REPEATS)))


def measure(scene: Path, example: Path, store: Path) -> dict[str, tuple[float, float]]:
    """For each job: seconds through the command, and through Python."""
    with open_library(store) as library:
        library.add("badge", [Example(example)])
        finder = library.finder("badge")
        jobs = {
            # A new name each time, or the picture would be known already.
            "add": (
                lambda n: ["add", f"a{n}", scene, "--object", f"a{n}"],
                lambda n: library.add(f"b{n}", [Example(scene, f"b{n}")]),
            ),
            "find": (lambda _: ["find", example, scene], lambda _: Finder(example).find(scene)),
            "detect": (lambda _: ["detect", "badge", scene], lambda _: finder.find(scene)),
        }
        figures = {}
        for job, (arguments, call) in jobs.items():
            runs = [run([*FINDLING, *arguments(n)], FINDLING_STORE=store) for n in range(REPEATS)]
            figures[job] = statistics.median(done.seconds for done in runs), median_seconds(call)
        return figures


def main() -> None:
    print(f"`findling --help`: {median_seconds(lambda _: run([*FINDLING, '--help'])):.2f} s\n")
    print("| Job | Picture | Command, s | Python, s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        example, scene = Path(name, "badge.png"), Path(name, "scene.jpg")
        Image.fromarray(skimage.data.astronaut()[320:420, 120:220]).save(example)
        for label, size in SIZES.items():
            photo(size).save(scene, quality=92)
            for job, (command, python) in measure(scene, example, Path(name, "store", label)).items():
                print(f"| {job} | {label} | {command:.2f} | {python:.3f} |", flush=True)


if __name__ == "__main__":
    main()
