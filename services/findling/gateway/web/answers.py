"""What the API answers, as OpenAPI describes it."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, computed_field

from findling.library.backend.jobs import Kind
from findling.library.backend.searches import Outcome
from findling.library.lines import json_line
from findling.library.reports import JobState
from findling.pipeline.rpc.products import unpack_detections
from findling.shared.pictures import split_page_name

# By a job's `doing`. A calibrator names its own rounds.
_KINDS: dict[str, Kind] = {
    "": "detection",
    "Indexing": "indexing",
    "Shortlisting": "search",
    "Verifying": "search",
    "Search": "search",
}


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Refusal(Answer):
    error: str
    """One line, which says what to do."""


class Failure(Answer):
    example: str
    reason: str


class Detection(Answer):
    model_config = ConfigDict(extra="allow")

    object: str
    view: str
    """The view that fits best."""
    score: float
    """The estimated probability that this is right."""
    box: list[float]
    """X, y, width and height of the whole object, clipped to the scene."""
    center: list[float]
    scale: float
    angle: float
    """Degrees counter-clockwise from the view."""
    visible: float
    """The share of the object that can be seen."""
    transform: list[list[float]]
    """3x3, from the view as it was given into the scene."""
    mask: dict[str, Any]
    """The visible part, as compressed COCO RLE."""


class Line(Answer):
    """What the command prints for a scene with --json."""

    model_config = ConfigDict(extra="allow")

    image: str
    page: int | None = None
    """From 1, in a PDF or a TIFF of several."""
    width: int
    height: int
    elapsed_ms: float
    detections: list[Detection] = []
    """Best first."""
    error: str | None = None
    """In place of the detections, if the scene failed."""


class Job(Answer):
    id: str
    catalog: str
    state: JobState
    total: int
    """The scenes that it has been given, or the tasks of a calibration's round."""
    finished: int
    failed: int
    created: datetime
    batches: int
    """How many batches its scenes came in."""
    doing: str
    """The title of its round, unless it only detects."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def kind(self) -> Kind:
        """For an indexing or a search, `catalog` is the collection's name."""
        return _KINDS.get(self.doing, "calibration")


class Ascii(JSONResponse):
    """With escapes, as the command writes it. A stored file's name need not be valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class Lines(JSONResponse):
    """One JSON object a line."""

    media_type = "application/x-ndjson"

    def render(self, content: Iterable[dict[str, Any]]) -> bytes:
        return "".join(f"{json.dumps(line)}\n" for line in content).encode()


LINES: dict[str, Any] = {
    "response_class": Lines,
    "response_model": Line,
    "response_description": "A line of JSON for each scene.",
}
"""The keywords of a route that answers with `Lines`."""


def line_of(outcome: Outcome) -> dict[str, Any]:
    result, (image, page) = outcome.result, split_page_name(outcome.name)
    if error := outcome.error:
        return json_line(image, (0, 0), result.worked_ms, (), f"{outcome.name}: {error}", page=page)
    size = result.scene_size.width, result.scene_size.height
    return json_line(image, size, result.worked_ms, unpack_detections(result.detections), page=page)
