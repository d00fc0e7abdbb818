"""The executor of a gateway with no broker."""

import threading
from unittest.mock import Mock

from findling.library.backend.in_process import InProcess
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
