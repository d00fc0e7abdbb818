"""The commands that search scenes: `find` and `detect`."""

from typing import Annotated

from typer import Argument

from findling.cli.backend import Backend
from findling.cli.options import Catalog, Marking, Outputs, Scenes, Search
from findling.cli.terminal import Status


def find(
    example: Annotated[
        str, Argument(metavar="EXAMPLE", help="A picture of the object, or a folder as for add.")
    ],
    scenes: Scenes,
    marking: Marking,
    search: Search,
    outputs: Outputs,
    backend: Backend,
) -> Status:
    """Find an example's object in scenes, with no catalog."""
    from findling.cli.inputs import gather_examples
    from findling.cli.run import Run

    examples = gather_examples([example], marking)
    run = Run(scenes, search, outputs, examples)
    with backend.example_finder(examples) as finder:
        return run.through(finder)


def detect(catalog: Catalog, scenes: Scenes, search: Search, outputs: Outputs, backend: Backend) -> Status:
    """Find a catalog's objects in scenes."""
    from findling.cli.run import Run

    run = Run(scenes, search, outputs)
    with backend.catalog_finder(catalog) as finder:
        return run.through(finder)
