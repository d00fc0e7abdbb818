"""The contract of each stage.

An implementation is a pure algorithm: the same inputs give the same result, on any thread and any
number of threads. Its settings are keyword arguments of its constructor. It is registered under the
entry point group `findling.STAGE`, and calls `context.checkpoint()` now and then during long work.
"""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np

from findling.shared.context import Context
from findling.shared.model import Model
from findling.shared.products import Detections, Features, Hypotheses, Regions, Scene
from findling.shared.views import EnrolledView, View

Product: TypeAlias = Literal["scene", "features", "regions", "hypotheses", "detections"]
Source = TypeVar("Source", Features, Scene, contravariant=True)

_IDLE = "findling.idle"


def idle_model() -> Model:
    """What a matcher or a grouper compiles if it has no use for any of the views. It is then not run."""
    return Model({_IDLE: np.ones(1, np.bool_)})


def is_idle(model: Model | None) -> bool:
    return model is not None and _IDLE in model.arrays


class Implementation(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever results would, so that stale derived data is rebuilt."""

    @property
    def reads(self) -> tuple[Product, ...]:
        """The products that its main method takes, in order."""


class Learner(Implementation, Protocol):
    """An implementation that needs the catalog.

    It is given no sketch, and no hypothesis about one, unless it has `takes_sketches = True`.
    """

    @property
    def learns_from(self) -> tuple[Product, ...]:
        """Which of "features" and "regions" `compile` needs for each view, beside its pixels."""

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        """The model of one or more views, which come in the order of their keys."""


class Encoder(Implementation, Protocol):
    def encode(self, scene: Scene, context: Context) -> Features:
        """The scene's points of interest. They never depend on a catalog."""


@runtime_checkable
class Enroller(Protocol):
    """An encoder that chooses the variants of a view itself, in place of the default's tilts."""

    def enrol(self, view: View, context: Context) -> Features:
        """The view's points, in its own pixels."""


class Segmenter(Implementation, Protocol):
    def segment(self, scene: Scene, context: Context) -> Regions:
        """The scene's regions, and which of them touch."""


class Matcher(Learner, Protocol[Source]):
    def match(self, source: Source, model: Model, context: Context, /) -> Hypotheses:
        """Where objects may be, from the features, or from the scene if that is what it `reads`."""


class Grouper(Learner, Protocol):
    def group(self, regions: Regions, model: Model, context: Context) -> Hypotheses:
        """Groups of regions that may be objects."""


class Verifier(Learner, Protocol):
    def verify(self, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context) -> Detections:
        """One detection for each instance that reaches the query's minimum score, or else its own."""
