"""What `add` warns of, and what a large catalog costs to add, open, export and import.

python -m benchmarks.catalogs SOURCE

Warnings are counted on each set's examples as they are, which should draw none. Then some of them are
blurred, or copied to a new object as a darker, tighter JPEG, and each of those should draw one.
"""

import io
import math
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.processes import FINDLING, run
from benchmarks.sets import parser_for
from findling.client import Example, examples_in, open_library
from findling.library.cautions import SIDE, cautions, weakness
from findling.library.photos import cut_views
from findling.library.versions import Entry, Version
from findling.shared.context import Context
from findling.shared.views import View

SETS = ("lmo", "grocery", "ycb", "planar")
SPOILT = 20  # Views of each set.
BLUR = 4  # The sigma in pixels, of a view that is 128 wide and high.


def warned(views: list[View], new: slice) -> int:
    """How many of the `new` views draw a warning."""
    entries = [Entry.of(Example(b"", view.object, view.name), view.key, None) for view in views]
    by_key = {entry.key: view for entry, view in zip(entries, views, strict=True)}
    found = cautions(Version.of(entries), entries[new], lambda entry: by_key[entry.key], Context())
    return len({caution.view for caution in found})


def blurred(view: View) -> View:
    sigma = BLUR * max(1, math.sqrt(view.mask.size) / SIDE)
    layers = cv2.GaussianBlur(np.dstack([view.pixels, view.mask]).astype(np.float32), (0, 0), sigma)
    colours = layers[..., :3] / np.maximum(layers[..., 3:], 1e-3) * view.mask[..., None]
    return replace(view, pixels=colours.clip(0, 255).round().astype(np.uint8))


def copied(view: View) -> View:
    file, trim = io.BytesIO(), max(1, view.size[0] // 100)
    Image.fromarray((view.pixels * 0.9).astype(np.uint8)).save(file, "JPEG", quality=70)
    return View.cut(
        f"copy of {view.object}", view.name, np.array(Image.open(file))[:, trim:], view.mask[:, trim:]
    )


def warnings(data: Path, step: int) -> None:
    print("| Set | Views | As they are | Blurred | Copied |\n|---|---|---|---|---|")
    folders = {name: data / "sets" / name / "objects" for name in SETS}
    folders |= {
        "books": data / "books/objects",
        "glyphs": data / "text/glyphs",
        "coil-100": data / "coil-100",
    }
    for name, folder in folders.items():
        views = cut_views(list(examples_in(folder))[:: step if name == "coil-100" else 1], Context())
        some = views[:: -(-len(views) // SPOILT)]
        soft = sum(weakness(blurred(view)) is not None for view in some)
        twins = warned([*views, *map(copied, some)], slice(len(views), None))
        wolves = warned(views, slice(None))
        print(f"| {name} | {len(views)} | {wolves} | {soft} of {len(some)} | {twins} of {len(some)} |")


def costs(data: Path, step: int, scratch: Path) -> None:
    files = sorted((data / "coil-100").glob("*/*"))[::step]
    for file in files:
        (folder := scratch / "objects" / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.name)
    print(f"\n| {len(files)} views of COIL-100 | Seconds | Peak MB |\n|---|---|---|")
    steps = {
        "add": ("first", "add", "coil", scratch / "objects"),
        "add again": ("first", "add", "coil", scratch / "objects"),
        "export": ("first", "export", "coil", scratch / "coil.findling"),
        "import": ("second", "import", scratch / "coil.findling"),
    }
    for name, (store, *command) in steps.items():
        cost = run([*FINDLING, *command], FINDLING_STORE=scratch / store)
        print(f"| {name} | {cost.seconds:.1f} | {cost.peak_mb:.0f} |", flush=True)
    with open_library(scratch / "first") as library:
        library.finder("coil")  # Loads the kernels, as for any catalog.
        started = time.perf_counter()
        library.finder("coil")
        print(f"| open | {time.perf_counter() - started:.2f} | |")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--step", type=int, default=1, metavar="N", help="take every Nth view of COIL-100")
    parser.add_argument("--only-warnings", action="store_true")
    arguments = parser.parse_args()
    warnings(arguments.source / "data", arguments.step)
    if not arguments.only_warnings:
        with tempfile.TemporaryDirectory() as scratch:
            costs(arguments.source / "data", arguments.step, Path(scratch))


if __name__ == "__main__":
    main()
