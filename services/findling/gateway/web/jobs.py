"""Jobs, which go on without their caller, and the workers that do them."""

from typing import Annotated

from fastapi import APIRouter, Query

from findling.gateway.web.admission import Gateway, Showing, Working
from findling.gateway.web.answers import LINES, Answer, Job, Lines, line_of
from findling.gateway.web.batches import Resumable, batched
from findling.gateway.web.finding import Detect
from findling.gateway.web.forms import Multipart
from findling.library.backend.searches import Search
from findling.library.reports import BackendStatus, JobInfo

router = APIRouter(tags=["Jobs"])


class Submit(Resumable, Detect):
    pass


class Stage(Answer):
    stage: str
    implementation: str
    workers: int
    interactive: int
    """Scenes that wait for a worker, while their callers wait too."""
    bulk: int
    """Scenes of jobs that wait for a worker."""


class Status(Answer):
    stages: list[Stage]
    backlog: int
    """Scenes of all jobs that have no result yet."""
    broker: bool
    """Whether workers behind a broker do the work, and not the gateway's own process."""


@router.post("/jobs", response_model=Job)
def submit(form: Multipart[Submit], backend: Gateway, context: Working) -> JobInfo:
    """Start a job that finds a catalog's objects in scenes."""
    search = Search(form.catalog, "", form.query)
    id = backend.create_job(form.request_id, search, context).id
    for number, scenes in enumerate(batched(form.uploads()), form.batch):
        backend.add_scenes(id, number, scenes)
    return form.concluded(backend, id)


@router.get("/jobs", response_model=list[Job])
def list_jobs(
    backend: Gateway, before: Annotated[str, Query(description="The last id of the page before.")] = ""
) -> list[JobInfo]:
    """List a page of jobs, the newest first."""
    return backend.jobs.newest(before)


@router.get("/jobs/{job}", response_model=Job)
def get_job(
    job: str,
    backend: Gateway,
    wait: Annotated[bool, Query(description="Give the job a quarter of a second to end.")] = False,
) -> JobInfo:
    """Tell how far a job is."""
    states = backend.watch_job(job)
    return state if (state := next(states)).ended or not wait else next(states)


@router.get("/jobs/{job}/results", **LINES)
def get_results(
    job: str,
    backend: Gateway,
    _: Showing,
    start: Annotated[int, Query(ge=0, description="The header Findling-Next of the page before.")] = 0,
) -> Lines:
    """Give a page of a job's results, in order and up to the first that is still to come."""
    page = backend.jobs.results(job, start)
    return Lines(map(line_of, page.outcomes), headers={"Findling-Next": str(page.next)})


@router.post("/jobs/{job}/cancel", response_model=Job)
def cancel_job(job: str, backend: Gateway) -> JobInfo:
    """Stop a job, and keep the results that it has."""
    return backend.cancel_job(job)


@router.delete("/jobs/{job}", status_code=204)
def delete_job(job: str, backend: Gateway) -> None:
    """Delete a job and its results."""
    backend.delete_job(job)


@router.get("/status", response_model=Status)
def get_status(backend: Gateway) -> BackendStatus:
    """Tell each stage's workers, and the scenes that wait for them."""
    return backend.status()
