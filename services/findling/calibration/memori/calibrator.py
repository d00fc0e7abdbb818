"""The calibrator of the preset `memori`: the modules of Figure 5, as rounds of tasks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from findling.calibration.memori import exploration, invariance, paths, segmentation_noise, view_selection
from findling.calibration.memori.report import report
from findling.calibration.memori.tables import Columns, in_domain, joined, named, of_rows, table, where
from findling.shared.calibration import Adjustment, Bench, Brief, Listing, Record, Round, Task, Tuning
from findling.shared.context import Context, batches
from findling.shared.errors import InputError
from findling.shared.findings import Findings
from findling.shared.memori.parameters import NAMES, Parameters, check

PERCENTILES = ("L", "d_o", "d_g", "D_g", "f", "k", "tau")
REUSABLE = ("transforms", "pastes", "paths")  # Tables whose rows belong to one object, by its stamp.
ENOUGH_PASTES = 10_000


@dataclass(frozen=True)
class MemoriCalibrator:
    version: ClassVar[str] = "1"

    tau_a: float = 0.01
    """The accuracy that an object may lose to the selection of its views."""
    h: int = 10
    """The steps in which that selection tightens its clusters."""
    epsilon: float = 0.01
    """The share of errors that the domain of invariance allows."""
    L_percentile: float = 99
    d_o_percentile: float = 75
    d_g_percentile: float = 99
    D_g_percentile: float = 99
    f_percentile: float = 99
    k_percentile: float = 99
    tau_percentile: float = 99.8
    pastes: int = 0
    """For each relevant view. 0 is the paper's 100, or as few as 10 where that still makes 10,000."""
    scenes: int = 8
    """On how many the exploration parameters are tried. 0 leaves them as shipped."""

    def __post_init__(self) -> None:
        if not (0 <= self.tau_a <= 1 and 0 <= self.epsilon <= 1):
            raise InputError("tau_a and epsilon must be from 0 to 1")
        if not all(0 <= percentile <= 100 for percentile in self._percentiles.values()):
            raise InputError("percentiles must be from 0 to 100")
        if not all(isinstance(count, int) and count >= 0 for count in (self.h, self.pastes, self.scenes)):
            raise InputError("h, pastes and scenes must be whole numbers from 0 up")

    @property
    def _percentiles(self) -> dict[str, float]:
        return {name: getattr(self, f"{name}_percentile") for name in PERCENTILES}

    def start(self, brief: Brief, earlier: Record | None) -> Round:
        stamps, state = self._stamps(brief), {"module": np.array(1)}
        for name in REUSABLE:
            if rows := table(earlier or {}, name):
                state |= named(name, where(rows, np.isin(rows["stamp"], list(stamps.values()))))
        objects = np.array(list(stamps))
        tasks = [Task("views", inputs={"objects": objects[part]}) for part in batches(len(objects), 10)]
        return Round(state, "Selecting views", tasks)

    def advance(self, brief: Brief, state: Record, results: Sequence[Record]) -> Round:
        """Take in one module's results, and go on to the next that has anything to do."""
        module = int(state["module"])
        measured = joined([{key: state[key] for key in state if key.startswith(REUSABLE)}, *results])
        after = (self._after_selection, self._after_invariance, self._after_pastes, self._after_exploration)
        round = after[module - 1](brief, {**state, **measured, "module": np.array(module + 1)})
        return round if round.tasks or module == len(after) else self.advance(brief, round.state, ())

    def _after_selection(self, brief: Brief, state: Columns) -> Round:
        state["views.reduced"] = view_selection.recognised_by_reduced(table(state, "views"))
        del state["views.looks"], state["views.shapes"]
        return Round(state, "Turning and scaling views", self._tasks("transforms", brief, state, 8))

    def _after_invariance(self, brief: Brief, state: Columns) -> Round:
        rho = state["transforms.recognised"].mean(axis=0)
        state |= named("fitted", invariance.scale_range(rho, self.epsilon))
        pastes = self.pastes or int(np.clip(ENOUGH_PASTES // state["views.relevant"].sum(), 10, 100))
        tasks = self._tasks("pastes", brief, state, max(1, 200 // pastes), count=np.array(pastes))
        return Round(state, "Pasting views", tasks)

    def _after_pastes(self, brief: Brief, state: Columns) -> Round:
        alpha_1 = segmentation_noise.least_scale(
            table(state, "pastes"), float(state["fitted.alpha_1"]), self.epsilon
        )
        state |= named("fitted", {"alpha_1": alpha_1})
        state |= named("fitted", segmentation_noise.estimate(in_domain(state, "pastes"), self._percentiles))
        state |= named("fitted", paths.estimate(in_domain(state, "paths")["f_b"], self._percentiles))
        keys, shape = [view.key for view in brief.views], (self.scenes, exploration.VIEWS_PER_SCENE)
        scenes = enumerate(np.random.default_rng(0).choice(keys, shape).tolist())
        tasks = [Task("scenes", seed, tuple(views), table(state, "fitted")) for seed, views in scenes]
        return Round(state, "Trying exploration parameters", tasks)

    def _after_exploration(self, brief: Brief, state: Columns) -> Round:
        if self.scenes:
            overlaps = state["scenes.overlaps"].mean(axis=0)
            state |= named("fitted", exploration.estimate(overlaps, int(state["fitted.L"])))
        return Round(state)

    def _tasks(self, kind: str, brief: Brief, state: Columns, size: int, **inputs: Any) -> list[Task]:
        """For the relevant views of those objects that the table `kind` lacks, `size` views to a task."""
        done, tasks = set(state.get(f"{kind}.stamp", ())), []
        relevant = [view for view, kept in zip(brief.views, state["views.relevant"], strict=True) if kept]
        stamps = self._stamps(brief)
        for name, views in groupby(relevant, lambda view: view.object):
            keys = tuple(view.key for view in views)
            for part in batches(len(keys), size) if stamps[name] not in done else ():
                given = table(state, "fitted") | inputs | {"stamp": np.array(stamps[name])}
                tasks.append(Task(kind, int(stamps[name][:7], 16) + part.start, keys[part], given))
        return tasks

    def _stamps(self, brief: Brief) -> dict[str, str]:
        """For each object, a hash of what its transforms and pastes were made from."""
        common = self.tau_a, self.h, self.epsilon, self.pastes, brief.backgrounds
        return {
            name: hashlib.sha256(repr([common, *map(tuple, views)]).encode()).hexdigest()[:16]
            for name, views in groupby(brief.views, lambda view: view.object)
        }

    def run(self, task: Task, bench: Bench, context: Context) -> Record:
        model, rng = bench.model("grouping"), np.random.default_rng(task.seed)
        if "zooms" not in model.arrays:
            raise InputError('calibration "memori" needs grouping "memori"')
        if task.kind == "views":
            views = view_selection.select(task.inputs["objects"], model.arrays, self.tau_a, self.h)
            return named("views", views)
        if task.kind == "transforms":
            recognised = np.array([invariance.recognised(view, model) for view in bench.views])
            return _stamped(task, "transforms", {"recognised": recognised})
        # Trials paste a view's own pixels, which may be fewer than the user gave.
        zooms = model.arrays["zooms"]
        sizes = {"areas": model.arrays["areas"] * zooms**2, "axes": model.arrays["axes"] * zooms[:, None]}
        p = Parameters.of({**task.inputs, **sizes}, {})
        if task.kind == "scenes":
            return {"scenes.overlaps": exploration.trial(p, sizes, bench, rng, context)[None]}
        return _pasted(task, p, bench, rng, context)

    def tuning(self, outcome: Record, views: Sequence[Listing]) -> Tuning:
        """All views stay in the index: the reduced database only speeds up the estimation."""
        fitted = table(outcome, "fitted")
        if not fitted.keys() <= set(NAMES):
            raise InputError("it has fitted what is no parameter")
        check({name: value.item() for name, value in fitted.items()})
        return dict.fromkeys(("grouping", "verification"), Adjustment(arrays=fitted))

    def findings(self, brief: Brief, outcome: Record) -> Findings:
        return report(brief, outcome, self.epsilon)


def _pasted(task: Task, p: Parameters, bench: Bench, rng: Generator, context: Context) -> Columns:
    """Modules 3 and 4 share their images: a row for each paste, and one for each node of its path."""
    pastes, nodes = [], []
    for view in bench.views:
        for row, f_b in segmentation_noise.trials(view, int(task.inputs["count"]), p, bench, rng, context):
            pastes.append(row)
            nodes.append({"f_b": f_b, "scale": np.full(len(f_b), row["scale"])})
    return _stamped(task, "pastes", of_rows(pastes)) | _stamped(task, "paths", joined(nodes))


def _stamped(task: Task, name: str, columns: Mapping[str, Any]) -> Columns:
    rows = len(next(iter(columns.values())))
    return named(name, {**columns, "stamp": np.full(rows, task.inputs["stamp"])})
