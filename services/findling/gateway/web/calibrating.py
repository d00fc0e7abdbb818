"""Calibrations, which are jobs, and their reports."""

from typing import Any

from fastapi import APIRouter, UploadFile
from pydantic import Field

from findling.gateway.web.admission import Gateway, Working
from findling.gateway.web.answers import Answer, Job
from findling.gateway.web.forms import Catalog, Multipart, contents
from findling.library.backgrounds import background_files
from findling.library.calibrating import last_calibration
from findling.library.reports import JobInfo
from findling.pipeline.calibration.messages import unpack_calibration_report
from findling.pipeline.calibration.report import CalibrationReport
from findling.shared.calibration import FALSE_HITS
from findling.shared.errors import NotFoundError

router = APIRouter(tags=["Calibration"])


class Calibrate(Catalog):
    background: list[UploadFile] = Field([])
    """Scenes of your own that show none of the objects."""
    false_hits: float = FALSE_HITS
    """How many false hits a scene may have, on average."""


class Figure(Answer):
    name: str
    value: str


class Advice(Answer):
    problem: str
    remedy: str


class Report(Answer):
    figures: list[Figure]
    advice: list[Advice]
    html: str
    """A whole page, with these and the plots."""


class LastReport(Report):
    stale: bool
    """Whether views were added, changed or removed since."""


@router.post("/calibrations", response_model=Job)
def calibrate(form: Multipart[Calibrate], backend: Gateway, _: Working) -> JobInfo:
    """Start a job that calibrates a catalog, or give the one that is doing just that."""
    backgrounds = background_files(list(map(contents, form.background)))
    return backend.calibrations.create(form.catalog, backgrounds, form.false_hits)


@router.get("/calibrations", response_model=LastReport)
def get_calibration(catalog: str, backend: Gateway, context: Working) -> dict[str, Any]:
    """Give the report of the calibration that a catalog uses."""
    if (last := last_calibration(backend.curator, catalog, context)) is None:
        raise NotFoundError(f"the catalog {catalog!r} is not calibrated")
    return last.report._asdict() | {"stale": last.stale}


@router.get("/jobs/{job}/report", response_model=Report)
def get_report(job: str, backend: Gateway) -> CalibrationReport:
    """Give the report of a calibration's job, or else the reason why it failed."""
    return unpack_calibration_report(backend.calibrations.report(job))
