"""Jobs, which go on without their caller, and the workers that do them."""

import uuid
from collections.abc import Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Query

from findling.gateway.web.admission import Gateway, Showing, Working
from findling.gateway.web.answers import LINES, Answer, Job, Lines, line_of
from findling.gateway.web.finding import Detect
from findling.gateway.web.forms import Fields, Multipart, Scenes
from findling.library.backend.backend import Backend
from findling.library.backend.searches import Search, Upload
from findling.library.reports import BackendStatus, JobInfo

# A batch is in memory at once.
BATCH_SIZE = 64
BATCH_BYTES = 1 << 24

router = APIRouter(tags=["Jobs"])


class More(Fields):
    more: bool = False
    """Keep the job open for another batch of scenes."""


class Submit(More, Detect):
    request_id: str | None = None
    """Any text of your own. Sent again, it gives the same job, which makes a retry safe."""


class Batch(More, Scenes):
    batch: int
    """The job's `batches` in the last answer. Scenes that it has are ignored, which makes a retry safe."""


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
    job = backend.create_job(form.request_id or uuid.uuid4().hex, search, context)
    return _fill(backend, job.id, 0, form)


@router.post("/jobs/{job}/scenes", response_model=Job)
def add_scenes(job: str, form: Multipart[Batch], backend: Gateway, _: Working) -> JobInfo:
    """Give an open job its next batch of scenes."""
    return _fill(backend, job, form.batch, form)


@router.get("/jobs", response_model=list[Job])
def list_jobs(
    backend: Gateway, before: Annotated[str, Query(description="The last id of the page before.")] = ""
) -> list[JobInfo]:
    """List a page of jobs, the newest first."""
    return backend.jobs.newest(before)


@router.get("/jobs/{job}", response_model=Job)
def get_job(job: str, backend: Gateway) -> JobInfo:
    """Tell how far a job is."""
    return backend.jobs.get(job)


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


def _fill(backend: Backend, id: str, batch: int, form: Submit | Batch) -> JobInfo:
    for number, scenes in enumerate(_batches(form.uploads()), batch):
        backend.add_scenes(id, number, scenes)
    return backend.jobs.get(id) if form.more else backend.seal_job(id)


def _batches(scenes: Iterable[Upload]) -> Iterator[list[Upload]]:
    batch: list[Upload] = []
    for scene in scenes:
        if len(batch) == BATCH_SIZE or sum(len(one.file) for one in batch) >= BATCH_BYTES:
            yield batch
            batch = []
        batch.append(scene)
    yield batch
