"""The command `calibrate`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

from findling.cli.backend import Backend
from findling.cli.options import Catalog
from findling.cli.terminal import Status, emit, phases, table

MOST_ADVICE = 8  # Lines on the terminal. The report has all.


def calibrate(
    catalog: Catalog,
    backend: Backend,
    backgrounds: Annotated[
        Path | None, Option("--backgrounds", metavar="FOLDER", help="Your scenes, with none of the objects.")
    ] = None,
    false_hits: Annotated[
        float, Option("--false-hits", metavar="RATE", help="The wrong detections to accept for each scene.")
    ] = 0.02,
    page: Annotated[
        Path | None, Option("--report", metavar="FILE", help="By default, CATALOG-calibration.html.")
    ] = None,
) -> Status:
    """Fit a catalog's scores and thresholds to its own views, and write a report.

    It needs no labels. If it is interrupted, the same command resumes it.
    """
    from findling.cli.destinations import check_page, write_page
    from findling.cli.inputs import gather_files

    page = page or Path(re.sub(r"\W+", "-", f"{catalog[:50]} calibration").lstrip("-") + ".html")
    check_page(page)
    scenes = gather_files([str(backgrounds)]).files if backgrounds else []
    with backend.library() as library, phases("Starting") as advance:
        report = library.calibrate(catalog, backgrounds=scenes, false_hits=false_hits, on_progress=advance)
    write_page(page, report.html)
    advice = [f"- {one.problem} {one.remedy}" for one in report.advice[:MOST_ADVICE]]
    if len(report.advice) > MOST_ADVICE:
        advice.append(f"- The report has {len(report.advice) - MOST_ADVICE} more like these.")
    emit(*table([*report.figures, ("Report", page)], "<<"), *(["", *advice] if advice else []))
    return Status.DONE
