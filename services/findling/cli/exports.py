"""Results as files. Each export is a context in which a function takes the results one by one."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from pycocotools import mask as rle

from findling.cli.destinations import crop_path
from findling.client import Result
from findling.shared.pictures import encode_png

Writer: TypeAlias = Callable[[Result], None]
Export: TypeAlias = AbstractContextManager[Writer]
Row: TypeAlias = Sequence[str | float | None]

DETECTION_COLUMNS = (
    *("image", "object", "view", "score", "x", "y", "width", "height"),
    *("center_x", "center_y", "scale", "angle", "visible", "mirrored", "ambiguous", "page"),
)
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
JPEG_QUALITY = 90


@contextmanager
def detections_file(path: Path) -> Iterator[Writer]:
    def write(result: Result) -> None:
        for d in result.to_json().get("detections", ()):
            place = *d["box"], *d["center"], d["scale"], d["angle"], d["visible"]
            marks = int(d["mirrored"]), int(d["ambiguous"])
            add_row([result.image, d["object"], d["view"], d["score"], *place, *marks, result.page])

    with _csv_rows(path) as add_row:
        add_row(DETECTION_COLUMNS)
        yield write


@contextmanager
def counts_file(path: Path, objects: Sequence[str], paged: bool) -> Iterator[Writer]:
    def write(result: Result) -> None:
        scene = (result.image, result.page) if paged else (result.image,)
        if result.error is None:
            counts = result.counts()
            add_row([*scene, "ok", *(counts[name] for name in objects)])
        else:  # Blanks, so that it never reads as zero.
            cause = result.error.removeprefix(f"{result.label}: ")
            add_row([*scene, f"failed: {cause}", *[None] * len(objects)])

    with (_xlsx_rows if path.suffix.lower() == ".xlsx" else _csv_rows)(path) as add_row:
        add_row(["image", *["page"] * paged, "status", *objects])
        yield write


@contextmanager
def coco_file(path: Path, objects: Sequence[str]) -> Iterator[Writer]:
    """A failed scene is left out, since an image with no annotations says that nothing is in it."""
    numbers = {name: number for number, name in enumerate(objects, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []

    def write(result: Result) -> None:
        if result.error is not None:
            return
        size = {"width": result.width, "height": result.height}
        page = {"page": result.page} if result.page else {}
        images.append({"id": len(images) + 1, "file_name": result.image, **size, **page})
        for d in result.to_json()["detections"]:
            ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": numbers[d["object"]]}
            shape = {"bbox": d["box"], "segmentation": d["mask"], "area": int(rle.area(d["mask"]))}
            annotations.append(ids | shape | {"iscrowd": 0, "score": d["score"]})

    yield write
    categories = [{"id": number, "name": name} for name, number in numbers.items()]
    info = {"description": "Detections by Findling"}
    dataset = {"info": info, "images": images, "categories": categories, "annotations": annotations}
    _with_folder(path).write_text(json.dumps(dataset))


@contextmanager
def drawings(paths: Mapping[str, Path]) -> Iterator[Writer]:
    def write(result: Result) -> None:
        if result.error is None:
            result.draw().save(_with_folder(paths[result.label]), quality=JPEG_QUALITY, compress_level=1)

    yield write


@contextmanager
def label_images(paths: Mapping[str, Path]) -> Iterator[Writer]:
    def write(result: Result) -> None:
        if result.error is None:
            _with_folder(paths[result.label]).write_bytes(encode_png(result.label_image()))

    yield write


@contextmanager
def crops(folders: Mapping[str, Path]) -> Iterator[Writer]:
    def write(result: Result) -> None:
        for index, crop in enumerate(result.crops() if result else ()):
            crop.save(_with_folder(crop_path(folders[result.label], index + 1, result[index].object)))

    yield write


@contextmanager
def _csv_rows(path: Path) -> Iterator[Callable[[Row], object]]:
    # Without the byte order mark, Excel garbles accents.
    with _with_folder(path).open("w", 1, "utf-8-sig", "backslashreplace", newline="") as file:
        writer = csv.writer(file)
        yield lambda row: writer.writerow(map(_never_a_formula, row))


def _never_a_formula(cell: str | float | None) -> str | float | None:
    return f"'{cell}" if isinstance(cell, str) and len(cell) > 1 and cell.startswith(FORMULA_SIGNS) else cell


@contextmanager
def _xlsx_rows(path: Path) -> Iterator[Callable[[Row], object]]:
    from xlsxwriter import Workbook

    rows: list[Row] = []
    yield rows.append
    with _with_folder(path).open("wb") as file, Workbook(file, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Counts"), book.add_format({"bold": True})
        for y, row in enumerate(rows):
            for x, cell in enumerate(row):
                if isinstance(cell, str):  # Left to itself, it takes some text for formulas and links.
                    text = cell.encode(errors="backslashreplace").decode()
                    sheet.write_string(y, x, text, None if y else bold)
                else:
                    sheet.write(y, x, cell)
        sheet.freeze_panes(1, 1)
        sheet.autofit()


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
