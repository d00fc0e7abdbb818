"""A finder's run over labelled scenes, and the marks that it gets."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from findling.cli.inputs import gather_files
from findling.cli.options import Search
from findling.cli.run import search_all
from findling.cli.scoring import Scores, Verdict, judge, score, wanted
from findling.cli.terminal import complain, counted, say, table
from findling.cli.truth import TrueScene, composed, locate, read_truth
from findling.client import Finder, InputError, NamedScene, Result

RANKING_FLOOR = 0.01  # AP50 ranks every detection from this score up.


@dataclass(frozen=True)
class Marks:
    overall: Scores
    objects: Mapping[str, Scores]
    scenes: int
    failed: int

    def to_json(self) -> dict[str, Any]:
        objects = {name: scores._asdict() for name, scores in self.objects.items()}
        return self.overall._asdict() | {"scenes": self.scenes, "failed": self.failed, "objects": objects}

    def describe(self) -> list[str]:
        rows: list[Sequence[object]] = [("object", "instances", "AP50", "F1", "precision", "recall", "false")]
        for name, s in [*self.objects.items(), ("all", self.overall)]:
            shares = (f"{share:.3f}" for share in (s.ap50, s.f1, s.precision, s.recall))
            rows.append((name, s.total, *shares, s.false_positives))
        summary = counted(self.scenes, "scene") + (f", of which {self.failed} failed" if self.failed else "")
        if (threshold := self.overall.best_min_score) is not None:
            summary += f". The best F1 is {self.overall.best_f1:.3f}, at --min-score {threshold}"
        return [*table(rows, "<>>>>>>"), "", f"{summary}."]


class Exam:
    """Scenes with their truth. The instances in a scene that is missing or fails count as missed."""

    def __init__(self, truth: Path, paths: Sequence[str]) -> None:
        self._truth = read_truth(truth)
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
            elif (other := self._scenes.setdefault(str(file), scene)) is not scene:
                raise InputError(f"{truth}: both {other.file_name} and {scene.file_name} would be {file}")

    def sit(self, finder: Finder, search: Search) -> Marks:
        if unknown := sorted(self._totals.keys() - set(map(composed, finder.objects))):
            say(f"Not in the catalog, so never found: {', '.join(unknown)}")
        floor = RANKING_FLOOR if search.min_score is None else min(RANKING_FLOOR, search.min_score)
        results = list(self._search(finder, replace(search, min_score=floor)))
        threshold = default_threshold(finder, results) if search.min_score is None else search.min_score
        kept = [result.filter(min_score=threshold) for result in results]
        return self._mark(list(self._verdicts(results)), list(self._verdicts(kept)), len(results))

    def _search(self, finder: Finder, search: Search) -> Iterator[Result]:
        for result in search_all(finder, [NamedScene(file, file) for file in self._scenes], search):
            if result.error is None:
                self._check_size(result)
                yield result
            else:
                complain(result.error)

    def _check_size(self, result: Result) -> None:
        if (size := self._scenes[result.image].size) and size != (result.width, result.height):
            displayed = f"{result.width}x{result.height}"
            complain(f"{result.image}: displayed at {displayed}, but its truth is for {size[0]}x{size[1]}")

    def _verdicts(self, results: Sequence[Result]) -> Iterator[Verdict]:
        for result in results:
            detections = (replace(detection, object=composed(detection.object)) for detection in result)
            yield from judge(detections, self._scenes[result.image].instances)

    def _mark(self, ranked: Sequence[Verdict], reported: Sequence[Verdict], searched: int) -> Marks:
        def of(name: str) -> Scores:
            own = [[verdict for verdict in each if verdict.object == name] for each in (ranked, reported)]
            return score(own[0], own[1], self._totals[name])

        names = sorted(self._totals.keys() | {verdict.object for verdict in reported})
        overall = score(ranked, reported, self._totals.total())
        return Marks(
            overall, {name: of(name) for name in names}, len(self._truth), len(self._truth) - searched
        )


def default_threshold(finder: Finder, results: Sequence[Result]) -> float:
    """The least score in `results` that `finder` reports when it is given no minimum.

    Only the verifier knows its threshold, and it may be anybody's server. Bisection finds it by
    searching a dozen scenes again.
    """
    reported = cache(lambda image: len(finder.find(image)))
    ranked = sorted((d.score, rank, result.image) for result in results for rank, d in enumerate(result))
    first = bisect_left(ranked, True, key=lambda one: one[1] < reported(one[2]))
    return ranked[first][0] if first < len(ranked) else math.inf
