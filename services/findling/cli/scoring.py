"""Detections against ground truth: box overlap of 0.5, all objects ranked in one list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pycocotools.mask import iou

from findling.shared.arrays import Floats
from findling.shared.coco import Instance
from findling.shared.products import Detection

MIN_OVERLAP = 0.5


class Verdict(NamedTuple):
    object: str
    score: float
    right: bool


class Claim(NamedTuple):
    detection: Detection
    instance: Instance | None
    """None for a false hit."""


class Scores(NamedTuple):
    ap50: float
    f1: float
    precision: float
    recall: float
    false_positives: int
    total: int
    """How many instances there are to find."""
    best_f1: float
    best_min_score: float | None
    """The threshold that gives `best_f1`."""


class Curve(NamedTuple):
    """The figures at each threshold, from the highest down."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    f1: Floats


def claims(detections: Iterable[Detection], instances: Sequence[Instance]) -> Iterator[Claim]:
    """Each of a scene's detections, best first, claims the free instance that it overlaps most."""
    free = [instance for instance in instances if not instance.crowd]
    crowds = [instance for instance in instances if instance.crowd]
    for detection in detections:
        claimed = _overlapped(detection, free) or _overlapped(detection, crowds)
        if claimed in free:
            free.remove(claimed)
        yield Claim(detection, claimed)


def judge(detections: Iterable[Detection], instances: Sequence[Instance]) -> Iterator[Verdict]:
    for detection, claimed in claims(detections, instances):
        if claimed is None or wanted(claimed):
            # Rounded as `--json` prints it, so that the same scores tie.
            yield Verdict(detection.object, round(detection.score, 6), claimed is not None)


def wanted(instance: Instance) -> bool:
    return not (instance.ignore or instance.crowd)


def score(ranked: Sequence[Verdict], reported: Sequence[Verdict], total: int) -> Scores:
    """AP50 and the best F1 of all that is `ranked`, and the other figures of what is `reported`."""
    right = sum(verdict.right for verdict in reported)
    ap50, best_f1, best_min_score = _sweep(ranked, total)
    return Scores(
        ap50=round(ap50, 4),
        f1=_share(2 * right, len(reported) + total),
        precision=_share(right, len(reported)),
        recall=_share(right, total),
        false_positives=len(reported) - right,
        total=total,
        best_f1=round(best_f1, 4),
        best_min_score=best_min_score,
    )


def curve_of(verdicts: Sequence[Verdict], total: int) -> Curve:
    in_order = sorted(verdicts, key=lambda verdict: -verdict.score)
    scores = np.array([verdict.score for verdict in in_order])
    cuts = np.flatnonzero(np.diff(scores, append=-1))  # A threshold cannot split equal scores.
    right, reported = np.cumsum([verdict.right for verdict in in_order])[cuts], cuts + 1
    return Curve(scores[cuts], right / reported, right / max(total, 1), 2 * right / (reported + total))


def _sweep(verdicts: Sequence[Verdict], total: int) -> tuple[float, float, float | None]:
    """Over all thresholds: the area under the precision's envelope, the best F1, and where that is."""
    if not any(verdict.right for verdict in verdicts):
        return 0.0, 0.0, None
    thresholds, precision, recall, f1 = curve_of(verdicts, total)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope @ np.diff(recall, prepend=0)), float(f1.max()), float(thresholds[f1.argmax()])


def _overlapped(detection: Detection, instances: Sequence[Instance]) -> Instance | None:
    """COCO's overlap with a crowd is the share of the detection that lies inside it."""
    same = [instance for instance in instances if instance.object == detection.object]
    if not same:
        return None
    boxes, crowds = np.array([i.box for i in same], np.float64), [i.crowd for i in same]
    (overlaps,) = iou(np.array([detection.box], np.float64), boxes, crowds)
    return same[int(overlaps.argmax())] if overlaps.max() >= MIN_OVERLAP else None


def _share(part: int, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0
