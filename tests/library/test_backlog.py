"""The backlog's rules, with the test in the part of the workers and of the clock."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from findling.client import InputError
from findling.library.backend.backlog import DEAD_PAUSE, SENDING, Backlog, share
from findling.library.backend.jobs import Jobs
from findling.library.backend.limits import Limits
from findling.library.backend.searches import Search, Upload
from findling.shared.query import Query
from findling.v1.queue_pb2 import Task, TaskResult


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return lambda seconds: now.append(now.pop() + seconds)


@pytest.fixture
def jobs(store):
    return Jobs(store, Limits())


def sealed(jobs, count, request="one"):
    id = jobs.create(request, Search("shop", "", Query()), "version", Task()).id
    jobs.add(id, 0, [Upload(str(number), b"scene") for number in range(count)])
    return jobs.seal(id).id


def send(backlog):
    tasks = backlog.claim()
    backlog.sent(tasks)
    return tasks


def ordinals(tasks):
    return [task.ticket.ordinal for task in tasks]


def done(task, worked_ms=1):
    return TaskResult(ticket=task.ticket, worked_ms=worked_ms)


def test_the_window_goes_to_the_jobs_that_have_least_of_it():
    assert share(10, {"big": 99, "small": 2, "new": 99}, {"big": 3}) == {"small": 2, "new": 4, "big": 1}
    assert share(10, {"big": 99, "new": 99}, {"big": 12}) == {}


def test_a_later_job_gets_the_places_that_come_free(store, jobs):
    backlog, first = Backlog(store.database, 4, 60), sealed(jobs, 9)
    tasks = send(backlog)
    second = sealed(jobs, 9, "two")
    assert (ordinals(tasks), send(backlog)) == ([0, 1, 2, 3], [])
    backlog.record(list(map(done, tasks[:3])))
    assert [(t.ticket.job, t.ticket.ordinal) for t in send(backlog)] == [(first, 4), (second, 0), (second, 1)]


def test_a_task_that_is_lost_comes_again_with_twice_the_lease(store, jobs, wait):
    backlog = Backlog(store.database, 4, 60)
    sealed(jobs, 1)
    assert len(backlog.claim()) == 1  # Its gateway dies before sending it.
    for attempt, lease in enumerate([SENDING, 60, 120, 240], 1):
        wait(lease - 1)
        assert send(backlog) == []
        wait(2)
        assert [task.ticket.attempt for task in send(backlog)] == [attempt]


def test_the_first_result_wins(store, jobs):
    backlog, job = Backlog(store.database, 4, 60), sealed(jobs, 2)
    one, two = send(backlog)
    other_round = done(two)
    other_round.ticket.round = 1
    assert backlog.record([done(one, 1), done(one, 2), other_round]) == [(job, 0, [one.scene_blob], 1, False)]
    assert backlog.record([done(one, 3), done(two, 4)]) == [(job, 0, [two.scene_blob], 0, True)]
    page = jobs.results(job, 0)
    assert [outcome.result.worked_ms for outcome in page.outcomes] == [1, 4]
    assert (page.job.state, page.job.finished) == ("done", 2)


def test_a_dead_letter_is_sent_once_more_and_then_fails(store, jobs, wait):
    backlog, job = Backlog(store.database, 4, 60), sealed(jobs, 1)
    (first,) = send(backlog)
    backlog.bury(first, "it crashed")
    assert send(backlog) == []
    wait(DEAD_PAUSE + 1)
    (second,) = send(backlog)
    assert backlog.bury(first, "it crashed") == []
    assert backlog.bury(second, "it crashed again")[0].ended
    assert str(jobs.results(job, 0).outcomes[0].error) == "it crashed again"


def test_a_cancelled_job_sends_nothing_and_takes_no_late_result(store, jobs):
    backlog, job = Backlog(store.database, 2, 60), sealed(jobs, 5)
    tasks = send(backlog)
    jobs.cancel(job)
    assert (backlog.record(list(map(done, tasks))), send(backlog)) == ([], [])
    assert jobs.get(job).finished == 0


def test_gateways_never_claim_or_count_a_task_twice(store, jobs):
    backlog, ids = Backlog(store.database, 8, 60), [sealed(jobs, 40, request) for request in "ab"]
    claimed = []

    def work(_):
        while jobs.undone():
            claimed.extend(send(backlog))
            backlog.record(list(map(done, claimed[-16:])))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert sorted(ordinals(claimed)) == sorted([*range(40)] * 2)
    assert [(jobs.get(id).state, jobs.get(id).finished) for id in ids] == [("done", 40)] * 2


def test_a_wrong_limit_is_named(monkeypatch):
    monkeypatch.setenv("FINDLING_WINDOW", "0")
    with pytest.raises(InputError, match="FINDLING_WINDOW: input should be greater than 0"):
        Limits.from_environment()
