"""The work that goes on between requests: sending tasks, recording their results, and tidying up."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty

from findling.library.backend import metrics
from findling.library.backend.backlog import Backlog, Recorded
from findling.library.backend.executor import Executor
from findling.library.backend.jobs import BLOBS, Jobs
from findling.library.backend.limits import Limits
from findling.library.backend.watching import Watchers
from findling.library.reports import JobInfo
from findling.library.store import Store
from findling.pipeline.queue.dispatcher import PREFETCH, Answer, DeadLetter
from findling.pipeline.telemetry import log_fields
from findling.shared.errors import FindlingError

FEED_PERIOD = 0.5  # Seconds between looks for what other gateways have added or lost.
ROUND_PERIOD = 2.0  # Likewise for a round that a gateway completed, and died before it began the next.
RETRY_PAUSE = 1.0
POLL = 0.1
LINGER = 0.25  # Seconds that a result may wait for others: one transaction records many as cheaply as one.

log = logging.getLogger(__name__)


class Chore:
    """Work that a thread does now, then every `period` seconds and whenever it is woken."""

    def __init__(self, name: str, work: Callable[[], None], period: float) -> None:
        self._name, self._work, self._period = name, work, period
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=f"findling-{name}", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        self._thread.join()

    def attempt(self) -> bool:
        """Whether the work went well. Nothing that goes wrong once may end it for good."""
        try:
            self._work()
        except Exception as error:
            log.warning("%s failed: %s", self._name, error, exc_info=not isinstance(error, FindlingError))
            return False
        return True

    def _repeat(self) -> None:
        while not self._stopped.is_set():
            if self.attempt():
                self._woken.wait(self._period)
                self._woken.clear()
            else:
                self._stopped.wait(RETRY_PAUSE)


class Foreman:
    """Every gateway runs one. They share the work through the database and need no leader."""

    def __init__(self, store: Store, jobs: Jobs, executor: Executor, limits: Limits) -> None:
        self._store, self._jobs, self._executor = store, jobs, executor
        self._window = limits.window or executor.window
        self._backlog = Backlog(store.database, self._window, limits.lease or executor.lease)
        self._in_hand: list[Answer | DeadLetter] = []
        self._freed = 0
        self._undone: dict[tuple[str, int], int] = {}
        """What was left of each job's round at the last recording."""
        self.watchers = Watchers()
        self.after_rounds: list[Chore] = []
        """These are woken whenever a job has all the results of a round."""
        self.feeding = Chore("feeding", self._feed, FEED_PERIOD)
        self.tidying = Chore("tidying", self._tidy, limits.abandon_after / 10)
        self._collecting = Chore("collecting", self._collect, 0)

    def close(self) -> None:
        self.feeding.stop()
        self._executor.close()
        self._collecting.stop()
        self._collecting.attempt()
        self.tidying.stop()

    def changed(self, job: JobInfo) -> JobInfo:
        """Call it once a job's new tasks or state are committed. It gives the job back."""
        if job.ended:
            self.ended(job.id)
        elif job.finished == job.total:
            self._round_is_complete()
        self.feeding.wake()
        return job

    def ended(self, job: str) -> None:
        """Call it once a job's end or deletion is committed."""
        self.watchers.announce_end(job)
        self.tidying.wake()

    def _feed(self) -> None:
        if tasks := self._backlog.claim():
            self._executor.send(tasks)
            self._backlog.sent(tasks)
        for ticket in (task.ticket for task in tasks if task.ticket.attempt):
            metrics.RESENDS.inc()
            with log_fields(job=ticket.job, ordinal=ticket.ordinal):
                log.info("sent the scene again")

    def _collect(self) -> None:
        """Record all that has come in one transaction. If that fails, it stays in hand for the next try."""
        self._gather()
        if not self._in_hand:
            return
        records = self._backlog.record([a.result for a in self._in_hand if isinstance(a, Answer)])
        for letter in (one for one in self._in_hand if isinstance(one, DeadLetter)):
            records += self._backlog.bury(letter.task, letter.reason)
        while self._in_hand:
            self._in_hand.pop().ack()
        self._follow_up(records)

    def _gather(self) -> None:
        """Take what comes in, until a round may be complete or the workers would run short."""
        inbox, most = self._executor.inbox, min(self._window, PREFETCH) / 2
        with suppress(Empty):
            if not self._in_hand:
                self._in_hand.append(inbox.get(timeout=POLL))
            deadline = time.monotonic() + LINGER
            while True:
                patient = len(self._in_hand) < most and not self._may_end_round()
                self._in_hand.append(inbox.get(patient, max(0, deadline - time.monotonic())))

    def _may_end_round(self) -> bool:
        tickets = (one.result.ticket for one in self._in_hand if isinstance(one, Answer))
        counts = Counter((ticket.job, ticket.round) for ticket in tickets)
        return any(count >= self._undone.get(round, 0) for round, count in counts.items())

    def _follow_up(self, records: Sequence[Recorded]) -> None:
        self._undone = {(record.job, record.round): record.undone for record in records}
        self._freed += sum(len(record.scenes) for record in records)
        if self._freed >= self._window / 4:  # Feeding costs the same for one task as for many.
            self._freed = 0
            self.feeding.wake()
        if 0 in self._undone.values():
            self._round_is_complete()
        for record in records:
            if record.ended:
                self.ended(record.job)
            elif spent := [key for key in record.scenes if key.startswith(f"{BLOBS}/")]:  # No collection's.
                self._store.blobs.delete(spent)

    def _round_is_complete(self) -> None:
        for chore in self.after_rounds:
            chore.wake()

    def _tidy(self) -> None:
        self._jobs.tidy()
        self._executor.tidy()
        self._store.sweep()
