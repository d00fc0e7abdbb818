"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Catalog, Search
from findling.cli.terminal import Status, emit


def evaluate(
    catalog: Catalog,
    truth: Annotated[Path, Argument(metavar="TRUTH.json", help="Boxes in COCO's format.")],
    scenes: Annotated[list[str], Argument(metavar="SCENES", help="Where the pictures that it names are.")],
    search: Search,
    backend: Backend,
    as_json: AsJson = False,
) -> Status:
    """Score a catalog against COCO ground truth.

    AP50 ranks every detection from a score of 0.01 up. F1, precision and recall are those of the
    default threshold, or of --min-score.
    """
    from findling.cli.exam import Exam

    exam = Exam(truth, scenes)
    with backend.catalog_finder(catalog) as finder:
        marks = exam.sit(finder, search)
    emit(*[json.dumps(marks.to_json())] if as_json else marks.describe())
    return Status.after(marks.failed, marks.scenes)
