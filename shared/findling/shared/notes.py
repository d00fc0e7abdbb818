"""The entries of `Context.trace` that mean the same under every route.

The pipeline notes the first two. Stages give the others through `Context.answer`, if they can.
"""

from typing import Any, NamedTuple

from findling.shared.arrays import Floats, Ints
from findling.shared.products import Hypothesis

STEPS = "steps"
"""A `StepRun` for each step."""
HYPOTHESES = "hypotheses"
"""Those of all engines, as one tuple."""
GRAPHS = "matched graphs"
"""From a matcher, a `MatchedGraph` for each hypothesis."""
GROUPS = "merged regions"
"""From a grouper, a `MergedRegions` for each group that it proposes."""
FATES = "fates"
"""From a verifier, a `Fate` for each object and place that it considered, the most telling first."""


class StepRun(NamedTuple):
    stage: str
    implementation: str
    ms: float
    """Its wall time."""
    product: Any


class MatchedGraph(NamedTuple):
    hypothesis: Hypothesis
    points: Floats
    """(n, 2) the scene's points that support it."""
    edges: Ints | None = None
    """(m, 2) the pairs of them that lie as in the view. None means all pairs."""


class MergedRegions(NamedTuple):
    hypothesis: Hypothesis
    members: Ints
    """The numbers of its regions."""
