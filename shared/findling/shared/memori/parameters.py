"""Table I: the parameters of the heuristic rules, under the paper's names."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from findling.shared.arrays import LARGEST, Array, Floats
from findling.shared.errors import InputError
from findling.shared.layout import require

COUNTS = ("L", "k", "s", "N_s", "K", "M", "M_o")
MOST_NODES = 10_000  # The greatest count, since each region gets a tree of K nodes.


@dataclass(frozen=True)
class Parameters:
    alpha_1: float
    """The least scale at which the features hold."""
    alpha_2: float
    """The greatest."""
    A_min: float
    """A group with no more pixels than this, and no wider than `epsilon_1`, is not described."""
    A_max: float
    """A group with this many pixels is not expanded."""
    epsilon_1: float
    epsilon_2: float
    """A group of this length is not expanded."""
    tau: float
    """By how many percent of the view's length an axis of a solution may differ from the view's."""
    L: int
    """A group of more regions is not expanded."""
    d_o: float
    """Groups nearer to a view than this are expanded first."""
    d_g: float
    """The greatest distance d of an object hypothesis."""
    D_g: float
    """The greatest distance D of an object hypothesis."""
    f: float
    """A group is worse when its d is this many times the best on its path."""
    k: int
    """A worse group is not expanded if this many direct ancestors were worse too."""
    s: int
    """This many hypotheses in a row are postponed."""
    N_s: int
    """But only once their tree has had this many expansions."""
    K: int
    """The most nodes of a tree. Time grows in step with it."""
    M: int
    """A branch is postponed once it holds this many groups that are no hypotheses."""
    M_o: int
    """A hypothesis is postponed if one of its regions is in this many."""

    @classmethod
    def of(cls, arrays: Mapping[str, Array], settings: Mapping[str, Any]) -> "Parameters":
        """Each from the `settings`, or else from a model's calibration, or else as shipped.

        The bounds on area and elongation follow from the scales and the model's views (MEMORI III-B).
        """
        values = shipped() | _calibrated(arrays)
        values |= {name: settings[name] for name in NAMES if settings.get(name) is not None}
        return cls(**_bounds(values["alpha_1"], values["alpha_2"], arrays["areas"], arrays["axes"]) | values)


NAMES = tuple(field.name for field in fields(Parameters))


def _calibrated(arrays: Mapping[str, Array]) -> dict[str, Any]:
    given = {name: arrays[name] for name in NAMES if name in arrays}
    require(all(array.size == 1 for array in given.values()), "a parameter is not one number")
    values = {name: array.item() for name, array in given.items()}
    check(values)
    return values


def _bounds(alpha_1: float, alpha_2: float, areas: Floats, axes: Floats) -> dict[str, Any]:
    return {
        "A_min": float(alpha_1**2 * areas.min()),
        "A_max": float(alpha_2**2 * areas.max()),
        "epsilon_1": float(alpha_1 * axes[:, 0].min()),
        "epsilon_2": float(alpha_2 * axes[:, 1].max()),
    }


@cache
def shipped() -> dict[str, Any]:
    """What calibration made of COIL-100."""
    return dict(json.loads(files(__package__).joinpath("coil-100.json").read_bytes()))


def shipped_version() -> str:
    return hashlib.sha256(json.dumps(shipped()).encode()).hexdigest()[:8]


def check(settings: Mapping[str, Any]) -> None:
    """Refuse settings that are no values for their parameters. None leaves a parameter unset."""
    for name in NAMES:
        kind, noun, most = (
            (int, "a whole number", MOST_NODES) if name in COUNTS else (int | float, "a number", LARGEST)
        )
        least, value = 1 if name in (*COUNTS, "f") else 0, settings.get(name)
        if value is not None and not (isinstance(value, kind) and least <= value <= most):
            raise InputError(f"{name} must be {noun} from {least} to {most:g}, not {value!r}")
    if (settings.get("alpha_1") or 0) > (settings.get("alpha_2") or np.inf):
        raise InputError("alpha_1 must not be greater than alpha_2")
