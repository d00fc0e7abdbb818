"""The tasks of all jobs: which to send next, and what has become of those that were sent.

A task is sent when it is due, and sending it makes it due again later. So one that is lost anywhere
comes round again, and one that is done twice counts once.
"""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, and_, bindparam, func, select, tuple_, update

from findling.library.backend import metrics
from findling.library.backend.jobs import BLOBS, advance, amend
from findling.library.backend.schema import jobs, tasks
from findling.library.database import Database
from findling.library.reports import ACTIVE
from findling.pipeline.queue.tasks import failed
from findling.pipeline.telemetry import log_fields
from findling.shared.errors import FindlingError
from findling.v1 import queue_pb2 as pb

SENDING = 10.0  # Seconds for a gateway to send what it has claimed, or else another will.
DEAD_PAUSE = 5.0  # Seconds before a dead letter's task is sent again, for its workers to come back.

log = logging.getLogger(__name__)


class Recorded(NamedTuple):
    """What some results have done to one job."""

    job: str
    round: int
    scenes: list[str]
    """The blob of each task that they have finished."""
    undone: int
    """How many tasks the round has left."""
    ended: bool


class Backlog:
    def __init__(self, database: Database, window: int, lease: float) -> None:
        self._database, self._window, self._lease = database, window, lease

    def claim(self) -> list[pb.Task]:
        """As many due tasks as the window has room for. Send them, then call `sent`."""
        now = time.time()
        busy = (
            select(jobs).where(jobs.c.state.in_(ACTIVE), jobs.c.finished < jobs.c.total).order_by(jobs.c.id)
        )
        with self._database.transaction() as connection:
            rows = connection.execute(busy).all()
        undone = {job.id: job.total - job.finished for job in rows}
        metrics.BACKLOG.set(sum(undone.values()))
        if not rows:
            return []
        leased = select(tasks.c.job, func.count()).where(tasks.c.due > now).group_by(tasks.c.job)
        with self._database.writing() as connection:
            shares = share(self._window, undone, dict(connection.execute(leased).all()))
            return [
                task
                for job in rows
                if shares[job.id]
                for task in _claim(connection, job, shares[job.id], now)
            ]

    def sent(self, claimed: Sequence[pb.Task]) -> None:
        """Give tasks their lease, which doubles with each sending: workers may be slow rather than gone."""
        lease = func.coalesce(tasks.c.lease * 2, self._lease)
        with self._database.writing() as connection:
            for (job, round), some in groupby(claimed, lambda task: (task.ticket.job, task.ticket.round)):
                these = _undone(job, round), tasks.c.ordinal.in_([task.ticket.ordinal for task in some])
                connection.execute(
                    update(tasks).where(_unlocked(*these)).values(lease=lease, due=time.time() + lease)
                )

    def record(self, results: Sequence[pb.TaskResult]) -> list[Recorded]:
        """Keep those that are the first for their task."""
        records = []
        with self._database.writing() as connection:
            for job in _lock(connection, [result.ticket.job for result in results]):
                mine = [r for r in results if (r.ticket.job, r.ticket.round) == (job.id, job.round)]
                records += _record(connection, job, mine)
        return records

    def bury(self, task: pb.Task, reason: str) -> list[Recorded]:
        """Have a task that kept killing its workers sent once more, later. If it did so again, fail it."""
        ticket = task.ticket
        this = _undone(ticket.job, ticket.round), tasks.c.ordinal == ticket.ordinal
        with log_fields(job=ticket.job, ordinal=ticket.ordinal), self._database.writing() as connection:
            for job in _lock(connection, [ticket.job]):
                row = connection.execute(select(tasks.c.last_chance).where(*this)).first()
                if row and row.last_chance is None:
                    log.warning("%s; it will be sent once more", reason)
                    later = {"last_chance": tasks.c.attempts, "due": time.time() + DEAD_PAUSE}
                    connection.execute(update(tasks).where(*this).values(later))
                elif row and ticket.attempt >= row.last_chance:  # Not just a copy of the first dead letter.
                    return _record(connection, job, [failed(task, FindlingError(reason))])
        return []


def share(window: int, undone: Mapping[str, int], leased: Mapping[str, int]) -> Counter[str]:
    """How many more tasks each job may send. Each free place goes to the job that has the fewest."""
    shares: Counter[str] = Counter()
    having = Counter(leased)
    for _ in range(window - having.total()):
        wanting = [job for job in undone if having[job] < undone[job]]
        if not wanting:
            break
        neediest = min(wanting, key=having.__getitem__)
        having[neediest] += 1
        shares[neediest] += 1
    return shares


def _claim(connection: Connection, job: Row[Any], count: int, now: float) -> list[pb.Task]:
    first = (
        select(tasks.c.ordinal)
        .where(_undone(job.id, job.round), tasks.c.due <= now)
        .order_by(tasks.c.ordinal)
    )
    ordinals = connection.scalars(first.limit(count).with_for_update(skip_locked=True)).all()
    change = update(tasks).where(_undone(job.id, job.round), tasks.c.ordinal.in_(ordinals))
    rows = connection.execute(
        change.values(due=now + SENDING, attempts=tasks.c.attempts + 1).returning(
            tasks.c.ordinal, tasks.c.scene, tasks.c.attempts, tasks.c.extra
        )
    )
    return [_task(job, row) for row in sorted(rows)]


def _task(job: Row[Any], row: Row[Any]) -> pb.Task:
    ticket = pb.Ticket(job=job.id, round=job.round, ordinal=row.ordinal, attempt=row.attempts - 1)
    task = pb.Task(ticket=ticket, scene_blob=row.scene, blob_prefix=f"{BLOBS}/{job.id}")
    task.MergeFromString(job.template + (row.extra or b""))
    return task


def _record(connection: Connection, job: Row[Any], results: Sequence[pb.TaskResult]) -> list[Recorded]:
    firsts = {result.ticket.ordinal: result for result in reversed(results)}
    undone = _undone(job.id, job.round)
    rows = connection.execute(
        select(tasks.c.ordinal, tasks.c.scene).where(undone, tasks.c.ordinal.in_(firsts))
    ).all()
    if not rows:
        return []
    winners = [firsts[row.ordinal] for row in rows]
    connection.execute(
        update(tasks).where(undone, tasks.c.ordinal == bindparam("place")).values(due=None),
        [{"place": result.ticket.ordinal, "result": result.SerializeToString()} for result in winners],
    )
    failures = [result for result in winners if result.HasField("failure")]
    for result in failures:
        with log_fields(job=job.id, ordinal=result.ticket.ordinal):
            log.warning("the scene failed: %s", result.failure.message)
    for result in winners:
        metrics.count_scene("bulk", result)
    job = amend(connection, job, finished=job.finished + len(winners), failed=job.failed + len(failures))
    ended = advance(connection, job).state not in ACTIVE
    return [Recorded(job.id, job.round, [row.scene for row in rows], job.total - job.finished, ended)]


def _lock(connection: Connection, ids: Sequence[str]) -> Sequence[Row[Any]]:
    """In order, so that two gateways never wait for each other."""
    return connection.execute(
        select(jobs).where(jobs.c.id.in_(set(ids))).order_by(jobs.c.id).with_for_update()
    ).all()


def _undone(job: str, round: int) -> ColumnElement[bool]:
    return and_(tasks.c.job == job, tasks.c.round == round, tasks.c.due.is_not(None))


def _unlocked(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Such tasks, less those that are just getting their result. Waiting for them could deadlock."""
    free = select(*tasks.primary_key).where(*conditions).with_for_update(skip_locked=True).correlate(None)
    return tuple_(*tasks.primary_key).in_(free)
