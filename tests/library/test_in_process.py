"""The executor of a gateway with no broker."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest.mock import Mock

import pytest
from PIL import Image

from findling.library.backend import in_process
from findling.library.backend.in_process import InProcess
from findling.shared.context import Context
from findling.v1 import queue_pb2 as pb


def test_a_task_that_outlives_its_lease_runs_once(monkeypatch):
    go_on = threading.Event()

    def slowly(self, task, threads):
        assert go_on.wait(30)
        return pb.TaskResult(ticket=task.ticket)

    monkeypatch.setattr(InProcess, "_stored_result", slowly)
    executor = InProcess(Mock(), Mock(get=lambda key: None))
    for attempt in range(2):
        executor.send([pb.Task(ticket=pb.Ticket(job="a", ordinal=n, attempt=attempt)) for n in range(3)])
    go_on.set()
    executor.close()
    tickets = [answer.result.ticket for answer in executor.inbox.queue]
    assert sorted((ticket.ordinal, ticket.attempt) for ticket in tickets) == [(0, 0), (1, 0), (2, 0)]


@pytest.mark.parametrize(("limit", "together"), [(200, True), (199, False), (99, False)])
def test_scenes_are_searched_together_only_within_the_limit_on_pixels(monkeypatch, limit, together):
    meeting = threading.Barrier(2, timeout=30 if together else 0.3)

    def detect(*_):
        with suppress(threading.BrokenBarrierError):
            meeting.wait()
        return ()

    monkeypatch.setattr(in_process, "MAX_PIXELS", limit)
    executor = InProcess(Mock(sequence=[], detect=detect), Mock())
    Image.new("RGB", (10, 10)).save(file := io.BytesIO(), "PNG")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: executor.answer(pb.Task(), file.getvalue(), Context()), range(2)))
    assert [result.scene_size.width for result in results] == [10, 10]
    assert meeting.broken != together
