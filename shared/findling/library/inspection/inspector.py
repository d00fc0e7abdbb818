"""One search with a trace, and what is made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from findling.library.inspection.advice import advise
from findling.library.inspection.canvas import backdrop
from findling.library.inspection.comparison import compare
from findling.library.inspection.layers import Layers
from findling.library.inspection.reckoning import all_fates, leading
from findling.library.inspection.reports import Depth, Explanation, Inspection, Timing, ViewSource
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.routes import STAGES
from findling.shared.context import Context
from findling.shared.fates import Fate
from findling.shared.notes import FATES, GRAPHS, GROUPS, HYPOTHESES, STEPS
from findling.shared.products import Detections, Scene


@dataclass(frozen=True)
class Inspector:
    recogniser: Recogniser
    models: Models
    objects: Sequence[str]
    views: ViewSource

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
        layers = Layers(inspection, trace).draw(context)
        return replace(inspection, layers=layers, backdrop=backdrop(scene))

    def _explain(
        self,
        scene: Scene,
        detections: Detections,
        trace: Mapping[str, list[Any]],
        depth: Depth,
        context: Context,
    ) -> Explanation:
        def picture(fate: Fate) -> bytes:
            return compare(scene, fate, None if fate.view is None else self.views(fate.object, fate.view))

        query, hypotheses = context.query, tuple(chain.from_iterable(trace[HYPOTHESES]))
        candidates, others = leading(
            all_fates(trace[FATES], hypotheses, detections, scene.size, query), query
        )
        engines = (step.step.stage for step in self.recogniser.operators if step.makes == "hypotheses")
        return Explanation(
            candidates,
            tuple(context.spread(picture, candidates)) if depth.comparisons else (),
            others,
            {engine: sum(one.engine == engine for one in hypotheses) for engine in engines},
            tuple(advise(candidates, others, query.objects or self.objects, query)),
        )
