"""What a gateway tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

from findling.v1.queue_pb2 import TaskResult

_SCENES = Counter("findling_gateway_scenes", "Scenes that have got their result.", ("lane", "outcome"))
LATENCY = Histogram("findling_gateway_detect_seconds", "An interactive scene's wall time, waits included.")
BACKLOG = Gauge("findling_gateway_backlog", "Scenes of all jobs that have no result yet.")
REFUSALS = Counter("findling_gateway_refusals", "Batches that a full backlog refused.")
RESENDS = Counter("findling_gateway_resends", "Tasks that were sent again.")
DEAD_LETTERS = Counter("findling_gateway_dead_letters", "Tasks that kept killing their workers.")


def count_scene(lane: str, result: TaskResult) -> None:
    _SCENES.labels(lane, "failed" if result.HasField("failure") else "ok").inc()
