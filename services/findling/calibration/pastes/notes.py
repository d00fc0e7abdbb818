"""All that the calibration has measured and fitted, as rows. Each row is about one object."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np

from findling.shared.calibration import Record

MISSED = -30.0  # The log-odds of a paste that nothing was found on.


class Subject(NamedTuple):
    object: str
    signature: str
    """A hash of its views."""
    backgrounds: str
    """A hash of those that it is tried on."""


class Absentee(NamedTuple):
    """A view that the route is not given during the trials."""

    object: str
    key: str
    spare: bool
    """Whether it is much like another, and may stay out of the index for good."""


class Paste(NamedTuple):
    object: str
    held_out: bool
    trouble: str
    size: float
    """Its longer side in the scene, in pixels."""
    scale: float
    """Relative to the view as the user gave it."""
    angle: float
    odds: float
    """Those of its detection, as shipped."""
    center_error: float
    """In pixels. An error is NaN if the paste was missed, and the next two if another view found it."""
    scale_error: float
    """As a share of the scale."""
    angle_error: float


class Stray(NamedTuple):
    """A wrong detection."""

    object: str
    odds: float
    on: str
    """The object that was pasted there, or nothing for the background."""


class Fit(NamedTuple):
    object: str
    offset: float
    slope: float
    scenes: int
    """How many were searched for it."""


@dataclass(frozen=True)
class Notes:
    subjects: Sequence[Subject] = field(default=(), metadata={"row": Subject})
    absentees: Sequence[Absentee] = field(default=(), metadata={"row": Absentee})
    pastes: Sequence[Paste] = field(default=(), metadata={"row": Paste})
    strays: Sequence[Stray] = field(default=(), metadata={"row": Stray})
    fits: Sequence[Fit] = field(default=(), metadata={"row": Fit})

    @classmethod
    def read(cls, record: Record) -> Self:
        def rows(name: str, kind: Any) -> list[Any]:
            columns = [record[key].tolist() for part in kind._fields if (key := f"{name}.{part}") in record]
            return list(map(kind._make, zip(*columns, strict=True)))

        return cls(*(rows(table.name, table.metadata["row"]) for table in fields(cls)))

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        tables = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*([row for rows in table for row in rows] for table in tables))

    def record(self) -> Record:
        """A column for each field of each kind of row."""
        return {
            f"{name}.{part}": np.array(column)
            for name, rows in vars(self).items()
            if rows
            for part, column in zip(rows[0]._fields, zip(*rows, strict=True), strict=True)
        }

    def about(self, objects: Collection[str]) -> Self:
        return type(self)(*([row for row in rows if row.object in objects] for rows in vars(self).values()))
