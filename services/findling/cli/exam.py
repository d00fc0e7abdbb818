"""A finder's run over labelled scenes, and the marks that it gets."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from findling.cli.inputs import gather_files, scene_called
from findling.cli.mistakes import Attempt, Mistakes
from findling.cli.options import Search
from findling.cli.run import search_all
from findling.cli.scoring import Curve, Scores, curve_of, judge, score, wanted
from findling.cli.terminal import complain, counted, say, table
from findling.client import Box, Finder, InputError, Result
from findling.client.queries import query_of
from findling.library.inspection.reports import Depth
from findling.shared.coco import Instance, TrueScene, composed, locate, read_truth
from findling.shared.pictures import page_name
from findling.shared.query import Query

RANKING_FLOOR = 0.01  # AP50 ranks every detection from this score up.


@dataclass(frozen=True)
class Marks:
    overall: Scores
    objects: Mapping[str, Scores]
    scenes: int
    failed: int
    curve: Curve
    mistakes: Mistakes | None
    """If they were asked for."""

    def to_json(self) -> dict[str, Any]:
        objects = {name: scores._asdict() for name, scores in self.objects.items()}
        marks = self.overall._asdict() | {"scenes": self.scenes, "failed": self.failed, "objects": objects}
        return marks | ({"misses": self.mistakes.counts()} if self.mistakes else {})

    def rows(self) -> list[tuple[str, ...]]:
        """A heading, a row for each object, and one for all."""
        rows: list[tuple[str, ...]] = [("object", "instances", "AP50", "F1", "precision", "recall", "false")]
        for name, s in [*self.objects.items(), ("all", self.overall)]:
            shares = (f"{share:.3f}" for share in (s.ap50, s.f1, s.precision, s.recall))
            rows.append((name, str(s.total), *shares, str(s.false_positives)))
        return rows

    def describe(self) -> list[str]:
        summary = counted(self.scenes, "scene") + (f", of which {self.failed} failed" if self.failed else "")
        if (threshold := self.overall.best_min_score) is not None:
            summary += f". The best F1 is {self.overall.best_f1:.3f}, at --min-score {threshold}"
        lines = [*table(self.rows(), "<>>>>>>"), "", f"{summary}."]
        if self.mistakes:
            lines += ["", *table([("cause", "misses"), *self.mistakes.counts().items()], "<>")]
        return lines


class Exam:
    """Scenes with their truth. The instances in a scene that is missing or fails count as missed."""

    def __init__(self, truth: Path, paths: Sequence[str], search: Search) -> None:
        self._search, query = search, query_of(search.wishes)
        self._truth = [_as_asked(scene, query) for scene in read_truth(truth)]
        self._totals = Counter(i.object for scene in self._truth for i in scene.instances if wanted(i))
        files = locate(self._truth, gather_files(paths).files)
        if not any(files):
            raise InputError(
                f"{truth}: none of its images, such as {self._truth[0].file_name}, is in the scenes"
            )
        self._scenes: dict[str, TrueScene] = {}
        for scene, file in zip(self._truth, files, strict=True):
            if file is None:
                complain(f"{scene.file_name}: named in {truth}, but not among the scenes")
            elif (other := self._scenes.setdefault(label := _label(truth, scene, file), scene)) is not scene:
                raise InputError(f"{truth}: both {other.file_name} and {scene.file_name} would be {label}")

    def sit(self, finder: Finder, *, explain: bool = False) -> Marks:
        if unknown := sorted(self._totals.keys() - set(map(composed, finder.objects))):
            say(f"Not in the catalog, so never found: {', '.join(unknown)}")
        results = list(self._searched(finder, explain))
        thresholds = self._thresholds(finder, results)
        attempts = [
            Attempt.of(result, thresholds, self._scenes[result.label].instances) for result in results
        ]
        return self._mark(
            attempts, Mistakes.of(attempts, self._totals.total(), finder.objects) if explain else None
        )

    def _searched(self, finder: Finder, explain: bool) -> Iterator[Result]:
        depth = Depth(comparisons=False, layers=False) if explain else False
        least = self._search.min_score
        search = replace(
            self._search, min_score=RANKING_FLOOR if least is None else min(RANKING_FLOOR, least)
        )
        for result in search_all(finder, list(map(scene_called, self._scenes)), search, depth):
            if result.error is None:
                self._check_size(result)
                yield result
            else:
                complain(result.error)

    def _thresholds(self, finder: Finder, results: Sequence[Result]) -> Mapping[str, float]:
        if self._search.min_score is not None:
            return dict.fromkeys(finder.objects, self._search.min_score)
        return default_thresholds(
            lambda label: finder.find(scene_called(label), **self._search.wishes), results
        )

    def _check_size(self, result: Result) -> None:
        if (size := self._scenes[result.label].size) and size != (result.width, result.height):
            displayed = f"{result.width}x{result.height}"
            complain(f"{result.label}: displayed at {displayed}, but its truth is for {size[0]}x{size[1]}")

    def _mark(self, attempts: Sequence[Attempt], mistakes: Mistakes | None) -> Marks:
        ranked = [verdict for one in attempts for verdict in judge(one.ranked, one.instances)]
        reported = [verdict for one in attempts for verdict in judge(one.reported, one.instances)]

        def of(name: str) -> Scores:
            own = [[verdict for verdict in each if verdict.object == name] for each in (ranked, reported)]
            return score(own[0], own[1], self._totals[name])

        names = sorted(self._totals.keys() | {verdict.object for verdict in reported})
        total, scenes = self._totals.total(), len(self._truth)
        overall, objects = score(ranked, reported, total), {name: of(name) for name in names}
        return Marks(overall, objects, scenes, scenes - len(attempts), curve_of(ranked, total), mistakes)


def _label(truth: Path, scene: TrueScene, file: Path) -> str:
    """What the result of this scene will be called."""
    return page_name(str(file), scene.page_in(file, truth))


def _as_asked(scene: TrueScene, query: Query) -> TrueScene:
    """The scene, with the instances of other objects and other regions ignored."""

    def asked(instance: Instance) -> bool:
        named = not query.objects or instance.object in map(composed, query.objects)
        return named and bool(query.allows_centre(np.array([Box(*instance.box).center]))[0])

    return replace(scene, instances=[i if asked(i) else i._replace(ignore=True) for i in scene.instances])


def default_thresholds(find: Callable[[str], Result], results: Sequence[Result]) -> dict[str, float]:
    """For each object in `results`, the least of its scores that `find` reports when given no minimum.

    Only the verifier knows its thresholds, and it may be anybody's server. Bisection finds them by
    searching some of the scenes again.
    """
    reported = cache(lambda label: find(label).counts())

    def threshold(name: str) -> float:
        own = (result.filter(object=name) for result in results)
        ranked = sorted((d.score, rank, result.label) for result in own for rank, d in enumerate(result))
        first = bisect_left(ranked, True, key=lambda one: one[1] < reported(one[2])[name])
        return ranked[first][0] if first < len(ranked) else math.inf

    return {name: threshold(name) for name in {d.object for result in results for d in result}}
