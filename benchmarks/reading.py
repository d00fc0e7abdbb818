"""`read` on the sheet of dotted text, on drawn text in several fonts, and on photos with no text.

Accuracy is one less the edit distance over the length, where spaces and line breaks count. Fonts are read
with their whole default alphabet, whatever the picture holds. "Cut-outs" are glyphs cut from a picture with
uneven margins, so that nothing tells their baseline or their bearings.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFont, ImageOps

from benchmarks.sets import Bench, parser_for
from benchmarks.texts import CODE, SEGMENTS, TRIALS, displayed, printed, segments
from findling.client import Example, Reader, examples_in, font_examples

FONTS = (
    "DejaVuSans.ttf",
    "DejaVuSansMono-Bold.ttf",
    "LiberationSans-Regular.ttf",
    "LiberationSerif-Regular.ttf",
    "LiberationSansNarrow-BoldItalic.ttf",
    "LiberationMono-Regular.ttf",
)
SURE = 0.9


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--pictures", type=int, default=3, help="of each kind and font; 1 for a small run")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    bench = Bench(arguments.source, arguments.work)
    print("| Pictures | Characters | Accuracy | Pictures with no error | Median ms |\n|---|---|---|---|---|")
    marks = []
    for name, cases in kinds(bench, arguments.pictures, arguments.seed):
        readings = [(reader.read(picture), truth) for reader, picture, truth in cases]
        errors = [edit_distance(reading.text, truth) for reading, truth in readings]
        length, ms = sum(len(truth) for _, truth in readings), np.median([r.elapsed_ms for r, _ in readings])
        accuracy, flawless = 1 - sum(errors) / length, f"{errors.count(0)} of {len(errors)}"
        print(f"| {name} | {length} | {accuracy:.1%} | {flawless} | {ms:.0f} |", flush=True)
        aligned = [(reading, truth) for reading, truth in readings if len(reading.text) == len(truth)]
        marks += [(d.score, truth[d.offset] == d.character) for r, truth in aligned for d in r.detections]
    scores, right = np.array(marks).T
    for name, chosen in (f"{SURE} or more", scores >= SURE), ("less", scores < SURE):
        print(f"Of {chosen.sum()} characters that score {name}, {right[chosen].mean():.2%} are right.")
    photos = [reader_of(FONTS[0]).read(photo) for photo in bench.backgrounds[: 10 * arguments.pictures]]
    ms = np.median([reading.elapsed_ms for reading in photos])
    print(
        f"Something is read in {sum(map(bool, photos))} of {len(photos)} photos with no text, in {ms:.0f} ms."
    )


def kinds(
    bench: Bench, count: int, seed: int
) -> Iterator[tuple[str, list[tuple[Reader, bytes | Path, str]]]]:
    sheet, random = bench.source / "data" / "text", np.random.default_rng(seed)
    truth = (sheet / "sheet.txt").read_text().strip()
    yield "the sheet (real)", [(Reader(examples_in(sheet / "glyphs")), sheet / "sheet.jpg", truth)]
    for name, trial in TRIALS.items():
        yield (
            name,
            [(reader_of(font), *printed(trial, font, bench.backgrounds, random)) for font in FONTS * count],
        )
    readers = {font: Reader(cut_outs(font, random)) for font in FONTS}
    yield (
        "codes, from cut-outs",
        [(readers[f], *printed(TRIALS["codes"], f, [], random)) for f in FONTS * count],
    )
    display = Reader([Example(255 - segments(character), character) for character in [*SEGMENTS, "."]])
    yield "seven segments", [(display, *displayed(random)) for _ in range(12 * count)]


@cache
def reader_of(font: str) -> Reader:
    return Reader(font_examples(ImageFont.truetype(font).path))


def cut_outs(font: str, random: np.random.Generator) -> Iterator[Example]:
    for example in font_examples(ImageFont.truetype(font).path, CODE):
        ink = Image.fromarray(example.picture[..., 3])
        framed = ImageOps.expand(ink.crop(ink.getbbox()), tuple(random.integers(6, 30, 4).tolist()))
        yield Example(ImageOps.invert(framed).reduce(2), example.object)


def edit_distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for a in first:
        above, row = row, [row[0] + 1]
        for column, b in enumerate(second):
            row.append(min(above[column] + (a != b), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


if __name__ == "__main__":
    main()
