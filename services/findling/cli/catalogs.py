"""The commands that keep catalogs: `add`, `list`, `remove`, `export` and `import`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Catalog, Marking
from findling.cli.terminal import Status, complain, counted, emit, progress, say, table
from findling.shared.errors import InputError

if TYPE_CHECKING:
    from findling.client import AddReport, Example, Library

MOST_CAUTIONS = 20  # Lines on the terminal.


def add(
    catalog: Catalog,
    paths: Annotated[list[str], Argument(metavar="FOLDER|PICTURE|COCO.json", help="The examples.")],
    marking: Marking,
    backend: Backend,
    negative: Annotated[
        bool, Option("--negative", help="These are look-alikes, which are never to be reported.")
    ] = False,
) -> Status:
    """Add examples to a catalog, which is created if need be.

    A folder holds OBJECT/any-picture, or OBJECT.jpg. Each box or outline of a COCO file becomes a view;
    its pictures lie beside it, or in the folders that follow. Run again, it skips unchanged files and
    replaces changed ones.
    """
    examples = [replace(example, negative=negative) for example in _examples(paths, marking)]
    with backend.library() as library, progress("Learning") as advance:
        report = library.add(catalog, examples, on_progress=advance)
    _tell(catalog, report, "negative" if negative else "view")
    return Status.after(len(report.failed), len(examples))


def show(
    backend: Backend,
    catalog: Annotated[str | None, Argument(metavar="CATALOG", help="List this catalog's objects.")] = None,
    as_json: AsJson = False,
) -> Status:
    """List the catalogs, or the objects and the negatives of one."""
    with backend.library(only_listing=True) as library:
        records, lines = _catalogs(library) if catalog is None else _objects(library, catalog)
    if records:
        emit(*map(json.dumps, records) if as_json else lines)
    else:
        say("Nothing here yet. Add examples with: findling add CATALOG FOLDER")
    return Status.DONE


def remove(
    catalog: Catalog,
    backend: Backend,
    object: Annotated[str | None, Argument(metavar="OBJECT", help="Remove only this object.")] = None,
    view: Annotated[str | None, Option("--view", metavar="NAME", help="Remove only this view of it.")] = None,
    negative: Annotated[bool, Option("--negative", help="Remove only negatives of that name.")] = False,
) -> Status:
    """Remove a catalog, one of its objects, or one view."""
    with backend.library() as library:
        library.remove(catalog, object, view=view, negative=negative or (None if view is None else False))
    what = "/".join(filter(None, (object, view))) + " (negative)" * negative
    emit(f"{catalog}: {what} removed" if what else f"{catalog}: removed")
    return Status.DONE


def export(
    catalog: Catalog,
    file: Annotated[Path, Argument(metavar="FILE", help="Such as shop.findling.")],
    backend: Backend,
) -> Status:
    """Write a catalog to one portable file, with its pictures, masks and calibration."""
    with backend.library(only_listing=True) as library:
        library.export_catalog(catalog, file)
    emit(f"{catalog}: exported to {file}")
    return Status.DONE


def import_(
    names: Annotated[
        list[str], Argument(metavar="[CATALOG] FILE", help="By default the catalog keeps its own name.")
    ],
    backend: Backend,
    replace: Annotated[bool, Option("--replace", help="Replace a catalog of that name.")] = False,
) -> Status:
    """Make a catalog of a file that export wrote."""
    *catalog, file = names
    if len(catalog) > 1:
        raise BadParameter("give one file, and at most one name before it")
    with backend.library() as library, progress("Learning") as advance:
        made = library.import_catalog(file, *catalog, replace=replace, on_progress=advance)
    emit(f"{made.name}: imported {counted(made.objects, 'object')} with {counted(made.views, 'view')}")
    return Status.DONE


def _examples(paths: Sequence[str], marking: Marking) -> "list[Example]":
    from findling.cli.inputs import as_one_object, gather_examples

    labels = [path for path in paths if path.lower().endswith(".json") and not Path(path).is_dir()]
    if not labels:
        examples = gather_examples(paths, marking)
    elif marking.mask or marking.box:
        raise InputError("a COCO file has its own boxes and masks: give neither --box nor --mask with it")
    else:
        from findling.library.labelled import examples_of_coco

        pictures = [path for path in paths if path not in labels]
        drawn = (example for file in labels for example in examples_of_coco(file, pictures))
        examples = [replace(example, sketch=marking.sketch) for example in drawn]
    return examples if marking.object is None else as_one_object(examples, marking.object)


def _tell(catalog: str, report: "AddReport", noun: str) -> None:
    for failure in report.failed:
        complain(failure.reason)
    for caution in report.cautions[:MOST_CAUTIONS]:
        say(f"Warning: {caution.reason}")
    if len(report.cautions) > MOST_CAUTIONS:
        say(f"Warning: {len(report.cautions) - MOST_CAUTIONS} more like these")
    others = {"replaced": report.replaced, "unchanged": report.unchanged, "failed": report.failed}
    counts = (f"{len(views)} {fate}" for fate, views in others.items() if views)
    emit(", ".join([f"{catalog}: {counted(len(report.added), noun)} added", *counts]))


def _catalogs(library: "Library") -> tuple[list[dict[str, object]], list[str]]:
    catalogs = library.catalogs()
    lines = table([("catalog", "objects", "views", "version"), *catalogs], "<>>>")
    return [catalog._asdict() for catalog in catalogs], lines


def _objects(library: "Library", catalog: str) -> tuple[list[dict[str, object]], list[str]]:
    """Negatives come last, and only they are marked."""
    groups: dict[tuple[bool, str], list[str]] = {}
    for one in sorted(library.contents(catalog), key=lambda one: one.negative):
        groups.setdefault((one.negative, one.object), []).append(one.view)
    records: list[dict[str, object]] = []
    rows: list[Sequence[object]] = [("object", "views", "names")]
    for (negative, name), views in groups.items():
        records.append({"name": name, "views": views, **({"negative": True} if negative else {})})
        rows.append((name + " (negative)" * negative, len(views), _first_few(views)))
    return records, table(rows, "<><")


def _first_few(names: Sequence[str], most: int = 6) -> str:
    return ", ".join([*names[:most], "..."] if len(names) > most else names)
