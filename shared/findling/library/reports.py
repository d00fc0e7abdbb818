"""What a library tells its callers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

from findling.pipeline.errors import UnavailableError
from findling.shared.errors import FindlingError

Progress: TypeAlias = Callable[[int, int], object]
"""Takes how many examples are done, and how many there are. Calls come in order, from any thread."""
JobState: TypeAlias = Literal["open", "running", "done", "cancelled", "expired"]
ACTIVE: tuple[JobState, ...] = ("open", "running")


class StoreError(FindlingError):
    """The store cannot be reached, read or written."""


class StoreDownError(StoreError, UnavailableError):
    """The database or the blob store does not answer, and may be back soon."""


class ViewName(NamedTuple):
    object: str
    view: str


class Failure(NamedTuple):
    example: str
    """Its file, or else its names."""
    reason: str
    """One line, which names the example too."""


class Caution(NamedTuple):
    """A view that was added, though it may disappoint."""

    view: ViewName
    reason: str
    """One line, which names the view too."""


@dataclass(frozen=True)
class AddReport:
    """What became of each example."""

    added: tuple[ViewName, ...] = ()
    replaced: tuple[ViewName, ...] = ()
    unchanged: tuple[ViewName, ...] = ()
    failed: tuple[Failure, ...] = ()
    cautions: tuple[Caution, ...] = ()
    """Of the views that were added or replaced: those that are weak, or nearly another object's."""


class CatalogInfo(NamedTuple):
    name: str
    objects: int
    views: int
    """Negatives count in neither."""
    version: int
    """Counts the changes to the catalog, from 1."""


class ObjectInfo(NamedTuple):
    name: str
    views: tuple[str, ...]
    """The names of its views, sorted."""


class ViewInfo(NamedTuple):
    object: str
    view: str
    negative: bool
    sketch: bool
    masked: bool
    """Whether it was given a mask."""
    box: tuple[float, ...] | None


class JobInfo(NamedTuple):
    id: str
    catalog: str
    """Empty if it looks for bare examples."""
    state: JobState
    total: int
    """The scenes that it has been given."""
    finished: int
    """Those that have a result, which for `failed` of them is an error."""
    failed: int
    created: datetime
    batches: int
    """How many batches its scenes came in."""
    doing: str = ""
    """The title of a calibration's round. The counts are then of that round's tasks."""

    @property
    def ended(self) -> bool:
        return self.state not in ACTIVE


class StageStatus(NamedTuple):
    stage: str
    implementation: str
    workers: int
    interactive: int
    """Scenes that wait for a worker in this lane."""
    bulk: int


class BackendStatus(NamedTuple):
    stages: tuple[StageStatus, ...]
    backlog: int
    """Scenes of all jobs that have no result yet."""
    broker: bool
    """Whether workers behind a broker do the work, and not the gateway's own process."""
