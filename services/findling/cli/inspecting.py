"""The option `--explain`, and the command `inspect`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Cutting, Outputs, Scenes, Search
from findling.cli.terminal import Status

if TYPE_CHECKING:
    from findling.client.remote.finder import RemoteFinder


@dataclass(frozen=True)
class Explaining:
    """Whether results are explained, and where the pictures go."""

    explain: Annotated[
        bool,
        Option("--explain", help="Say why the best candidates were reported or rejected, with pictures."),
    ] = False
    explain_to: Annotated[
        Path | None,
        Option(
            "--explain-to",
            metavar="FOLDER",
            help="The same, with pictures here and not in a new temporary one.",
        ),
    ] = None


def inspect(
    sought: Annotated[
        str,
        Argument(metavar="CATALOG|EXAMPLE", help="A catalog, a picture, or a folder as for add."),
    ],
    scenes: Scenes,
    cutting: Cutting,
    search: Search,
    backend: Backend,
    folder: Annotated[
        Path | None,
        Option("--to", metavar="FOLDER", help="Where the pictures go. By default, a new temporary folder."),
    ] = None,
    as_json: AsJson = False,
) -> Status:
    """Draw what each stage saw in scenes, and time it.

    The layers are saliency, points, matched graphs, segments, the region graph, the regions merged into
    each object, rejected candidates and detections. A server inspects under any --preset.
    """
    from findling.cli.explanations import Explainer
    from findling.cli.inputs import gather_examples, names_examples
    from findling.cli.run import Run

    local = backend.server is None
    place = backend if local else replace(backend, preset=None)
    is_path = names_examples(sought, cutting, place)
    examples = gather_examples([sought], cutting) if is_path else []
    run = Run(scenes, search, Outputs(as_json=as_json), examples, Explainer(folder, layers=True))
    with place.example_finder(examples) if is_path else place.catalog_finder(sought) as finder:
        return run.through(finder if local else cast("RemoteFinder", finder).under(backend.preset))
