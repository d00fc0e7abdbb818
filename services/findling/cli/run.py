"""A search of many scenes, from the checks before it to its exit status."""

import json
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path

from findling.cli.destinations import check_destinations, crop_files, drawing_paths, stem_paths
from findling.cli.explanations import Explainer
from findling.cli.exports import (
    Export,
    coco_file,
    counts_file,
    crops,
    detections_file,
    drawings,
    label_images,
)
from findling.cli.inputs import as_scenes, files_of, gather_files
from findling.cli.options import Outputs, Search
from findling.cli.terminal import Status, complain, counted, emit, table, tracked
from findling.client import Detection, Example, Finder, NamedScene, Result
from findling.library.examples import blaming
from findling.library.inspection.reports import Depth
from findling.shared.limits import LimitError
from findling.shared.pictures import pixels_of


class Run:
    """Building one refuses what cannot work, before any time is spent or any file is touched."""

    def __init__(
        self,
        paths: Sequence[str],
        search: Search,
        outputs: Outputs,
        examples: Sequence[Example] = (),
        explainer: Explainer | None = None,
        settings: Iterable[Path | None] = (),
    ) -> None:
        files, self._empty_folders = gather_files(paths)
        self._search, self._scenes = search, as_scenes(files)
        self._report = Report(self._scenes, outputs, examples, explainer, settings)
        self._explain = explainer.depth if explainer else False

    def by(self, opening: AbstractContextManager[Finder]) -> Status:
        """As `through`, with a finder that is opened only if some scene is within the limits."""
        if refusals := _all_refused(self._scenes):
            return self._report.write(refusals, (), self._empty_folders)
        with opening as finder:
            return self.through(finder)

    def through(self, finder: Finder) -> Status:
        with closing(search_all(finder, self._scenes, self._search, self._explain)) as results:
            return self._report.write(results, finder.objects, self._empty_folders)


class Report:
    """What becomes of the scenes' results. Building one refuses outputs that cannot be written."""

    def __init__(
        self,
        scenes: Sequence[NamedScene],
        outputs: Outputs,
        examples: Sequence[Example] = (),
        explainer: Explainer | None = None,
        settings: Iterable[Path | None] = (),
    ) -> None:
        """`settings` are the other files that the command reads, which no output may replace either."""
        self._scenes, self._outputs, self._explainer = len(scenes), outputs, explainer
        self._paged = any(scene.page for scene in scenes)
        self._drawings = drawing_paths(outputs.draw, scenes) if outputs.draw else {}
        stems = stem_paths(outputs.labels, scenes) if outputs.labels else {}
        self._labels = {label: Path(f"{stem}.png") for label, stem in stems.items()}
        self._crops = stem_paths(outputs.crops, scenes) if outputs.crops else {}
        pictures = [*self._drawings.values(), *self._labels.values()]
        pictures += (file for folder in self._crops.values() for file in crop_files(folder))
        pictures += explainer.plan(scenes) if explainer else ()
        check_destinations(outputs, pictures, [*files_of(scenes, examples), *filter(None, settings)])

    def write(self, results: Iterable[Result], objects: Sequence[str], empty_folders: int = 0) -> Status:
        found: Counter[str] = Counter()
        failed = unexpected = 0
        with ExitStack() as stack:
            exports = [stack.enter_context(export) for export in self._exports(objects)]
            for result in results:
                if result.error is not None:
                    complain(result.error)
                    failed += 1
                emit(*self._lines(result))
                for export in exports:
                    export(result)
                found += result.counts()
                unexpected += not self._meets_expectation(result)
        if self._scenes > 1 and not self._outputs.as_json:
            emit("", *_totals(found, self._scenes, failed))
        status = Status.after(failed + empty_folders, self._scenes + empty_folders)
        return Status.UNEXPECTED_COUNT if unexpected and status is Status.DONE else status

    def _lines(self, result: Result) -> list[str]:
        lines, fields = self._explainer.write(result) if self._explainer else ([], {})
        return [json.dumps(result.to_json() | fields)] if self._outputs.as_json else describe(result) + lines

    def _exports(self, objects: Sequence[str]) -> Iterator[Export]:
        if self._outputs.csv:
            yield detections_file(self._outputs.csv)
        if self._outputs.coco:
            yield coco_file(self._outputs.coco, objects)
        if self._outputs.counts:
            yield counts_file(self._outputs.counts, objects, self._paged)
        if self._drawings:
            yield drawings(self._drawings)
        if self._labels:
            yield label_images(self._labels)
        if self._crops:
            yield crops(self._crops)

    def _meets_expectation(self, result: Result) -> bool:
        expected = self._outputs.expect
        if expected is None or result.error is not None or len(result) in expected:
            return True
        complain(f"{result.label}: found {len(result)}, expected {expected}")
        return False


def _all_refused(scenes: Sequence[NamedScene]) -> list[Result]:
    """A result for each scene if all are past a limit, and else none."""
    refusals = []
    for scene in scenes:
        try:
            with blaming(scene.label):
                pixels_of(scene.source)
        except LimitError as error:
            refusals.append(Result(scene.name, error=str(error), page=scene.page))
        else:
            return []
    return refusals


def search_all(
    finder: Finder, scenes: Sequence[NamedScene], search: Search, explain: bool | Depth = False
) -> Generator[Result, None, None]:
    results = finder.find_all(scenes, jobs=search.jobs, explain=explain, **search.wishes)
    return tracked("Searching", results, len(scenes))


def describe(result: Result) -> list[str]:
    """A scene's counts, then a row for each detection."""
    if result.error is not None:
        return [f"{result.label}: failed"]
    if not result:
        return [f"{result.label}: nothing found"]
    counts = ", ".join(f"{count} x {name}" for name, count in sorted(result.counts().items()))
    rows: list[Sequence[object]] = [
        ("object", "score", "x", "y", "width", "height", "scale", "angle", "visible", "")
    ]
    for d in result:
        pose = *map(round, d.box), f"{d.scale:.2f}", round(d.angle)
        rows.append((d.object, f"{d.score:.2f}", *pose, f"{d.visible:.0%}", ", ".join(_remarks(d))))
    return [f"{result.label}: {counts}", *(f"  {line}" for line in table(rows, "<>>>>>>>><"))]


def _remarks(detection: Detection) -> Iterator[str]:
    if detection.mirrored:
        yield "mirrored"
    if detection.ambiguous:
        yield f"may be {detection.runner_up.object if detection.runner_up else 'a look-alike'}"


def _totals(found: Counter[str], scenes: int, failed: int) -> list[str]:
    heading = f"{counted(found.total(), 'detection')} in {counted(scenes - failed, 'scene')}"
    rows = table(sorted(found.items()), "<>") if found else []
    return [heading + (f"; {failed} more failed" if failed else ""), *(f"  {row}" for row in rows)]
