"""The commands that keep catalogs: `add`, `list` and `remove`."""

import json
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from typer import Argument

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Catalog, Marking
from findling.cli.terminal import Status, complain, counted, emit, progress, say, table


def add(
    catalog: Catalog,
    paths: Annotated[list[str], Argument(metavar="FOLDER|PICTURE", help="The examples.")],
    marking: Marking,
    backend: Backend,
) -> Status:
    """Add examples to a catalog, which is created if need be.

    A folder holds OBJECT/any-picture, or OBJECT.jpg. Run again, it skips unchanged files and
    replaces changed ones.
    """
    from findling.cli.inputs import as_one_object, gather_examples

    examples = gather_examples(paths, marking)
    if marking.object is not None:
        examples = as_one_object(examples, marking.object)
    with backend.library() as library, progress("Learning") as advance:
        report = library.add(catalog, examples, on_progress=advance)
    for failure in report.failed:
        complain(failure.reason)
    others = {"replaced": report.replaced, "unchanged": report.unchanged, "failed": report.failed}
    added = f"{counted(len(report.added), 'view')} added"
    emit(
        ", ".join(
            [f"{catalog}: {added}", *(f"{len(views)} {fate}" for fate, views in others.items() if views)]
        )
    )
    return Status.after(len(report.failed), len(examples))


def show(
    backend: Backend,
    catalog: Annotated[str | None, Argument(metavar="CATALOG", help="List this catalog's objects.")] = None,
    as_json: AsJson = False,
) -> Status:
    """List the catalogs, or the objects of one."""
    with backend.library(only_listing=True) as library:
        entries: Sequence[NamedTuple]
        if catalog is None:
            entries = catalogs = library.catalogs()
            lines = table([("catalog", "objects", "views", "version"), *catalogs], "<>>>")
        else:
            entries = objects = library.objects(catalog)
            rows = [(name, len(views), _first_few(views)) for name, views in objects]
            lines = table([("object", "views", "names"), *rows], "<><")
    if entries:
        emit(*[json.dumps(entry._asdict()) for entry in entries] if as_json else lines)
    else:
        say("Nothing here yet. Add examples with: findling add CATALOG FOLDER")
    return Status.DONE


def remove(
    catalog: Catalog,
    backend: Backend,
    object: Annotated[str | None, Argument(metavar="OBJECT", help="Remove only this object.")] = None,
) -> Status:
    """Remove a catalog, or one of its objects."""
    with backend.library() as library:
        library.remove(catalog, object)
    emit(f"{catalog}: removed" if object is None else f"{catalog}: {object} removed")
    return Status.DONE


def _first_few(names: Sequence[str], most: int = 6) -> str:
    return ", ".join([*names[:most], "..."] if len(names) > most else names)
