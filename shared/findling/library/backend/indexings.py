"""Indexing as a job. Workers digest the uploaded files, and any gateway gathers the digests into shards.

A task's row goes in the transaction that records its file, so each file is gathered once. Those that
failed stay, as the job's report.
"""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, select, update

from findling.library.backend.foreman import Foreman
from findling.library.backend.jobs import BLOBS, Jobs, end, ended_job, info_of, job_row, open_job, opened_by
from findling.library.backend.schema import jobs, tasks
from findling.library.collections.records import Shelf, stray
from findling.library.collections.reports import File
from findling.library.collections.stacks import Stacks
from findling.library.reports import ACTIVE, Failure, JobInfo
from findling.library.versions import file_hash
from findling.pipeline.errors import ConflictError
from findling.pipeline.operators import fingerprint
from findling.pipeline.queue.tasks import errand_step, failed
from findling.shared.errors import FindlingError
from findling.shared.model import Model
from findling.v1 import queue_pb2 as pb

SHARD_FILES = 256  # Digests are gathered once there are so many, or no more are on their way.


class Indexings:
    def __init__(self, stacks: Stacks, jobs: Jobs, foreman: Foreman) -> None:
        self._stacks, self._store, self._jobs, self._foreman = stacks, stacks.store, jobs, foreman

    def create(self, request_id: str, collection: str) -> JobInfo:
        """The job holds its collection, so that no copy is swept up before its file is recorded."""
        shelf, digest = self._stacks.records.create(collection, uploaded=True), fingerprint(collection)
        errand = pb.Errand(recipe=self._stacks.index.recipe)
        template = pb.Task(lane=pb.LANE_BULK, steps=[errand_step("digest")], errand=errand)
        columns = {"request": request_id, "search": digest, "catalog": collection, "aims": shelf}
        with self._store.database.locked() as connection:
            return opened_by(connection, request_id, digest) or info_of(
                open_job(connection, shelf.id, template, kind="indexing", doing="Indexing", **columns)
            )

    def add(self, id: str, batch: int, uploads: Sequence[tuple[File, bytes]]) -> JobInfo:
        with self._store.database.transaction() as connection:
            job = job_row(connection, id)
        if job.kind != "indexing":
            raise ConflictError(f"the job {id} indexes no collection")
        shelf = Shelf(*job.aims)
        files = [file._replace(hash=file_hash(contents)) for file, contents in uploads]

        def store() -> None:
            with self._store.database.locked() as connection:
                stray(connection, shelf, {shelf.copy_key(file.hash): file.hash for file in files})
            copies = zip(files, uploads, strict=True)
            self._store.blobs.put_all({shelf.copy_key(file.hash): contents for file, (_, contents) in copies})

        info = self._jobs.append(id, "indexing", batch, [_row(id, shelf, file) for file in files], store)
        return self._foreman.changed(info)

    def failures(self, id: str) -> list[Failure]:
        with self._store.database.transaction() as connection:
            job = ended_job(connection, id, "indexing")
            rows = connection.execute(select(tasks).where(tasks.c.job == job.id).order_by(tasks.c.ordinal))
            return [Failure(_file(row).path, _result(row).failure.message) for row in rows]

    def gather_all(self) -> None:
        with self._store.database.transaction() as connection:
            waiting = select(jobs).where(jobs.c.kind == "indexing", jobs.c.state.in_(ACTIVE))
            active = connection.execute(waiting.order_by(jobs.c.id)).all()
        for job in active:
            if self._stacks.records.find(job.catalog) != Shelf(*job.aims):
                self._jobs.cancel(job.id)
            else:
                self._gather(job)

    def _gather(self, job: Row[Any]) -> None:
        """A failure has no `extra` once it is seen to, so that it is not gathered again."""
        idle, shelf = job.finished == job.total, Shelf(*job.aims)
        ready = select(tasks).where(*_ungathered(job.id)).order_by(tasks.c.ordinal).limit(SHARD_FILES)
        while True:
            with self._store.database.transaction() as connection:
                rows = connection.execute(ready).all()
            if not rows or not (idle or len(rows) == SHARD_FILES):
                break
            self._shelve(job, shelf, rows)
            self._stacks.compact(shelf)
        if idle and job.state == "running":
            with self._store.database.writing() as connection:
                if (job := job_row(connection, job.id, lock=True)).state == "running":
                    end(connection, job, "done")
            self._foreman.ended(job.id)
            self._stacks.sweep()

    def _shelve(self, job: Row[Any], shelf: Shelf, rows: Sequence[Row[Any]]) -> None:
        blobs = {row.ordinal: pb.Task.FromString(row.extra).errand.output_blob for row in rows}
        sound = pb.Task.FromString(job.template).errand.recipe == self._stacks.index.recipe
        digests = {
            n: digest for n, key in blobs.items() if sound and (digest := self._store.blobs.get_model(key))
        }
        encoded = {_file(row): digests[row.ordinal] for row in rows if row.ordinal in digests}
        try:
            with self._stacks.adding(shelf, encoded) as connection:
                _settle(connection, job.id, rows, digests)
        except ConflictError:
            return
        self._store.blobs.delete(list(blobs.values()))


def _settle(connection: Connection, id: str, rows: Sequence[Row[Any]], digests: Mapping[int, Model]) -> None:
    these = *_ungathered(id), tasks.c.ordinal.in_([row.ordinal for row in rows])
    if connection.execute(update(tasks).where(*these).values(extra=None)).rowcount != len(rows):
        raise ConflictError("another gateway has gathered them")
    connection.execute(delete(tasks).where(tasks.c.job == id, tasks.c.ordinal.in_(list(digests))))
    lost = failed(pb.Task(), FindlingError("its digest was lost, or the server was upgraded: index it again"))
    ordinals = [row.ordinal for row in rows if not _result(row).HasField("failure")]
    change = update(tasks).where(tasks.c.job == id, tasks.c.ordinal.in_(ordinals))
    connection.execute(change.values(result=lost.SerializeToString()))


def _ungathered(id: str) -> tuple[ColumnElement[bool], ...]:
    return tasks.c.job == id, tasks.c.result.is_not(None), tasks.c.extra.is_not(None)


def _row(id: str, shelf: Shelf, file: File) -> dict[str, Any]:
    extra = pb.Task(errand=pb.Errand(output_blob=f"{BLOBS}/{id}/digest-{uuid.uuid4().hex}"))
    return {"name": json.dumps(file), "scene": shelf.copy_key(file.hash), "extra": extra.SerializeToString()}


def _file(row: Row[Any]) -> File:
    return File(*json.loads(row.name))


def _result(row: Row[Any]) -> pb.TaskResult:
    return pb.TaskResult.FromString(row.result)
