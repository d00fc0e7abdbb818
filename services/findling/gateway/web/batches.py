"""A job whose files come in several requests."""

import uuid
from collections.abc import Iterable, Iterator

from pydantic import Field, NonNegativeInt

from findling.gateway.web.forms import Fields
from findling.library.backend.backend import Backend
from findling.library.backend.searches import Upload
from findling.library.reports import JobInfo

# A batch is in memory at once.
BATCH_SIZE = 64
BATCH_BYTES = 1 << 24


class Resumable(Fields):
    request_id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """Any text of your own. Sent again, it names the same job, which takes no batch twice."""
    more: bool = False
    """Keep the job open for another request with the same `request_id`."""
    batch: NonNegativeInt = 0
    """In such a request, the job's `batches` in the last answer."""

    def concluded(self, backend: Backend, job: str) -> JobInfo:
        return backend.jobs.get(job) if self.more else backend.seal_job(job)


def batched(files: Iterable[Upload]) -> Iterator[list[Upload]]:
    """The same files always give the same batches, which a repeated request relies on."""
    batch: list[Upload] = []
    for file in files:
        if len(batch) == BATCH_SIZE or sum(len(one.file) for one in batch) >= BATCH_BYTES:
            yield batch
            batch = []
        batch.append(file)
    yield batch
