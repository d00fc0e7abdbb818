"""Where outputs go, and why they may not."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from findling.cli.inputs import STDIN
from findling.cli.options import Outputs
from findling.client import InputError, NamedScene


def drawing_paths(folder: Path, scenes: Sequence[NamedScene]) -> dict[str, Path]:
    """A file for each scene. They keep the folders in which the scenes differ, so no two share a name."""
    names = {scene.name: "stdin.png" if scene.name == STDIN else scene.name for scene in scenes}
    places = {name: Path(os.path.normpath(Path(file).absolute())) for name, file in names.items()}
    root = os.path.commonpath([place.parent for place in places.values()])
    files = {name: folder / place.relative_to(root) for name, place in places.items()}
    return {
        s.label: _as_drawing(Path(f"{files[s.name]}.page-{s.page}") if s.page else files[s.name])
        for s in scenes
    }


def check_destinations(outputs: Outputs, drawings: Collection[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that would overwrite an input or another output, or that cannot be written."""
    if outputs.counts and outputs.counts.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{outputs.counts}: --counts writes .csv or .xlsx")
    files = [*filter(None, (outputs.csv, outputs.coco, outputs.counts)), *sorted(drawings)]
    taken = {_identity(path) for path in inputs}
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


def _as_drawing(path: Path) -> Path:
    return path if path.suffix.lower() in (".jpg", ".jpeg", ".png") else path.with_name(f"{path.name}.jpg")


def _identity(path: Path) -> object:
    """The same for every way to one file: links, and names that differ in case."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def check_writable(file: Path) -> None:
    existing = next(place for place in (file, *file.parents) if os.access(place, os.F_OK))
    if existing.is_dir() == (existing == file):
        raise InputError(
            f"{existing}: {'a folder, not a file' if existing == file else 'a file, not a folder'}"
        )
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing}: no permission to write here")
