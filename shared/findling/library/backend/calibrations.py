"""A calibration as a job of rounds. Its tasks go through the backlog like any scenes.

Any gateway that sees a complete round works out the next. That is pure, so two may do it at once:
the new round and its tasks commit together, and only if the job is still in the old one.
"""

import logging
import threading
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, delete, select

from findling.library.backend.conductor import Aims, Conductor, Turn, background_blob
from findling.library.backend.foreman import ROUND_PERIOD, Chore, Foreman
from findling.library.backend.jobs import Jobs, end, ended_job, info_of, open_job, sound, start_round
from findling.library.backend.schema import jobs, tasks
from findling.library.curator import Curator, searchable
from findling.library.reports import ACTIVE, JobInfo
from findling.library.store import LEASE
from findling.library.versions import file_hash
from findling.pipeline.errors import UnavailableError
from findling.pipeline.operators import fingerprint
from findling.pipeline.queue.tasks import failed, step_of
from findling.pipeline.telemetry import log_fields
from findling.shared.calibration import Brief
from findling.shared.context import Context
from findling.shared.errors import CancelledError, FindlingError
from findling.v1 import queue_pb2 as pb
from findling.v1.calibration_pb2 import CalibrationReport

log = logging.getLogger(__name__)


class Calibrations:
    def __init__(self, curator: Curator, jobs: Jobs, foreman: Foreman) -> None:
        self._curator, self._store, self._jobs, self._foreman = curator, curator.store, jobs, foreman
        self._closing = threading.Event()
        self._advancing = Chore("calibrating", self._advance_all, ROUND_PERIOD)
        foreman.after_rounds.append(self._advancing)

    def close(self) -> None:
        self._closing.set()
        self._advancing.stop()

    def create(self, catalog: str, backgrounds: Sequence[bytes], false_hits: float) -> JobInfo:
        """Start a job, or find the one that is doing the same: so a caller that was killed resumes."""
        files = {file_hash(file): file for file in backgrounds}
        with self._store.holder() as holder:
            version = searchable(catalog, self._curator.catalogs.pin(catalog, holder, LEASE))
            brief = Brief(version.listings, tuple(sorted(files)), false_hits)
            pipeline = self._curator.derived.outcomes.calibration.key
            id = self._open(catalog, Aims(pipeline, version.key, brief.backgrounds, brief.false_hits))
        self._store.blobs.put_all({background_blob(id, hash): file for hash, file in files.items()})
        return self._foreman.changed(self._jobs.seal(id))

    def report(self, id: str) -> CalibrationReport:
        with self._store.database.transaction() as connection:
            job = ended_job(connection, id, "calibration")
        (ending,) = self._results(job)
        return sound(ending).report

    def _open(self, catalog: str, aims: Aims) -> str:
        step = step_of(self._curator.derived.outcomes.calibration.operator)
        digest = fingerprint(catalog, aims)
        columns = {"request": uuid.uuid4().hex, "search": digest, "catalog": catalog, "aims": aims}
        with self._store.database.locked() as connection:
            same = select(jobs).where(jobs.c.state.in_(ACTIVE), jobs.c.search == digest)
            job = connection.execute(same).first() or open_job(
                connection,
                aims.version,
                pb.Task(lane=pb.LANE_BULK, steps=[step]),
                doing="Starting",
                kind="calibration",
                **columns,
            )
        return str(job.id)

    def _advance_all(self) -> None:
        complete = jobs.c.state == "running", jobs.c.kind == "calibration", jobs.c.finished == jobs.c.total
        with self._store.database.transaction() as connection:
            waiting = connection.execute(select(jobs).where(*complete).order_by(jobs.c.id)).all()
        for job in waiting:
            with log_fields(job=job.id):
                if len(results := self._results(job)) == job.total:  # Or else another gateway has moved on.
                    self._commit(job, self._next(job, results))

    def _next(self, job: Row[Any], results: Sequence[pb.TaskResult]) -> Turn:
        try:
            with self._store.holder() as holder:
                conductor = Conductor(self._curator, job.id, Aims(*job.aims), holder)
                context = Context(cancelled=self._closing.is_set)
                return conductor.after(job.catalog, job.round, list(map(sound, results)), context)
        except (UnavailableError, CancelledError):
            raise
        except Exception as error:
            log.warning("the calibration failed: %s", error, exc_info=not isinstance(error, FindlingError))
            return Turn("Calibration", ending=failed(pb.Task(), error))

    def _commit(self, old: Row[Any], turn: Turn) -> None:
        """The ending is kept as the one result of a last round, and so lasts as long as the job."""
        rows: list[dict[str, Any]] = [{"scene": blob} for blob in turn.trials]
        if turn.ending is not None:
            rows = [{"result": turn.ending.SerializeToString()}]
        with self._store.database.writing() as connection:
            if not (job := start_round(connection, old, turn.title, rows)):
                return
            connection.execute(delete(tasks).where(tasks.c.job == job.id, tasks.c.round < job.round))
            if turn.ending is not None:
                job = end(connection, job, "done")
        self._foreman.changed(info_of(job))

    def _results(self, job: Row[Any]) -> list[pb.TaskResult]:
        query = select(tasks.c.result).where(tasks.c.job == job.id, tasks.c.round == job.round)
        with self._store.database.transaction() as connection:
            return list(map(pb.TaskResult.FromString, connection.scalars(query.order_by(tasks.c.ordinal))))
