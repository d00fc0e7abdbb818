"""One search with a trace, and what is made of it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from findling.library.inspection.advice import advise
from findling.library.inspection.canvas import backdrop
from findling.library.inspection.comparison import compare
from findling.library.inspection.layers import draw_layers
from findling.library.inspection.reckoning import all_fates, leading
from findling.library.inspection.reports import Depth, Explanation, Inspection, Timing
from findling.library.reports import ViewName
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.routes import STAGES
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.shared.fates import Fate
from findling.shared.notes import FATES, GRAPHS, GROUPS, HYPOTHESES, STEPS
from findling.shared.products import Detections, Scene
from findling.shared.views import View


@dataclass(frozen=True)
class Inspector:
    recogniser: Recogniser
    models: Models
    objects: Sequence[str]
    view: Callable[[ViewName], View] | None
    """Fetches a view for a picture, since models do not keep them."""

    def inspect(self, scene: Scene, depth: Depth, context: Context) -> Inspection:
        """Its detections are those of a plain search."""
        asked = (STEPS, FATES, GRAPHS, GROUPS) if depth.layers else (STEPS, FATES)
        trace: dict[str, list[Any]] = {name: [] for name in asked}
        traced = replace(context, query=replace(context.query, saliency_map=depth.layers), trace=trace)
        detections = self.recogniser.detect(scene, self.models, traced)
        explanation = self._explain(scene, detections, trace, depth, context)
        steps = sorted(trace[STEPS], key=lambda step: list(STAGES).index(step.stage))
        inspection = Inspection(scene.size, detections, explanation, tuple(Timing(*s[:3]) for s in steps))
        if not depth.layers:
            return inspection
        layers = draw_layers(inspection, trace, context)
        return replace(inspection, layers=layers, backdrop=backdrop(scene))

    def _explain(
        self,
        scene: Scene,
        detections: Detections,
        trace: Mapping[str, list[Any]],
        depth: Depth,
        context: Context,
    ) -> Explanation:
        query, hypotheses = context.query, tuple(chain.from_iterable(trace[HYPOTHESES]))
        candidates, others = leading(
            all_fates(trace[FATES], hypotheses, detections, scene.size, query), query
        )
        engines = (step.step.stage for step in self.recogniser.operators if step.makes == "hypotheses")
        drawn = candidates if depth.comparisons else []
        return Explanation(
            _bare(candidates),
            tuple(context.spread(lambda fate: compare(scene, fate, self._view_of(fate)), drawn)),
            _bare(others),
            {engine: sum(one.engine == engine for one in hypotheses) for engine in engines},
            tuple(advise(candidates, others, query.objects or self.objects, query)),
        )

    def _view_of(self, fate: Fate) -> View | None:
        with suppress(FindlingError):  # It may have left the store since the finder was made.
            return self.view(ViewName(fate.object, fate.view)) if self.view and fate.view else None
        return None


def _bare(fates: Sequence[Fate]) -> tuple[Fate, ...]:
    """Without what served to explain them, which would hold the trace for as long as a result is kept."""
    return tuple(replace(fate, weigh=None, agreement=None) for fate in fates)
