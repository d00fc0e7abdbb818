"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from findling.cli.backend import Backend
from findling.cli.options import AsJson, Catalog, Search
from findling.cli.terminal import Status, emit, say


def evaluate(
    catalog: Catalog,
    truth: Annotated[Path, Argument(metavar="TRUTH.json", help="Boxes in COCO's format.")],
    scenes: Annotated[list[str], Argument(metavar="SCENES", help="Where the pictures that it names are.")],
    search: Search,
    backend: Backend,
    as_json: AsJson = False,
    page: Annotated[
        Path | None,
        Option("--report", metavar="FILE", help="Write a web page of the mistakes, and count their causes."),
    ] = None,
) -> Status:
    """Score a catalog against COCO ground truth.

    AP50 ranks every detection from a score of 0.01 up. F1, precision and recall are those of the
    default threshold, or of --min-score.
    """
    from findling.cli.destinations import check_page, write_page
    from findling.cli.exam import Exam
    from findling.cli.exam_report import report_of

    if page:
        check_page(page)
    exam = Exam(truth, scenes, search)
    with backend.catalog_finder(catalog) as finder:
        marks = exam.sit(finder, explain=page is not None)
    emit(*[json.dumps(marks.to_json())] if as_json else marks.describe())
    if page and marks.mistakes:
        write_page(page, report_of(f"Evaluation of {catalog}", marks, marks.mistakes))
        say(f"Wrote {page}.")
    return Status.after(marks.failed, marks.scenes)
