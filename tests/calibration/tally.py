"""A calibrator for the toy stages, whose every number is known."""

from typing import ClassVar

import numpy as np

from findling.pipeline.operators import Operator
from findling.pipeline.routes import Step
from findling.shared.calibration import Adjustment, Round, Task
from findling.shared.errors import InputError
from findling.shared.findings import Figure, Findings, Gallery, Section
from findling.shared.products import Scene
from tests.library import toys

ROUTE = (*toys.ROUTE, Step("calibration", "tally"))


class Tally:
    """Looks for each view in itself, twice: the second time without those named "spare", which it drops."""

    version = "1"
    ran: ClassVar[list] = []
    fails_at = None

    def start(self, brief, earlier):
        return self._round(brief, {"builds on": np.array(earlier is not None), "found": np.zeros(0, int)}, {})

    def run(self, task, bench, context):
        if len(self.ran) == self.fails_at:
            raise InputError("the trial went wrong")
        self.ran.append(task.seed)
        found = bench.detect(Scene(bench.views[0].pixels), context)
        return {"found": np.array(len(found) + 10 * sum(scene.shape[1] for scene in bench.backgrounds))}

    def advance(self, brief, state, results):
        state = {**state, "found": np.append(state["found"], sum(result["found"] for result in results))}
        second = len(state["found"]) == 1
        return self._round(brief, state, self.tuning(state, brief.views)) if second else Round(state)

    def tuning(self, outcome, views):
        return {"matching": Adjustment(frozenset(view.key for view in views if view.name == "spare"))}

    def findings(self, brief, outcome):
        figures = tuple(Figure(name, str(outcome[name].tolist())) for name in ("found", "builds on"))
        gallery = Gallery("all", tuple(view.key for view in brief.views))
        return Findings(figures, (Section("Views", "", galleries=(gallery,)),))

    def _round(self, brief, state, tuning):
        number = len(state["found"])
        tasks = [Task("look", 10 * number + seed, (view.key,)) for seed, view in enumerate(brief.views)]
        return Round(state, f"Round {number}", tasks, tuning)


def load(step):
    return Operator(step, Tally()) if step.stage == "calibration" else toys.load(step)
