"""Tables of measurements, kept side by side in one record as "table.column"."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from findling.shared.arrays import Array, Bools
from findling.shared.calibration import Record

Columns: TypeAlias = dict[str, Array]


def table(record: Record, name: str) -> Columns:
    return {key.partition(".")[2]: column for key, column in record.items() if key.startswith(f"{name}.")}


def named(name: str, columns: Mapping[str, Any]) -> Columns:
    return {f"{name}.{key}": np.asarray(column) for key, column in columns.items()}


def of_rows(rows: Sequence[Mapping[str, Any]]) -> Columns:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def joined(records: Sequence[Record]) -> Columns:
    """The rows of all, in order. A record may lack a table."""
    keys = dict.fromkeys(key for record in records for key in record)
    return {key: np.concatenate([record[key] for record in records if key in record]) for key in keys}


def where(columns: Columns, rows: Bools) -> Columns:
    return {key: column[rows] for key, column in columns.items()}


def in_domain(record: Record, name: str) -> Columns:
    """Those rows of a table of trials whose scale is no less than the fitted alpha_1."""
    rows = table(record, name)
    return where(rows, rows["scale"] >= min(record["fitted.alpha_1"], rows["scale"].max(initial=0)))
