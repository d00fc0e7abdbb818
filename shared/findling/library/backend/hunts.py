"""A collection's search as a job of rounds: a shortlist of each shard, then glances and searches.

Every round's results stay until the end, and any gateway that sees a complete round goes over them all
to work out the next. The outcome is kept as the results of a last round.
"""

import json
import logging
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat, starmap
from typing import Any, NamedTuple

from sqlalchemy import Row, delete, select

from findling.library.backend.foreman import Foreman
from findling.library.backend.jobs import (
    BLOBS,
    amend,
    end,
    ended_job,
    info_of,
    job_row,
    open_job,
    opened_by,
    put_tasks,
    sound,
    start_round,
)
from findling.library.backend.schema import jobs, tasks
from findling.library.collections import hunt
from findling.library.collections.quarry import candidates, count_pictures
from findling.library.collections.records import Shelf, shards_of
from findling.library.collections.reports import Haul, Look
from findling.library.collections.searching import unverified
from findling.library.collections.stacks import Stacks
from findling.library.collections.standards import Standards
from findling.library.collections.witnesses import witnesses_probe
from findling.library.reports import JobInfo
from findling.library.store import hold
from findling.library.versions import file_of
from findling.pipeline.archive import unpack_record
from findling.pipeline.calibration.messages import pack_arrays
from findling.pipeline.errors import UnavailableError
from findling.pipeline.indexing.leads import ranked
from findling.pipeline.queue.tasks import errand_step, failed
from findling.pipeline.rpc.arrays import pack_size
from findling.pipeline.rpc.products import pack_detections, unpack_detections, unpack_query
from findling.pipeline.telemetry import log_fields
from findling.shared.calibration import Record
from findling.shared.context import Context, batches
from findling.shared.errors import FindlingError, InputError
from findling.shared.model import Model
from findling.shared.pictures import Page
from findling.v1 import queue_pb2 as pb

GLANCES = 8  # To a task: the cost of each task, against how many workers can share a round.

log = logging.getLogger(__name__)


class Request(NamedTuple):
    id: str
    digest: str
    """Of all that it asks for."""
    shelf: Shelf
    top: int | None


@dataclass
class _Trail:
    """What a search saw in its first rounds."""

    rounds: int = 0
    seen: dict[hunt.Step, Look | float] = field(default_factory=dict)


class Hunts:
    def __init__(self, stacks: Stacks, foreman: Foreman) -> None:
        self._stacks, self._store, self._foreman = stacks, stacks.store, foreman
        self._ranking = lru_cache(maxsize=4)(self._rank)
        self._trail = lru_cache(maxsize=4)(lambda id: _Trail())

    def create(self, request: Request, version: str, detect: pb.Task, probe: Model) -> JobInfo:
        """The job pins the collection's shards. `detect` is the task for a candidate, less its scene."""
        aims = {"shelf": request.shelf, "top": request.top, "detect": detect.SerializeToString().hex()}
        names = {"request": request.id, "search": request.digest, "catalog": request.shelf.name}
        columns = {"kind": "search", "doing": "Shortlisting", "aims": aims, **names}
        with self._store.database.locked() as connection:
            job = opened_by(connection, request.id, request.digest) or info_of(
                open_job(connection, version, pb.Task(lane=pb.LANE_INTERACTIVE), **columns)
            )
        self._store.blobs.put_model(_probe_blob(job.id), probe)
        return self._start(job.id, request.shelf)

    def outcome(self, id: str) -> Haul:
        with self._store.database.transaction() as connection:
            job = ended_job(connection, id, "search")
            rows = connection.execute(select(tasks).where(tasks.c.job == id).order_by(tasks.c.ordinal)).all()
        if "summary" not in job.aims:
            sound(pb.TaskResult.FromString(rows[0].result))
        return Haul.of([_look(*answer) for row in rows for answer in _answers(row)], *job.aims["summary"])

    def advance_all(self) -> None:
        complete = jobs.c.kind == "search", jobs.c.state == "running", jobs.c.finished == jobs.c.total
        with self._store.database.transaction() as connection:
            waiting = connection.execute(select(jobs).where(*complete).order_by(jobs.c.id)).all()
        for job in waiting:
            with log_fields(job=job.id):
                try:
                    self._advance(job)
                except UnavailableError:
                    raise
                except Exception as error:
                    log.warning("the search failed: %s", error, exc_info=not isinstance(error, FindlingError))
                    self._end(job, [{"result": failed(pb.Task(), error).SerializeToString()}], job.aims)

    def _start(self, id: str, shelf: Shelf) -> JobInfo:
        with self._store.database.locked() as connection:
            if (job := job_row(connection, id, lock=True)).state == "open":
                keys = [shard.key for shard in self._stacks.searchable(shelf, shards_of(connection, shelf))]
                hold(connection, id, keys, lease=None)
                rows = [self._shortlisting(id, number, key) for number, key in enumerate(keys)]
                job = put_tasks(connection, job, rows, state="running", aims=job.aims | {"shards": keys})
        return self._foreman.changed(info_of(job))

    def _advance(self, job: Row[Any]) -> None:
        shelf, detect = Shelf(*job.aims["shelf"]), pb.Task.FromString(bytes.fromhex(job.aims["detect"]))
        seen = self._all_seen(job, shelf)
        ranking, records = self._ranking(job.id, len(job.aims["shards"])), self._stacks.records
        fixed = unpack_query(detect.query).min_score is not None
        standards = Standards(count_pictures(records, shelf, ranking), fixed)
        round = hunt.advance(candidates(records, shelf, ranking), seen, standards, job.aims["top"])
        if isinstance(round, Haul):
            aims = job.aims | {"summary": (round.pictures, round.checked, round.stopped_early)}
            self._end(job, list(map(_kept, round.hits + round.unverified)), aims)
            return
        new = list(self._looking(job.id, shelf, detect, round))
        with self._store.database.writing() as connection:
            begun = start_round(connection, job, "Verifying", new)
        if begun:
            self._foreman.changed(info_of(begun))

    def _all_seen(self, job: Row[Any], shelf: Shelf) -> hunt.Seen:
        """It reads only the rounds that this gateway has not read before."""
        trail = self._trail(job.id)
        unread = tasks.c.job == job.id, tasks.c.round.between(trail.rounds, job.round)
        with self._store.database.transaction() as connection:
            rows = connection.execute(select(tasks).where(*unread)).all()
        for row in rows:
            if row.round:
                trail.seen.update(_seen(row))
            else:
                self._check_shortlist(shelf, row)
        trail.rounds = job.round + 1
        return trail.seen

    def _end(self, old: Row[Any], rows: Sequence[dict[str, Any]], aims: dict[str, Any]) -> None:
        with self._store.database.writing() as connection:
            if job := start_round(connection, old, "Search", rows):
                connection.execute(delete(tasks).where(tasks.c.job == job.id, tasks.c.round < job.round))
                end(connection, amend(connection, job, aims=aims), "done")
        self._foreman.ended(old.id)
        self._trail.cache_clear()  # Looks hold masks.

    def _check_shortlist(self, shelf: Shelf, row: Row[Any]) -> None:
        """If its shard is to blame, the next indexing will mend that."""
        if (result := pb.TaskResult.FromString(row.result)).HasField("failure"):
            if not self._store.blobs.get_model(row.scene):
                self._stacks.condemn(row.scene)
            self._stacks.searchable(shelf)
            sound(result)

    def _rank(self, id: str, shards: int) -> Record:
        blobs = (self._store.blobs.get(_shortlist_blob(id, number)) for number in range(shards))
        return ranked([unpack_record(blob or b"") for blob in blobs])

    def _shortlisting(self, id: str, number: int, shard: str) -> dict[str, Any]:
        errand = pb.Errand(recipe=self._stacks.index.recipe, output_blob=_shortlist_blob(id, number))
        task = pb.Task(steps=[errand_step("shortlist", _probe_blob(id))], errand=errand)
        return {"scene": shard, "extra": task.SerializeToString()}

    def _looking(self, id: str, shelf: Shelf, detect: pb.Task, round: hunt.Round) -> Iterator[dict[str, Any]]:
        """The rows of tasks. Each is named for its step, and a glance for the list of its steps."""
        search = pb.Task(steps=detect.steps, query=detect.query).SerializeToString()
        glances: list[tuple[hunt.Step, pb.Candidate]] = []
        for step, candidate in round.errands.items():
            try:
                scene = self._scene(id, shelf, candidate)
            except InputError as error:
                yield {"name": json.dumps(step), "result": failed(pb.Task(), error).SerializeToString()}
                continue
            if step.kind == "search":
                yield {"name": json.dumps(step), "scene": scene, "extra": search}
            else:
                glances.append((step, pb.Candidate(blob=scene, lead=pack_arrays(candidate.lead.places))))
        probe = self._probe_for(id, shelf, round)
        for some in batches(len(glances), GLANCES) if glances else ():
            steps, pictures = zip(*glances[some], strict=True)
            errand = pb.Errand(recipe=self._stacks.index.recipe, candidates=pictures)
            task = pb.Task(steps=[errand_step("glance", probe)], errand=errand)
            yield {"name": json.dumps(steps), "scene": "", "extra": task.SerializeToString()}

    def _probe_for(self, id: str, shelf: Shelf, round: hunt.Round) -> str:
        """The blob of what the round's glances look for."""
        if not (probe := witnesses_probe(self._stacks, shelf, round.witnesses, Context())):
            return _probe_blob(id)
        self._store.blobs.put_model(key := f"{BLOBS}/{id}/{uuid.uuid4().hex}", probe)
        return key

    def _scene(self, id: str, shelf: Shelf, candidate: hunt.Candidate) -> str:
        """A blob of the picture. Workers read neither paths nor pages."""
        if shelf.uploaded and not candidate.page:
            return shelf.copy_key(candidate.lead.hash)
        file = self._stacks.contents(shelf, candidate.path, candidate.lead.hash)
        key = f"{BLOBS}/{id}/{uuid.uuid4().hex}"
        self._store.blobs.put(key, file_of(Page(file, candidate.page), bgr=False) if candidate.page else file)
        return key


def _probe_blob(id: str) -> str:
    return f"{BLOBS}/{id}/probe"


def _shortlist_blob(id: str, number: int) -> str:
    return f"{BLOBS}/{id}/shortlist-{number}"


def _answers(row: Row[Any]) -> Iterator[tuple[hunt.Step, pb.TaskResult]]:
    name, result = json.loads(row.name), pb.TaskResult.FromString(row.result)
    steps = name if isinstance(name[0], list) else [name]
    return zip(starmap(hunt.Step, steps), result.glances or repeat(result), strict=False)


def _seen(row: Row[Any]) -> Iterator[tuple[hunt.Step, Look | float]]:
    for step, result in _answers(row):
        scored = step.kind != "search" and not result.HasField("failure")
        yield step, result.glance if scored else _look(step, result)


def _look(step: hunt.Step, result: pb.TaskResult) -> Look:
    path, page = step.path, step.page
    if result.HasField("failure"):
        return unverified(path, page, result.failure.message)
    size = result.scene_size.width, result.scene_size.height
    return Look(path, page, size, unpack_detections(result.detections), result.worked_ms)


def _kept(look: Look) -> dict[str, Any]:
    """The reverse of `_look`."""
    if look.error is None:
        found = pack_detections(look.detections)
        result = pb.TaskResult(scene_size=pack_size(look.size), detections=found, worked_ms=look.worked_ms)
    else:
        result = failed(pb.Task(), FindlingError(look.error.rpartition(": unverified: ")[2]))
    return {
        "name": json.dumps(hunt.Step("search", look.path, look.page)),
        "result": result.SerializeToString(),
    }
