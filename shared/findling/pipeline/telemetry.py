"""What servers tell their operators: JSON logs, and Prometheus metrics of each stage."""

import json
import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from prometheus_client import Counter, Gauge, Histogram

from findling.pipeline.operators import Operator

_LABELS = ("stage", "implementation", "transport")
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 100)
_RUNS = Counter("findling_stage_runs", "Scenes that a stage has finished with.", (*_LABELS, "outcome"))
_SECONDS = Histogram("findling_stage_seconds", "A stage's wall time for a scene.", _LABELS, buckets=_BUCKETS)
_BUSY = Gauge("findling_stage_busy", "Scenes that a stage is working on.", _LABELS)

_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)\S+@")
_fields: ContextVar[Mapping[str, object]] = ContextVar("fields")


@contextmanager
def measured(operator: Operator, transport: str) -> Iterator[None]:
    """Count and time one run. Its outcome is "ok", or the name of what it raised."""
    labels, outcome, start = (operator.step.stage, operator.name, transport), "ok", time.perf_counter()
    try:
        with _BUSY.labels(*labels).track_inprogress():
            yield
    except Exception as error:
        outcome = type(error).__name__
        raise
    finally:
        _SECONDS.labels(*labels).observe(time.perf_counter() - start)
        _RUNS.labels(*labels, outcome).inc()


@contextmanager
def log_fields(**fields: object) -> Iterator[None]:
    """Add these fields, such as `job`, to all that this thread logs meanwhile."""
    before = _fields.set({**_fields.get({}), **fields})
    try:
        yield
    finally:
        _fields.reset(before)


class JsonFormatter(logging.Formatter):
    """One JSON object a line, with `secrets` and the passwords of URLs struck out."""

    def __init__(self, secrets: Iterable[str | None] = ()) -> None:
        super().__init__()
        self._secrets = [secret for secret in secrets if secret]

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._redacted(record.getMessage()),
            **_fields.get({}),
        }
        if record.exc_info:
            entry["traceback"] = self._redacted(self.formatException(record.exc_info))
        return json.dumps(entry, default=str)

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return _URL_PASSWORD.sub(r"\1***@", text)


def configure_logging(*secrets: str | None) -> None:
    """Send this process's logs to stderr as JSON."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("findling").setLevel(logging.INFO)
    logging.getLogger("pika").setLevel(logging.CRITICAL)  # It logs pages for what we report in a line.
