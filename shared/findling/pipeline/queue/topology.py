"""The queues on the broker: their names, and what becomes of a message that keeps coming back."""

import re
import uuid

from findling.pipeline.operators import fingerprint
from findling.pipeline.queue.broker import Queue
from findling.v1 import queue_pb2 as pb

LANES = (pb.LANE_INTERACTIVE, pb.LANE_BULK)
DELIVERY_LIMIT = 3
"""How often a task comes again after its worker has died."""

# RabbitMQ 4 drops a message after 20 deliveries by default, and RabbitMQ 3 has no word for "never".
_KEPT = {"x-queue-type": "quorum", "x-delivery-limit": 2**31 - 1}

RESULTS = Queue("findling.results", _KEPT)
DEAD_LETTERS = Queue("findling.dead", _KEPT)

_TASKS = {
    "x-queue-type": "quorum",
    "x-delivery-limit": DELIVERY_LIMIT,
    "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": DEAD_LETTERS.name,
    # Without both of these, a dead letter can be lost on its way.
    "x-dead-letter-strategy": "at-least-once",
    "x-overflow": "reject-publish",
}


def task_queue(step: pb.Step, lane: pb.Lane.ValueType) -> Queue:
    lane_name = pb.Lane.Name(lane).removeprefix("LANE_").lower()
    return Queue(
        f"findling.{step.stage}.{_word(step.implementation)}.{_word(step.version)}.{lane_name}", _TASKS
    )


def result_queue(task: pb.Task) -> Queue:
    return Queue(task.reply_queue) if task.reply_queue else RESULTS


def new_reply_queue() -> Queue:
    return Queue(f"findling.replies.{uuid.uuid4().hex}")


def _word(text: str) -> str:
    """A plug-in's name or version may be any text, and a queue's name may not."""
    return text if re.fullmatch(r"[\w.+-]{1,64}", text, re.ASCII) else fingerprint(text)
