"""The commands that search scenes: `find` and `detect`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument

from findling.cli.backend import Backend
from findling.cli.inspecting import Explaining
from findling.cli.options import Catalog, Cutting, Outputs, Scenes, Search
from findling.cli.terminal import Status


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
    from findling.cli.inputs import gather_examples, under_new_name
    from findling.cli.run import Run

    examples = gather_examples([example], cutting)
    if renamed := under_new_name(example, examples, search.objects):
        examples, search = renamed, replace(search, objects=None)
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
