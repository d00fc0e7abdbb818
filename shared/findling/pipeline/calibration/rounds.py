"""A calibrator, loaded beside the route that it calibrates, and its rounds on threads."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, Protocol, TypeAlias, cast, overload

from findling.pipeline.blas import serial_blas
from findling.pipeline.operators import Operator, fingerprint
from findling.pipeline.recogniser import Models, Recogniser
from findling.pipeline.routes import REMOTE
from findling.shared.arrays import Bytes
from findling.shared.calibration import Adjustment, Brief, Calibrator, Listing, Record, Round, Task, Tuning
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.pictures import read_scene
from findling.shared.products import Detections, Regions, Scene
from findling.shared.views import EnrolledView, View

RoundProgress: TypeAlias = Callable[[str, int, int], object]
"""Takes a round's title, how many of its tasks are done, and how many it has. Calls come from any thread."""


class Supplies(Protocol):
    """The catalog that is calibrated, wherever it is kept."""

    def view(self, key: str, context: Context) -> View: ...

    def background(self, hash: str) -> bytes:
        """A picture file."""

    def models(self, tuning: Tuning, context: Context) -> Models: ...


class Ledger:
    """Where results wait, in case the calibration is killed. This one keeps none."""

    def open(self, round: int, tasks: int) -> dict[int, Record]:
        """Begin a round, and give the results that it has from before, by ordinal."""
        return {}

    def keep(self, round: int, ordinal: int, result: Record) -> None:
        pass


class Calibration:
    def __init__(self, recogniser: Recogniser) -> None:
        step = recogniser.calibration
        if not recogniser.calibrates:
            raise InputError("this pipeline has no calibration")
        if step.implementation == REMOTE:
            raise InputError("calibration runs the whole pipeline itself, so it takes a name and no address")
        self.recogniser, self.operator = recogniser, Operator.load(step)
        self.calibrator = cast(Calibrator, self.operator.implementation)

    @property
    def stamp(self) -> str:
        """An outcome is valid for as long as this stays the same."""
        operators = [operator.key for operator in self.recogniser.operators]
        return fingerprint(
            operators, self.recogniser.enrolment_key, self.operator.name, self.calibrator.version
        )

    @property
    def key(self) -> str:
        """Differs between calibrations whose results may differ."""
        return fingerprint(self.stamp, self.operator.settings)

    def outcome(
        self,
        brief: Brief,
        earlier: Record | None,
        supplies: Supplies,
        context: Context,
        on_progress: RoundProgress | None = None,
        ledger: Ledger | None = None,
    ) -> Record:
        """Run all rounds. They are pure, so replaying the ledger's results leads to where it stopped."""
        job = _Job(self, brief, supplies, on_progress or (lambda *_: None), ledger or Ledger())
        round, numbers = self.calibrator.start(brief, earlier), count()
        while round.tasks:
            round = self.calibrator.advance(brief, round.state, job.results(next(numbers), round, context))
        return round.state

    @serial_blas()
    def run(
        self,
        task: Task,
        views: Sequence[View],
        backgrounds: Sequence[Bytes],
        models: Models,
        context: Context,
    ) -> Record:
        return self.calibrator.run(task, _Bench(views, backgrounds, self.recogniser, models), context)


def check_photos(views: Sequence[Listing]) -> None:
    if not views:
        raise InputError("there are no photos to calibrate with: sketches and negatives are not pasted")


def tuned(
    learner: Operator,
    keys: Sequence[str],
    lesson: Callable[[str], EnrolledView],
    tuning: Tuning,
    context: Context,
) -> Model:
    """The learner's model of the views with these keys, as a tuning would have it."""
    adjustment = tuning.get(learner.step.stage, Adjustment())
    lessons = context.spread(lesson, [key for key in keys if key not in adjustment.left_out])
    return Model({**learner.compile(lessons, context).arrays, **adjustment.arrays})


@dataclass(frozen=True)
class Backgrounds(Sequence[Bytes]):
    """Pictures that are fetched and decoded one at a time, since a task reads few of them."""

    names: Sequence[str]
    fetch: Callable[[str], bytes]

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Bytes: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Bytes]: ...
    def __getitem__(self, index: int | slice) -> Bytes | Sequence[Bytes]:
        if isinstance(index, slice):
            return replace(self, names=self.names[index])
        return read_scene(self.fetch(self.names[index])).pixels


class _Job(NamedTuple):
    calibration: Calibration
    brief: Brief
    supplies: Supplies
    on_progress: RoundProgress
    ledger: Ledger

    def results(self, number: int, round: Round, context: Context) -> list[Record]:
        results, lock = self.ledger.open(number, len(round.tasks)), threading.Lock()
        self.on_progress(round.title, len(results), len(round.tasks))
        undone = [ordinal for ordinal in range(len(round.tasks)) if ordinal not in results]
        models = self.supplies.models(round.tuning, context) if undone and round.tuning is not None else {}
        backgrounds = Backgrounds(self.brief.backgrounds, self.supplies.background)

        def work(ordinal: int) -> None:
            task = round.tasks[ordinal]
            views = [self.supplies.view(key, context) for key in task.views]
            result = self.calibration.run(task, views, backgrounds, models, context)
            self.ledger.keep(number, ordinal, result)
            with lock:
                results[ordinal] = result
                self.on_progress(round.title, len(results), len(round.tasks))

        context.spread(work, undone)
        return [results[ordinal] for ordinal in range(len(round.tasks))]


@dataclass(frozen=True)
class _Bench:
    views: Sequence[View]
    backgrounds: Sequence[Bytes]
    recogniser: Recogniser
    models: Mapping[str, Model]

    def model(self, stage: str) -> Model:
        for learner in self.recogniser.learners:
            if learner.step.stage == stage:
                return self.models[learner.key]
        raise InputError(f"this calibration needs a pipeline with {stage}")

    def segment(self, scene: Scene, context: Context) -> Regions:
        return self.recogniser.segment(scene, context)

    def detect(self, scene: Scene, context: Context) -> Detections:
        return self.recogniser.detect(scene, self.models, context)
