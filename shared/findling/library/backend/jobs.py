"""The life of a job in SQL: opened, filled in numbered batches, sealed, ended, and at last deleted.

Whoever changes a job's counters or its tasks' results locks the job's row first.
"""

import logging
import secrets
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, Literal, NamedTuple, TypeAlias

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from findling.library.backend import metrics
from findling.library.backend.limits import Limits
from findling.library.backend.schema import jobs, tasks
from findling.library.backend.searches import Outcome, Search, Upload, route_of
from findling.library.reports import ACTIVE, JobInfo, JobState
from findling.library.store import Store, hold, release
from findling.library.versions import checked_name
from findling.pipeline.errors import BusyError, ConflictError
from findling.pipeline.operators import fingerprint
from findling.pipeline.rpc.status import error_of
from findling.pipeline.telemetry import log_fields
from findling.shared.errors import FindlingError, InputError, NotFoundError
from findling.v1 import queue_pb2 as pb

BLOBS = "jobs"  # A job's scenes and products lie under BLOBS/ID.
LARGEST_BATCH = 1000
PAGE = 100

_WORDS = {
    "calibration": "a calibration",
    "indexing": "the indexing of a collection",
    "search": "a collection's search",
}

Kind: TypeAlias = Literal["detection", "calibration", "indexing", "search"]
"""The last two are of a collection."""

log = logging.getLogger(__name__)


class Page(NamedTuple):
    outcomes: list[Outcome]
    next: int
    job: JobInfo


class Jobs:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._database, self._blobs, self._limits = store.database, store.blobs, limits

    def opened_by(self, request_id: str, digest: str) -> JobInfo | None:
        """The job of this request. `digest` is of what it asks for."""
        with self._database.transaction() as connection:
            return opened_by(connection, request_id, digest)

    def create(self, request_id: str, search: Search, version: str, template: pb.Task) -> JobInfo:
        """Open a job, unless this request has. The job takes over holding `version` from the caller."""
        names = {"request": request_id, "search": digest_of(search), "catalog": search.catalog}
        with self._database.locked() as connection:
            earlier = opened_by(connection, request_id, digest_of(search))
            return earlier or info_of(open_job(connection, version, template, **names))

    def add(self, id: str, batch: int, scenes: Sequence[Upload]) -> JobInfo:
        """Store a job's next batch. One that it has is ignored, so that sending it again is safe."""
        if any("\0" in scene.name for scene in scenes):
            raise InputError("a scene's name must have no NUL")
        rows = [_task_row(id, scene) for scene in scenes]
        blobs = {row["scene"]: scene.file for row, scene in zip(rows, scenes, strict=True) if row["scene"]}
        return self.append(id, "detection", batch, rows, lambda: self._blobs.put_all(blobs))

    def append(
        self, id: str, kind: Kind, batch: int, rows: Sequence[dict[str, Any]], store: Callable[[], None]
    ) -> JobInfo:
        """As `add`, for rows of tasks. `store` writes their blobs, if the batch is taken."""
        if not 0 < len(rows) <= LARGEST_BATCH:
            raise InputError(f"a batch must have 1 to {LARGEST_BATCH} scenes, not {len(rows)}")
        with self._database.writing() as connection:
            job = amend(connection, job_row(connection, id, lock=True))  # A client that waits is still there.
            undone = _undone(connection)
        if not _wants(job, kind, batch):
            return info_of(job)
        if undone and undone + len(rows) > self._limits.backlog:
            metrics.REFUSALS.inc()
            raise BusyError(f"the backlog is full, with {undone} scenes: try again soon")
        store()
        with self._database.writing() as connection:
            job = job_row(connection, id, lock=True)
            return info_of(
                put_tasks(connection, job, rows, batches=job.batches + 1) if _wants(job, kind, batch) else job
            )

    def seal(self, id: str) -> JobInfo:
        with self._database.writing() as connection:
            job = job_row(connection, id, lock=True)
            return info_of(
                advance(connection, amend(connection, job, state="running")) if job.state == "open" else job
            )

    def cancel(self, id: str) -> JobInfo:
        with self._database.writing() as connection:
            job = job_row(connection, id, lock=True)
            return info_of(end(connection, job, "cancelled") if job.state in ACTIVE else job)

    def delete(self, id: str) -> None:
        with self._database.writing() as connection:
            _delete(connection, job_row(connection, id, lock=True))

    def get(self, id: str) -> JobInfo:
        with self._database.transaction() as connection:
            return info_of(job_row(connection, id))

    def newest(self, before: str = "") -> list[JobInfo]:
        """A page of jobs: the first, or that which follows the job with the id `before`."""
        query = select(jobs).order_by(jobs.c.id.desc()).limit(PAGE)
        if before:
            query = query.where(jobs.c.id < checked_name("a page", before))
        with self._database.transaction() as connection:
            return list(map(info_of, connection.execute(query)))

    def results(self, id: str, start: int) -> Page:
        """Some results from the ordinal `start`, up to the first that is still to come."""
        with self._database.transaction() as connection:
            job = job_row(connection, id)  # First, so that a job that has ended has no results beyond these.
            if job.kind != "detection":
                raise InputError(f"the job {id} is {_WORDS[job.kind]}, which has a report and no scenes")
            wanted = tasks.c.job == id, tasks.c.round == job.round, tasks.c.ordinal >= min(start, job.total)
            query = select(tasks.c.ordinal, tasks.c.name, tasks.c.result).where(*wanted)
            rows = connection.execute(query.order_by(tasks.c.ordinal).limit(PAGE)).all()
        done = list(takewhile(lambda row: row.result is not None, rows))
        route = route_of(pb.Task.FromString(job.template))
        outcomes = [Outcome(row.name, pb.TaskResult.FromString(row.result), route) for row in done]
        return Page(outcomes, done[-1].ordinal + 1 if done else start, info_of(job))

    def undone(self) -> int:
        with self._database.transaction() as connection:
            return _undone(connection)

    def tidy(self) -> None:
        """End abandoned jobs, delete old ones, and delete the blobs of all that have ended."""
        now = time.time()
        abandoned = jobs.c.state == "open", jobs.c.touched < now - self._limits.abandon_after
        old = jobs.c.state.not_in(ACTIVE), jobs.c.touched < now - self._limits.keep_jobs
        unlocked = select(jobs).with_for_update(skip_locked=True)
        # Listed first: a job's row is older than its blobs, so none of a new job's can seem stray.
        with_blobs = set(self._blobs.children(BLOBS))
        with self._database.writing() as connection:
            for job in connection.execute(unlocked.where(*abandoned)).all():
                end(connection, job, "expired")
            for job in connection.execute(unlocked.where(*old)).all():
                _delete(connection, job)
            active = set(connection.scalars(select(jobs.c.id).where(jobs.c.state.in_(ACTIVE))))
        for id in with_blobs - active:
            self._blobs.delete_under(f"{BLOBS}/{id}")


def open_job(connection: Connection, version: str, template: pb.Task, **columns: object) -> Row[Any]:
    """A new job, which holds `version`. The store must be locked."""
    now = time.time()
    id = f"{int(now * 1000):011x}{secrets.token_hex(4)}"
    counters = dict.fromkeys(("round", "batches", "total", "finished", "failed"), 0)
    hold(connection, id, [version], lease=None)
    values = {"id": id, "template": template.SerializeToString(), "state": "open", **columns, **counters}
    with log_fields(job=id):
        log.info("the job is open")
    return connection.execute(insert(jobs).values(created=now, touched=now, **values).returning(jobs)).one()


def amend(connection: Connection, job: Row[Any], **values: object) -> Row[Any]:
    """Change a job that is locked, and give its new row."""
    change = update(jobs).where(jobs.c.id == job.id).values(touched=time.time(), **values)
    return connection.execute(change.returning(jobs)).one()


def advance(connection: Connection, job: Row[Any]) -> Row[Any]:
    """End a locked detection once its one round is complete. Each other kind has a chore for its rounds."""
    complete = job.kind == "detection" and job.state == "running" and job.finished == job.total
    return end(connection, job, "done") if complete else job


def start_round(
    connection: Connection, old: Row[Any], title: str, rows: Sequence[dict[str, Any]]
) -> Row[Any] | None:
    """The job in its next round, of these tasks, unless it has ended or another gateway has moved it on."""
    still = jobs.c.id == old.id, jobs.c.round == old.round, jobs.c.state == "running"
    if not (job := connection.execute(select(jobs).where(*still).with_for_update()).first()):
        return None
    job = amend(connection, job, round=job.round + 1, doing=title, total=0, finished=0, failed=0)
    return put_tasks(connection, job, rows)


def end(connection: Connection, job: Row[Any], state: JobState) -> Row[Any]:
    """With no undone rows left, nothing more is sent and late results find no place."""
    connection.execute(delete(tasks).where(tasks.c.job == job.id, tasks.c.due.is_not(None)))
    release(connection, job.id)
    with log_fields(job=job.id):
        log.info(
            "the job is %s: %d of %d scenes finished, %d failed", state, job.finished, job.total, job.failed
        )
    return amend(connection, job, state=state)


def _delete(connection: Connection, job: Row[Any]) -> None:
    connection.execute(delete(tasks).where(tasks.c.job == job.id))
    connection.execute(delete(jobs).where(jobs.c.id == job.id))
    release(connection, job.id)


def _wants(job: Row[Any], kind: Kind, batch: int) -> bool:
    if batch < job.batches:
        return False
    if job.state != "open" or job.kind != kind:
        raise ConflictError(f"the job {job.id} is {job.state}, and takes no more scenes")
    if batch > job.batches:
        raise InputError(f"the next batch of the job {job.id} is number {job.batches}, not {batch}")
    return True


def _task_row(job: str, scene: Upload) -> dict[str, Any]:
    if refusal := scene.refusal:
        return {"name": scene.name, "scene": None, "result": refusal.SerializeToString()}
    return {"name": scene.name, "scene": f"{BLOBS}/{job}/{uuid.uuid4().hex}"}


def put_tasks(
    connection: Connection, job: Row[Any], rows: Sequence[dict[str, Any]], **values: object
) -> Row[Any]:
    """Add tasks to a locked job's round. Those that come with a result are never sent."""
    blank = {"name": "", "scene": None, "result": None, "extra": None}
    numbered = [
        blank | row | {"ordinal": ordinal, "due": 0 if row.get("result") is None else None}
        for ordinal, row in enumerate(rows, job.total)
    ]
    if numbered:
        connection.execute(insert(tasks).values(job=job.id, round=job.round, attempts=0), numbered)
    results = [pb.TaskResult.FromString(row["result"]) for row in rows if row.get("result") is not None]
    failed = job.failed + sum(result.HasField("failure") for result in results)
    counts = {"total": job.total + len(rows), "finished": job.finished + len(results), "failed": failed}
    return amend(connection, job, **counts, **values)


def job_row(connection: Connection, id: str, *, lock: bool = False) -> Row[Any]:
    query = select(jobs).where(jobs.c.id == checked_name("a job", id))
    if job := connection.execute(query.with_for_update() if lock else query).first():
        return job
    raise NotFoundError(f"there is no job {id!r}")


def ended_job(connection: Connection, id: str, kind: Kind) -> Row[Any]:
    """A job whose report is there."""
    job = job_row(connection, id)
    if job.kind != kind:
        raise InputError(f"the job {id} is not {_WORDS[kind]}, and has no such report")
    if job.state != "done":
        raise ConflictError(f"the job {id} is {job.state}, and has no report")
    return job


def sound(result: pb.TaskResult) -> pb.TaskResult:
    """The result, or else raise its failure, on which its job ends."""
    if result.HasField("failure"):
        # Never of a kind that invites another try: the task has had all of its own.
        error = error_of(result.failure.code, result.failure.message)
        raise error if isinstance(error, InputError) else FindlingError(str(error))
    return result


def opened_by(connection: Connection, request_id: str, digest: str) -> JobInfo | None:
    job = connection.execute(
        select(jobs).where(jobs.c.request == checked_name("a request", request_id))
    ).first()
    if job and job.search != digest:
        raise InputError(f"the request id {request_id!r} has opened the job {job.id}, with another search")
    return info_of(job) if job else None


def digest_of(search: Search) -> str:
    return fingerprint(search.catalog, search.snapshot, astuple(search.query))


def _undone(connection: Connection) -> int:
    return int(
        connection.scalar(select(func.sum(jobs.c.total - jobs.c.finished)).where(jobs.c.state.in_(ACTIVE)))
        or 0
    )


def info_of(job: Row[Any]) -> JobInfo:
    created = datetime.fromtimestamp(job.created, UTC)
    counts = job.total, job.finished, job.failed
    return JobInfo(job.id, job.catalog, job.state, *counts, created, job.batches, job.doing or "")
