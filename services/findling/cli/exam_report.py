"""An exam's marks as a web page, with a picture of each mistake."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from findling.cli.exam import RANKING_FLOOR, Marks
from findling.cli.inputs import scene_called
from findling.cli.mistakes import NEAR, Cause, Mistake, Mistakes
from findling.cli.scoring import MIN_OVERLAP
from findling.pipeline.calibration.page import Page, Picture
from findling.shared.arrays import Array, Bytes, Floats
from findling.shared.findings import Figure, Mark, Plot, Section, Series, Table
from findling.shared.geometry import Box
from findling.shared.pictures import read_scene

CROP = 224  # Pixels, on the longer side.
MOST_PICTURES = 30  # Of one gallery.
MOST_POINTS = 400  # Of one curve.
TRUE, FOUND, PROPOSED = (70, 170, 255), (255, 140, 30), (255, 255, 255)
KEY = "The truth is blue, a detection orange, and the nearest candidate white."

MEANINGS = {
    Cause.NEVER_PROPOSED: f"No hypothesis of the object overlaps it by {NEAR}. Add a view like it.",
    Cause.BADLY_ALIGNED: f"A detection or a candidate is near, but overlaps it by less than {MIN_OVERLAP}.",
    Cause.OUTSCORED: "It was proposed, and scored below the threshold or was beaten in its place.",
    Cause.WRONG_NAME: "It was reported as another object.",
    Cause.NOT_IN_CATALOG: "The catalog has no object of this name. Add it, or correct the name.",
    Cause.NOT_SEARCHED: "Its scene is missing, or failed.",
}


def report_of(title: str, marks: Marks, mistakes: Mistakes) -> str:
    page, (heading, *rows) = Page(title, _figures(marks, mistakes)), marks.rows()
    rule = f"A detection is right if it overlaps a true box of its name by {MIN_OVERLAP} (IoU)."
    page.add_section(Section("Precision and recall", rule, plots=_plots(marks)))
    ranking = f"AP50 ranks every detection from a score of {RANKING_FLOOR} up. The rest is of those reported."
    page.add_section(Section("Objects", ranking, tables=(Table(heading, tuple(rows)),)))

    causes = tuple((cause.value, str(count), MEANINGS[cause]) for cause, count in mistakes.counts().items())
    text = f"Where each was lost. {KEY} Each cause shows up to {MOST_PICTURES}, evenly chosen."
    page.add_section(Section("Misses", text, tables=(Table(("cause", "misses", "meaning"), causes),)))
    for cause, misses in mistakes.misses.items():
        _add_gallery(
            page, cause.capitalize(), [misses[i] for i in _even(len(misses), MOST_PICTURES)], len(misses)
        )

    hits = mistakes.false_hits
    text = f"Up to {MOST_PICTURES}, the surest first. A sure one on nothing may be a gap in the truth."
    page.add_section(Section("False hits", text if hits else "There are none."))
    _add_gallery(page, "False hits", hits[:MOST_PICTURES], len(hits))
    return page.html


def _figures(marks: Marks, mistakes: Mistakes) -> list[Figure]:
    overall = marks.overall
    shares = {
        "AP50": overall.ap50,
        "F1": overall.f1,
        "Precision": overall.precision,
        "Recall": overall.recall,
    }
    return [
        *(Figure(name, f"{share:.3f}") for name, share in shares.items()),
        Figure("Scenes", f"{marks.scenes}" + (f", of which {marks.failed} failed" if marks.failed else "")),
        Figure("Instances", str(overall.total)),
        Figure("Misses", str(sum(mistakes.counts().values()))),
        Figure("False hits", str(overall.false_positives)),
    ]


def _plots(marks: Marks) -> tuple[Plot, ...]:
    rows, overall = _even(len(marks.curve.thresholds), MOST_POINTS), marks.overall
    if not rows:
        return ()

    def thinned(values: Floats) -> tuple[float, ...]:
        return tuple(values[rows].tolist())

    thresholds, precision, recall, f1 = map(thinned, marks.curve)
    # It drops to the axis where the detections run out, so that the area under it can be seen.
    curve = Series("all thresholds", (0, *recall, recall[-1], 1), (precision[0], *precision, 0, 0))
    reported = Series("as reported", (overall.recall,), (overall.precision,), "points")
    shares = {"precision": precision, "recall": recall, "F1": f1}
    best = () if overall.best_min_score is None else (Mark("best F1", overall.best_min_score),)
    lines = tuple(Series(name, thresholds, values) for name, values in shares.items())
    return (
        Plot("Precision against recall", "recall", "precision", (curve, reported)),
        Plot("By threshold", "--min-score", "share", lines, best),
    )


def _even(count: int, most: int) -> list[int]:
    """At most so many of `count` rows, with the first and the last."""
    return [round(row) for row in np.linspace(0, count - 1, min(count, most))]


def _add_gallery(page: Page, title: str, shown: Sequence[Mistake], count: int) -> None:
    if shown:
        read = lru_cache(maxsize=1)(lambda label: read_scene(scene_called(label).source))
        pictures = (Picture(_crop(read(one.image).pixels, one), _caption(one), one.object) for one in shown)
        page.add_gallery(f"{title}: {count}", pictures, left_out=count - len(shown), style="crops")


def _caption(mistake: Mistake) -> str:
    score = f", score {mistake.detection.score:.2f}" if mistake.detection else ""
    return f"{mistake.object} in {Path(mistake.image).name}\n{mistake.remark}{score}"


def _crop(scene: Bytes, mistake: Mistake) -> Array:
    """The mistake's boxes, drawn on their surroundings."""
    found = mistake.detection.box if mistake.detection else None
    layers = (mistake.proposed_box, PROPOSED), (found, FOUND), (mistake.true_box, TRUE)
    size = np.array(scene.shape[1::-1])
    drawn = [(box.clipped(*size).corners, colour) for box, colour in layers if box]
    around = Box.around(np.vstack([corners for corners, _ in drawn]))
    reach = 0.65 * max(around.width, around.height, 24)
    left, top = np.clip(np.subtract(around.center, reach), 0, size).astype(int)
    right, bottom = np.clip(np.add(around.center, reach), 0, size).astype(int)
    zoom = CROP / max(right - left, bottom - top)
    shape = [max(1, round(zoom * side)) for side in (right - left, bottom - top)]
    crop = cv2.resize(scene[top:bottom, left:right], shape, interpolation=cv2.INTER_AREA)
    for corners, colour in drawn:
        outline = [((corners - (left, top)) * zoom).astype(np.int32)]
        cv2.polylines(crop, outline, True, (0, 0, 0), 3)  # A dark rim shows on any background.
        cv2.polylines(crop, outline, True, colour, 2)
    return crop
