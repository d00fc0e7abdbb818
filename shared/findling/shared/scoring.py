"""Each object's own score and threshold: what calibration leaves in a verifier's model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar, cast

import numpy as np

from findling.shared.arrays import Array, Floats
from findling.shared.layout import Layout, numbers, texts
from findling.shared.model import Model

Odds = TypeVar("Odds", float, Floats)

OBJECTS, SCORINGS = "scoring.objects", "scoring.values"


class Scoring(NamedTuple):
    offset: float
    slope: float
    """The object's log-odds are `offset + slope * odds`, where `odds` are the verifier's own."""
    threshold: float
    """The least score that is reported."""


def probability(odds: Odds) -> Odds:
    """From log-odds."""
    return cast(Odds, 0.5 + 0.5 * np.tanh(odds / 2))


def scoring_arrays(scorings: Mapping[str, Scoring]) -> dict[str, Array]:
    """To lay over a model, from each object's name and scoring."""
    values = np.array(list(scorings.values()), np.float64).reshape(-1, len(Scoring._fields))
    return {OBJECTS: np.array(list(scorings), np.str_), SCORINGS: values}


def calibrated(odds: Floats, objects: Sequence[str], model: Model, threshold: float) -> tuple[Floats, Floats]:
    """The log-odds and the threshold of a detection of each of `objects`.

    An object that is not calibrated keeps its odds and has `threshold`.
    """
    scorings, plain = model.opened(_by_object), Scoring(0.0, 1.0, threshold)
    rows = np.array([scorings.get(object, plain) for object in objects]).reshape(-1, len(plain))
    offsets, slopes, thresholds = rows.T
    return offsets + slopes * odds, thresholds


def _by_object(arrays: Mapping[str, Array]) -> dict[str, Scoring]:
    if OBJECTS not in arrays:
        return {}
    layout = {OBJECTS: texts("objects"), SCORINGS: numbers(np.float64, "objects", len(Scoring._fields))}
    Layout(layout, may_be_empty={"objects"}).checked(arrays)
    return dict(zip(arrays[OBJECTS].tolist(), map(Scoring._make, arrays[SCORINGS].tolist()), strict=True))
