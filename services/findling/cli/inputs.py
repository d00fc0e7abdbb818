"""From the paths on a command line to examples and scenes."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from findling.cli.backend import Backend
from findling.cli.options import Cutting
from findling.cli.terminal import complain, counted, say
from findling.client import Example, InputError, NamedScene, NotFoundError, examples_in
from findling.client.finder import paged
from findling.library.examples import blaming, check_views
from findling.shared.pictures import Page, find_pictures, page_name, read_stream, split_page_name

STDIN = "-"


class Gathered(NamedTuple):
    files: list[Path]
    empty_folders: int


def gather_files(paths: Sequence[str], *, documents: bool = True) -> Gathered:
    """The pictures of files and folders, and PDFs if `documents`. What is left out is said on stderr."""
    files: list[Path] = []
    skipped: Counter[str] = Counter()
    problems: list[InputError] = []
    for path in paths:
        try:
            found = find_pictures([path], documents=documents)
        except InputError as error:
            problems.append(error)
        else:
            files += found.files
            skipped += found.skipped
    fatal = None if files else problems.pop()
    for problem in problems:
        complain(str(problem))
    if fatal:
        raise fatal
    if skipped:
        kinds = ", ".join(f"{count} {kind}" for kind, count in skipped.most_common())
        say(f"Skipped {counted(skipped.total(), 'other file')}: {kinds}")
    return Gathered(list(dict.fromkeys(files)), len(problems))


def as_scenes(files: Iterable[Path]) -> list[NamedScene]:
    """A scene for each picture, and for each page of a document."""
    return list({scene.label: scene for scene in paged(map(as_scene, files))}.values())


def as_scene(file: Path) -> NamedScene:
    if str(file) != STDIN:
        return scene_called(str(file))
    if sys.stdin.isatty():
        raise InputError("- reads a picture from stdin, but nothing is piped in")
    with blaming(STDIN):
        return NamedScene(STDIN, read_stream(sys.stdin.buffer))


def scene_called(label: str) -> NamedScene:
    """The file, or the page of one, that a result with this label came from."""
    path, page = (label, None) if os.path.lexists(label) else split_page_name(label)
    return NamedScene(path, path if page is None else Page(path, page))


def names_examples(name: str, cutting: Cutting, backend: Backend) -> bool:
    """Whether a name that may be a catalog's stands for a path. A bare one prefers a catalog to a folder."""
    if not os.path.lexists(scene_called(name).name):
        if cutting != Cutting():
            raise NotFoundError(f"--box, --mask and --sketch mark an example, and there is no file {name}")
        return False
    if not Path(name).is_dir() or Path(name).name != name or cutting != Cutting():
        return True
    with backend.library(only_listing=True) as library:
        if is_catalog := any(catalog.name == name for catalog in library.catalogs()):
            say(f"Using the catalog {name}. For the folder of that name, write {os.curdir}{os.sep}{name}")
    return not is_catalog


def gather_examples(paths: Sequence[str], cutting: Cutting) -> list[Example]:
    folders = [path for path in paths if Path(path).is_dir()]
    examples = [_example_called(path) for path in paths if path not in folders]
    if folders:
        check_views(len(gather_files(folders, documents=False).files))  # It tells of the other files, too.
    examples += [example for folder in folders for example in examples_in(folder)]
    if (cutting.mask or cutting.box) and len(examples) > 1:
        raise InputError(f"--mask and --box mark one picture, not {len(examples)}")
    mask = scene_called(str(cutting.mask)).source if cutting.mask else None
    return [replace(example, mask=mask, box=cutting.box, sketch=cutting.sketch) for example in examples]


def as_one_object(examples: Iterable[Example], name: str) -> list[Example]:
    return [replace(example, object=name, view=_whole_name(example)) for example in examples]


def under_new_name(
    path: str, examples: Sequence[Example], names: Sequence[str] | None
) -> list[Example] | None:
    """The examples as one object, if --object gave a single name that none of them has."""
    present = {example.object for example in examples}
    if not examples or not names or len(names) > 1 or names[0] in present:
        return None
    if len(present) > 1:
        say(f"{path} has no object named {names[0]!r}, so all its pictures are taken as views of that")
    return as_one_object(examples, names[0])


def files_of(scenes: Iterable[NamedScene], examples: Iterable[Example]) -> Iterator[Path]:
    sources = [scene.source for scene in scenes] + [s for each in examples for s in (each.picture, each.mask)]
    files = (source.file if isinstance(source, Page) else source for source in sources)
    return (Path(file) for file in files if isinstance(file, str | os.PathLike))


def _example_called(label: str) -> Example:
    """The pages of one file are views of one object."""
    scene = scene_called(label)
    stem = Path(scene.name).stem
    return Example(scene.source, stem, page_name(stem, scene.page), origin=label)


def _whole_name(example: Example) -> str | None:
    """The name of a view whose subfolder no longer names its object."""
    return example.view if example.view == example.object else f"{example.object}/{example.view}"
