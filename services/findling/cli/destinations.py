"""Where outputs go, and why they may not."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from findling.cli.inputs import STDIN
from findling.cli.options import Outputs
from findling.client import InputError, NamedScene

LONGEST_NAME = 40  # Letters of an object's name in a file's.


def drawing_paths(folder: Path, scenes: Sequence[NamedScene]) -> dict[str, Path]:
    """A file for each scene, by its label. It has the scene's own name, if that is a JPEG's or a PNG's."""
    return {label: _as_drawing(folder / place) for label, place in _places(scenes).items()}


def stem_paths(folder: Path, scenes: Sequence[NamedScene]) -> dict[str, Path]:
    """A path for each scene, by its label, less its extension unless that alone tells it from another."""
    places = _places(scenes)
    stems = {scene.label: _stem(places[scene.label], scene.page) for scene in scenes}
    uses = Counter(str(path).casefold() for label in places for path in {stems[label], places[label]})
    places |= {label: stem for label, stem in stems.items() if uses[str(stem).casefold()] == 1}
    return {label: folder / place for label, place in places.items()}


def crop_path(folder: Path, number: int, object: str) -> Path:
    return folder / f"{number}-{as_file_name(object)}.png"


def crop_files(folder: Path) -> set[Path]:
    """The files there that cut-outs may replace, and one that stands for any that are new."""
    return {folder / "0.png", *folder.glob("[0-9]*-*.png")}


def as_file_name(name: str) -> str:
    """Only letters and digits, so that no name leaves the folder or upsets a file system."""
    return "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", name)))[:LONGEST_NAME] or "object"


def check_destinations(outputs: Outputs, pictures: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that would overwrite an input or another output, or that cannot be written."""
    if outputs.counts and outputs.counts.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{outputs.counts}: --counts writes .csv or .xlsx")
    files = [*filter(None, (outputs.csv, outputs.coco, outputs.counts)), *sorted(pictures)]
    taken = {_identity(0 if str(path) == STDIN else path) for path in inputs}  # Stdin may be a file too.
    uses = Counter(map(_identity, files))
    for file in files:
        if _identity(file) in taken:
            raise InputError(f"{file}: this output is one of the inputs; write it somewhere else")
        if uses[_identity(file)] > 1:
            raise InputError(f"{file}: two outputs would share this file")
        check_writable(file)


def check_page(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{page}: --report writes .html")
    check_writable(page)


def write_page(page: Path, html: str) -> None:
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(html, encoding="utf-8", errors="backslashreplace")  # A file's name need not be Unicode.


def _places(scenes: Sequence[NamedScene]) -> dict[str, Path]:
    """The scenes' paths, from the folder in which they begin to differ, so that no two are the same."""
    places = {scene.label: _from_the_top(scene) for scene in scenes}
    root = os.path.commonpath([place.parent for place in places.values()] or [Path()])
    return {label: place.relative_to(root) for label, place in places.items()}


def _from_the_top(scene: NamedScene) -> Path:
    """Its whole path, with the root as a folder: Windows has one for each drive."""
    path = Path(os.path.normpath(Path("stdin.png" if scene.name == STDIN else scene.name).absolute()))
    place = Path(as_file_name(path.anchor), *path.parts[1:])
    return Path(f"{place}.page-{scene.page}") if scene.page else place


def _stem(place: Path, page: int | None) -> Path:
    return place if page or not place.stem.strip(".") else place.with_suffix("")


def _as_drawing(path: Path) -> Path:
    return path if path.suffix.lower() in (".jpg", ".jpeg", ".png") else path.with_name(f"{path.name}.jpg")


def _identity(path: Path | int) -> object:
    """The same for every way to one file: links, and names that differ in case."""
    try:
        status = os.stat(path)  # noqa: PTH116 - It may be a descriptor.
    except OSError:
        return os.path.realpath(str(path))
    return status.st_dev, status.st_ino


def check_writable(file: Path) -> None:
    existing = next(place for place in (file, *file.parents) if os.access(place, os.F_OK))
    if existing.is_dir() == (existing == file):
        raise InputError(
            f"{existing}: {'a folder, not a file' if existing == file else 'a file, not a folder'}"
        )
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing}: no permission to write here")
