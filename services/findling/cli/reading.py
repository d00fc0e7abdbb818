"""The command that reads text: `read`."""

import os
import string
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from findling import client
from findling.cli.backend import Backend, announce_compiling
from findling.cli.options import Cutting, Outputs, Range, Rectangle, Search
from findling.cli.terminal import Status, progress
from findling.shared.errors import InputError

if TYPE_CHECKING:
    from findling.shared.views import View


def read(
    paths: Annotated[
        list[str],
        Argument(
            metavar="[CATALOG] SCENE",
            help="A catalog of glyphs or a folder as for add; then pictures, folders, or - for stdin.",
        ),
    ],
    outputs: Outputs,
    backend: Backend,
    font: Annotated[
        Path | None,
        Option("--font", metavar="FILE", help="Take the glyphs from a font. A CATALOG keeps them."),
    ] = None,
    characters: Annotated[
        str | None, Option("--characters", metavar="TEXT", help="Read only these, such as 0-9A-Z or 01.")
    ] = None,
    min_score: Annotated[
        float | None,
        Option("--min-score", metavar="X", min=0, max=1, help="Write U+FFFD for a character below this."),
    ] = None,
    region: Annotated[
        Rectangle | None,
        Option("--region", metavar="X,Y,W,H", parser=Rectangle.parse, help="Read only this part."),
    ] = None,
    angle: Annotated[
        Range | None,
        Option("--angle", metavar="MIN:MAX", parser=Range.parse, help="The lines' degrees, such as -45:45."),
    ] = None,
    jobs: Annotated[int | None, Option("--jobs", metavar="N", min=1, help="Scenes to read at once.")] = None,
) -> Status:
    """Read text that is made of known glyphs: codes, displays and labels.

    An object's name is its text. U+002F names a character by its code, where a file name cannot hold it.
    """
    from findling.cli.inputs import as_scenes, gather_examples, gather_files, names_examples
    from findling.cli.run import search_all
    from findling.cli.transcript import Transcript

    catalog, paths = (None, paths) if font and _is_scene(paths[0]) else (paths[0], paths[1:])
    if not paths:
        raise InputError("give a catalog of glyphs or a --font, and then the scenes")
    characters = characters and _spelt_out(characters)
    search = Search(min_score=min_score, region=region, angle=angle, jobs=jobs)
    examples = client.font_examples(font, also=characters or "") if font else []
    if catalog and not font and Path(catalog).is_dir() and names_examples(catalog, Cutting(), backend):
        examples, catalog = gather_examples([catalog], Cutting()), None
    files, empty_folders = gather_files(paths)
    scenes = as_scenes(files)
    transcript = Transcript(scenes, outputs, examples, (font, backend.pipeline, backend.ca))
    announce_compiling()
    with progress("Learning"):
        glyphs = _views(catalog, examples, backend) if catalog else examples
        reader = client.Reader(glyphs, characters=characters)
    with closing(search_all(reader, scenes, search)) as results:
        return transcript.write(results, reader.objects, empty_folders)


def _spelt_out(characters: str) -> str:
    for whole in (string.digits, string.ascii_lowercase, string.ascii_uppercase):
        characters = characters.replace(f"{whole[0]}-{whole[-1]}", whole)
    return characters


def _is_scene(path: str) -> bool:
    """A mistyped picture's name must not make a catalog."""
    return path == "-" or os.path.lexists(path) or Path(path).stem != path


def _views(catalog: str, additions: list["client.Example"], backend: Backend) -> list["View"]:
    with backend.library() as library:
        if additions and (failed := library.add(catalog, additions).failed):
            raise InputError(failed[0].reason)
        return library.views(catalog)
