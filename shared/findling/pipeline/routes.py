"""A route is data: which implementation of each stage runs, and with what settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from findling.shared.errors import NotFoundError
from findling.shared.stages import Product


class Stage(NamedTuple):
    method: str
    """The main method of its Protocol."""
    reads: tuple[tuple[Product, ...], ...]
    """The inputs that an implementation may choose between."""
    makes: Product
    learns: bool
    """Whether it compiles a model of the catalog, which its main method then takes."""


# In an order in which each stage follows those that it reads from.
STAGES: Mapping[str, Stage] = {
    "encoding": Stage("encode", (("scene",),), "features", learns=False),
    "matching": Stage("match", (("features",), ("scene",)), "hypotheses", learns=True),
    "segmentation": Stage("segment", (("scene",),), "regions", learns=False),
    "grouping": Stage("group", (("regions",),), "hypotheses", learns=True),
    "verification": Stage("verify", (("scene", "hypotheses"),), "detections", learns=True),
}

CALIBRATION = "calibration"
"""The sixth stage. It runs the other five and no scene passes through it, so it is not among them."""

REMOTE = "remote"
"""The implementation that calls a server. Its settings are `address`, `token_env` and `ca`."""
NONE = "none"
"""No implementation: verification then passes hypotheses on, and any other stage is left out."""


@dataclass(frozen=True)
class Step:
    stage: str
    implementation: str
    """Its name in the entry point group `findling.STAGE`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments of its constructor: plain values, as JSON has them."""


Route: TypeAlias = tuple[Step, ...]

DEFAULT_ROUTE: Route = (
    Step("encoding", "jets"),
    Step("matching", "graphs"),
    Step("matching", "outlines"),
    Step("segmentation", "felzenszwalb"),
    Step("grouping", "growth"),
    Step("verification", "dense"),
)
DEFAULT_CALIBRATION = Step(CALIBRATION, "pastes")
"""That of a route which names none."""


def stage_named(name: str) -> Stage:
    if name not in STAGES:
        raise NotFoundError(f"there is no stage {name!r}; the stages are {', '.join(STAGES)}")
    return STAGES[name]


def named_step(stage: str, choice: str) -> Step:
    """The step for an implementation's name or a server's HOST:PORT."""
    return Step(stage, REMOTE, {"address": choice}) if ":" in choice else Step(stage, choice)
