"""A route is data: which implementation of each stage runs, and with what settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from findling.shared.stages import Product


class Stage(NamedTuple):
    method: str
    """The main method of its Protocol."""
    makes: Product
    learns: bool
    """Whether it compiles a model of the catalog, which its main method then takes."""


# In an order in which each stage follows those that it reads from.
STAGES: Mapping[str, Stage] = {
    "encoding": Stage("encode", "features", learns=False),
    "matching": Stage("match", "hypotheses", learns=True),
    "segmentation": Stage("segment", "regions", learns=False),
    "grouping": Stage("group", "hypotheses", learns=True),
    "verification": Stage("verify", "detections", learns=True),
}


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
    Step("segmentation", "felzenszwalb"),
    Step("grouping", "growth"),
    Step("verification", "dense"),
)
