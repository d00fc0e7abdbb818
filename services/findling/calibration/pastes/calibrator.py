"""The default calibrator: two rounds, over the objects that the last calibration did not see."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import ClassVar

import numpy as np

from findling.calibration.pastes.fitting import fit_score, thresholds
from findling.calibration.pastes.marking import marked
from findling.calibration.pastes.notes import Absentee, Notes, Subject
from findling.calibration.pastes.review import review
from findling.calibration.pastes.scenes import SIZE, TROUBLES, trial_scene
from findling.calibration.pastes.spares import spare_views
from findling.shared.backgrounds import background
from findling.shared.calibration import Adjustment, Bench, Brief, Listing, Record, Round, Task, Tuning
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.findings import Findings
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.scoring import Scoring, probability, scoring_arrays

INDEXES = ("matching", "grouping")
HOLD_OUT = 4  # One view in this many is held out. Fewer spare ones than that are not worth dropping.
SPARING_COST = 0.1  # Spare views are dropped if their pastes' recall is within this of the others'.
LEAST_SCORE = 0.02  # Lower ones are not looked at.


@dataclass(frozen=True)
class PasteCalibrator:
    version: ClassVar[str] = "1"

    scenes_per_object: int = 6
    """Each has four pastes. More give finer figures, and take longer."""
    empty_scenes: int = 60
    """At least this many are searched for false hits, and every one of the user's."""
    drop_views: bool = True
    """Whether redundant views leave the index, which makes it smaller and faster."""

    def __post_init__(self) -> None:
        if not all(
            isinstance(count, int) and count > 0 for count in (self.scenes_per_object, self.empty_scenes)
        ):
            raise ValueError("scenes_per_object and empty_scenes must be whole numbers from 1")

    def start(self, brief: Brief, earlier: Record | None) -> Round:
        views, old = _by_object(brief.views), Notes.read(earlier or {})
        subjects = [Subject(name, _hash(keys), _hash(brief.backgrounds)) for name, keys in views.items()]
        unchanged = {subject.object for subject in set(subjects) & set(old.subjects)}
        kept = old.about(unchanged)
        strays = [stray for stray in kept.strays if not stray.on or stray.on in unchanged]
        notes = replace(kept, subjects=subjects, strays=strays)
        if not (fresh := _unfitted(notes)):
            return _end(notes, brief)
        tasks = [Task("compare", views=views[object]) for object in fresh]
        return Round(notes.record(), "Comparing views", tasks, tuning=None)

    def run(self, task: Task, bench: Bench, context: Context) -> Record:
        if task.kind == "compare":
            return {"spare": spare_views(bench.views) & self.drop_views}
        rng, context = np.random.default_rng(task.seed), replace(context, query=Query(LEAST_SCORE))
        if task.kind == "paste":
            scene, placements = trial_scene(bench.views, bench.backgrounds, rng)
            return marked(bench.detect(scene, context), placements, task.inputs["held out"].tolist()).record()
        whole = task.seed < len(bench.backgrounds)
        pixels = bench.backgrounds[task.seed] if whole else background(SIZE, bench.backgrounds, rng)
        return marked(bench.detect(Scene(pixels), context), [], []).record()

    def advance(self, brief: Brief, state: Record, results: Sequence[Record]) -> Round:
        if "spare" in results[0]:
            return self._trials(brief, Notes.read(state), results)
        return _end(_concluded(Notes.read(state), [Notes.read(result) for result in results]), brief)

    def tuning(self, outcome: Record, views: Sequence[Listing]) -> Tuning:
        notes, now = Notes.read(outcome), _by_object(views)
        least = dict(zip([fit.object for fit in notes.fits], outcome["thresholds"].tolist(), strict=True))
        notes = notes.about(
            {one.object for one in notes.subjects if one.signature == _hash(now.get(one.object, ()))}
        )
        scorings = {f.object: Scoring(f.offset, f.slope, probability(least[f.object])) for f in notes.fits}
        if not all(abs(number) < 1e6 for scoring in scorings.values() for number in scoring):
            raise InputError("a score is out of range")
        dropped = Adjustment(left_out=frozenset(view.key for view in notes.absentees if view.spare))
        return dict.fromkeys(INDEXES, dropped) | {"verification": Adjustment(arrays=scoring_arrays(scorings))}

    def findings(self, brief: Brief, outcome: Record) -> Findings:
        return review(brief, Notes.read(outcome))

    def _trials(self, brief: Brief, notes: Notes, comparisons: Sequence[Record]) -> Round:
        views, absentees, tasks = _by_object(brief.views), list[Absentee](), list[Task]()
        for object, comparison in zip(_unfitted(notes), comparisons, strict=True):
            absent = _absentees(object, views[object], comparison["spare"].tolist())
            absentees += absent
            tasks += self._pastes(views[object], [view.key for view in absent])
        tasks += [Task("empty", seed) for seed in range(max(self.empty_scenes, len(brief.backgrounds)))]
        without = Adjustment(left_out=frozenset(view.key for view in absentees))
        tuning = dict.fromkeys((*INDEXES, "verification"), without) if absentees else {}
        state = replace(notes, absentees=[*notes.absentees, *absentees]).record()
        return Round(state, "Pasting views", tasks, tuning)

    def _pastes(self, keys: Sequence[str], absent: Sequence[str]) -> Iterator[Task]:
        """Half of them of held-out views. They are seeded by the object alone."""
        rng, indexed = np.random.default_rng(int(_hash(keys), 16)), [key for key in keys if key not in absent]
        for scene in range(self.scenes_per_object):
            held_out = np.array([bool(absent) and (scene + slot) % 2 == 1 for slot in range(len(TROUBLES))])
            chosen = tuple(str(rng.choice(absent if out else indexed)) for out in held_out)
            yield Task("paste", int(rng.integers(1 << 62)), chosen, {"held out": held_out})


def _absentees(object: str, keys: Sequence[str], spare: Sequence[bool]) -> list[Absentee]:
    if sum(spare) * HOLD_OUT >= len(keys):
        return [
            Absentee(object, key, spare=True) for key, is_spare in zip(keys, spare, strict=True) if is_spare
        ]
    return [Absentee(object, key, spare=False) for key in keys[HOLD_OUT - 1 :: HOLD_OUT]]


def _concluded(before: Notes, trials: Sequence[Notes]) -> Notes:
    """The notes with the fresh objects' fits, and with no view spare whose absence was felt."""
    fresh, seen = _unfitted(before), Notes.join(trials)
    # An old object's rate of false hits stands, but it may be mistaken for a new one.
    strays = [stray for stray in seen.strays if stray.on or stray.object in fresh]
    fits = [fit_score(object, seen, len(trials)) for object in fresh]
    needed = {
        object
        for object in fresh
        if _recall(seen, object, True) < _recall(seen, object, False) - SPARING_COST
    }
    absentees = [view._replace(spare=False) if view.object in needed else view for view in before.absentees]
    return Notes.join(
        [replace(before, absentees=absentees), Notes(pastes=seen.pastes, strays=strays, fits=fits)]
    )


def _recall(notes: Notes, object: str, held_out: bool) -> float:
    found = [paste.odds > 0 for paste in notes.pastes if (paste.object, paste.held_out) == (object, held_out)]
    return sum(found) / max(1, len(found))


def _end(notes: Notes, brief: Brief) -> Round:
    return Round({**notes.record(), "thresholds": np.array(list(thresholds(notes, brief).values()))})


def _unfitted(notes: Notes) -> list[str]:
    fitted = {fit.object for fit in notes.fits}
    return [subject.object for subject in notes.subjects if subject.object not in fitted]


def _by_object(views: Sequence[Listing]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(view.key for view in own) for name, own in groupby(views, lambda view: view.object)}


def _hash(keys: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(keys).encode()).hexdigest()[:32]
