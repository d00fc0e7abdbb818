"""What becomes of the hits of a collection's search."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from findling.cli.destinations import check_destinations, drawing_paths
from findling.cli.exports import JPEG_QUALITY
from findling.cli.inputs import files_of
from findling.cli.options import Outputs
from findling.cli.run import Report
from findling.cli.terminal import Status, complain, counted, emit, say
from findling.client import Collection, Example, Hits, InputError, NamedScene, Result
from findling.shared.pictures import Page

SHEET = "contact-sheet.jpg"
NAMED = 20  # So many unverified candidates are named on stderr. The JSON has them all.


class HitReport:
    """Building one refuses what it can beforehand. No output may replace a picture of the collection."""

    def __init__(
        self,
        collection: Collection,
        outputs: Outputs,
        examples: Sequence[Example],
        settings: Iterable[Path | None],
    ) -> None:
        self._outputs, self._sheet = outputs, outputs.draw / SHEET if outputs.draw else None
        self._inputs = [*files_of((), examples), *filter(None, settings)]
        places = outputs.csv, outputs.coco, outputs.counts, outputs.draw, outputs.labels, outputs.crops
        if any(place and place.exists() for place in places):
            self._inputs += map(Path, collection.paths())
        check_destinations(outputs, filter(None, [self._sheet]), self._inputs)

    def write(self, hits: Hits, object: str) -> Status:
        scenes, expected = list(map(_scene, hits)), self._outputs.expect
        if self._outputs.draw and self._sheet in drawing_paths(self._outputs.draw, scenes).values():
            raise InputError(f"{self._sheet}: a hit and the contact sheet would share this file")
        report = Report(scenes, replace(self._outputs, expect=None), settings=self._inputs)
        report.write(hits, [object])
        if self._sheet and hits:
            hits.contact_sheet().save(self._sheet, quality=JPEG_QUALITY)
        self._list_unverified(hits.unverified)
        say(_summary(hits))
        if hits.unverified:
            return Status.SOME_FAILED
        if expected is not None and len(hits) not in expected:
            complain(f"found {counted(len(hits), 'picture')}, expected {expected}")
            return Status.UNEXPECTED_COUNT
        return Status.DONE

    def _list_unverified(self, results: Sequence[Result]) -> None:
        if self._outputs.as_json:
            emit(*(json.dumps(result.to_json() | {"unverified": True}) for result in results))
        for result in results[:NAMED]:
            complain(str(result.error))
        if results:
            more = f", of which the likeliest {NAMED} are named" if len(results) > NAMED else ""
            say(f"{counted(len(results), 'candidate')} unverified{more}. If they moved, index them.")


def _scene(hit: Result) -> NamedScene:
    return NamedScene(hit.image, Page(hit.image, hit.page) if hit.page else hit.image)


def _summary(hits: Hits) -> str:
    early = " It stopped early: without --top it may find more." if hits.stopped_early else ""
    among = f"{counted(hits.pictures, 'picture')}, of which it looked at {hits.checked}"
    return f"{counted(len(hits), 'hit')} among {among}.{early}"
