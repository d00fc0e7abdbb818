"""Compare how Findling reads each file of SOURCE/data/formats with libvips, or else with ImageMagick.

python -m benchmarks.formats SOURCE

It lists the files that differ, and writes a picture of each pair to the work folder: Findling's on the left.
"""

import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms

from benchmarks.sets import parser_for
from findling.shared.errors import InputError
from findling.shared.pictures import CLEAR_GREY, find_pictures, pages_of, read_scene

TOLERANCE = 2.0  # The mean difference, of 255. Decoders interpolate chroma differently.


def by_libvips(file: Path, page: int, out: Path) -> bool:
    upright = out.with_suffix(".v")
    if not succeeds("vips", "autorot", f"{file}[page={page}]" if page else file, upright):
        return False
    if b"icc-profile-data" in upright.read_bytes():
        return succeeds("vips", "icc_transform", upright, f"{out}[strip]", "srgb", "--embedded")
    return succeeds("vips", "copy", upright, f"{out}[strip]")


def by_imagemagick(file: Path, page: int, out: Path) -> bool:
    srgb = out.with_suffix(".icc")
    srgb.write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    steps = "-auto-orient", "-colorspace", "sRGB", "-profile", srgb, "-strip"
    return succeeds("convert", f"{file}[{page}]", *steps, f"PNG32:{out}")


def succeeds(*command: object) -> bool:
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


def references(file: Path, page: int):
    """Each other decoder's name and reading, on grey. OpenCV reads the plain PNG that they write."""
    for decoder in (by_libvips, by_imagemagick):
        with tempfile.TemporaryDirectory() as folder:
            if decoder(file, page, out := Path(folder, "out.png")):
                yield decoder.__name__.removeprefix("by_"), on_grey(cv2.imread(out, cv2.IMREAD_UNCHANGED))


def on_grey(samples: np.ndarray) -> np.ndarray:
    shares = np.atleast_3d(samples / np.float32(np.iinfo(samples.dtype).max))
    colour = shares[..., 2::-1] if shares.shape[2] > 2 else shares[..., [0, 0, 0]]
    alpha = shares[..., 3:] if shares.shape[2] == 4 else 1
    return (255 * colour * alpha + CLEAR_GREY * (1 - alpha)).round().astype(np.uint8)


def differences(file: Path, page: int, ours: np.ndarray, pair: Path) -> list[str]:
    """How each decoder differs. It is empty as soon as one agrees."""
    found, pictures = [], [ours]
    for name, theirs in references(file, page):
        if theirs.shape != ours.shape:
            found.append("{}: {}x{}".format(name, *theirs.shape[1::-1]))
        elif (gap := cv2.absdiff(ours, theirs).mean()) > TOLERANCE:
            found.append(f"{name}: by {gap:.1f}")
        else:
            return []
        pictures.append(theirs)
    Image.fromarray(np.hstack([cv2.resize(picture, (256, 256)) for picture in pictures])).save(pair)
    return found or ["no other decoder reads it"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", default="", help="only the files whose path holds this")
    arguments = parser.parse_args()
    root, pairs = arguments.source / "data" / "formats", arguments.work / "formats"
    pairs.mkdir(parents=True, exist_ok=True)
    files = [file for file in find_pictures([root]).files if arguments.only in str(file)]
    differing = set()
    print("| File | Findling | Others |\n|---|---|---|")
    for file in files:
        for page, source in enumerate(pages_of(file)):
            try:
                scene = read_scene(source)
                ours = "{}x{}".format(*scene.size)
                others = differences(file, page, scene.pixels, pairs / f"{file.name}-{page}.png")
            except InputError as error:
                ours, others = str(error), ["not compared"]
            if others:
                differing.add(file)
                print(f"| {file.relative_to(root)} | {ours} | {'; '.join(others)} |", flush=True)
    print(f"\n{len(files) - len(differing)} of {len(files)} files agree.")


if __name__ == "__main__":
    main()
