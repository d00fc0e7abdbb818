"""A job whose files come in several requests."""

import uuid
from collections.abc import Iterable, Iterator

from pydantic import Field, NonNegativeInt

from findling.gateway.web.forms import Fields
from findling.library.backend.backend import Backend
from findling.library.backend.searches import Upload
from findling.library.batches import in_batches
from findling.library.reports import JobInfo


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
    return in_batches(files, lambda upload: len(upload.file))
