"""The commands that search scenes: `find` and `detect`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument

from findling.cli.backend import Backend
from findling.cli.inspecting import Explaining
from findling.cli.options import Catalog, Cutting, Outputs, Scenes, Search
from findling.cli.terminal import Status, say


def find(
    example: Annotated[
        str, Argument(metavar="EXAMPLE", help="A picture of the object, or a folder as for add.")
    ],
    scenes: Scenes,
    cutting: Cutting,
    search: Search,
    outputs: Outputs,
    explaining: Explaining,
    backend: Backend,
) -> Status:
    """Find an example's object in scenes, with no catalog.

    --object chooses among a folder's objects. One name that is none of theirs names the object that
    all the examples show.
    """
    from findling.cli.explanations import Explainer
    from findling.cli.inputs import as_one_object, gather_examples
    from findling.cli.run import Run

    examples = gather_examples([example], cutting)
    present = {each.object for each in examples}
    match search.objects:
        case [name] if name not in present:
            if len(present) > 1:
                say(f"{example} has no object named {name!r}, so all its pictures are taken as views of that")
            examples, search = as_one_object(examples, name), replace(search, objects=None)
    run = Run(scenes, search, outputs, examples, Explainer.of(explaining), (backend.pipeline, backend.ca))
    return run.by(backend.example_finder(examples))


def detect(
    catalog: Catalog,
    scenes: Scenes,
    search: Search,
    outputs: Outputs,
    explaining: Explaining,
    backend: Backend,
) -> Status:
    """Find a catalog's objects in scenes."""
    from findling.cli.explanations import Explainer
    from findling.cli.run import Run

    run = Run(scenes, search, outputs, (), Explainer.of(explaining), (backend.pipeline, backend.ca))
    return run.by(backend.catalog_finder(catalog))
