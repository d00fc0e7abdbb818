"""What went wrong in labelled scenes: the false hits, and where along the route each miss was lost."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from findling.cli.scoring import MIN_OVERLAP, claims, wanted
from findling.client import Box, Detection, Result
from findling.shared.coco import Instance, composed
from findling.shared.fates import Fate, in_place
from findling.shared.geometry import box_overlaps

NEAR = 0.25  # A box that overlaps an instance less than this is about something else.


class Cause(StrEnum):
    NEVER_PROPOSED = "never proposed"
    BADLY_ALIGNED = "badly aligned"
    OUTSCORED = "outscored"
    WRONG_NAME = "wrong name"
    NOT_IN_CATALOG = "not in the catalog"
    NOT_SEARCHED = "not searched"
    """Its scene is missing, or failed."""


_RARE = Cause.NOT_IN_CATALOG, Cause.NOT_SEARCHED  # They are listed only if they occur.


class Mistake(NamedTuple):
    image: str
    object: str
    remark: str
    true_box: Box | None = None
    detection: Detection | None = None
    proposed_box: Box | None = None


@dataclass(frozen=True)
class Attempt:
    """One scene's truth, beside all that is known of its search."""

    image: str
    instances: Sequence[Instance]
    ranked: Sequence[Detection]
    reported: Sequence[Detection]
    """Those of `ranked` that reach their thresholds."""
    fates: Sequence[Fate]
    """Of all that was proposed, if the search was explained."""

    @classmethod
    def of(cls, result: Result, thresholds: Mapping[str, float], instances: Sequence[Instance]) -> Self:
        ranked = [replace(one, object=composed(one.object)) for one in result]
        reported = [
            new for new, old in zip(ranked, result, strict=True) if old.score >= thresholds[old.object]
        ]
        fates = result.explanation.fates if result.explanation else ()
        return cls(
            result.label, instances, ranked, reported, [replace(f, object=composed(f.object)) for f in fates]
        )

    def misses(self) -> Iterator[tuple[Cause, Mistake]]:
        found = Counter(instance for _, instance in claims(self.reported, self.instances) if instance)
        return map(self._explain, (Counter(filter(wanted, self.instances)) - found).elements())

    def false_hits(self) -> Iterator[Mistake]:
        boxes = [Box(*instance.box) for instance in self.instances]
        for detection in self._false:
            row, overlap = _nearest(detection.box, boxes)
            if overlap < NEAR:
                yield Mistake(self.image, detection.object, "on nothing labelled", None, detection)
            else:
                there = self.instances[row].object
                twice = there == detection.object and overlap >= MIN_OVERLAP
                remark = "found already" if twice else f"overlaps {there} by {_shown(overlap)}"
                yield Mistake(self.image, detection.object, remark, boxes[row], detection)

    def _explain(self, instance: Instance) -> tuple[Cause, Mistake]:
        """The first cause that fits, from the end of the route backwards."""
        name, box = instance.object, Box(*instance.box)
        fate, closeness = self._fate(instance)

        def lost(cause: Cause, remark: str, detection: Detection | None = None) -> tuple[Cause, Mistake]:
            return cause, Mistake(self.image, name, remark, box, detection, fate.box if fate else None)

        if other := _best_on(box, [one for one in self._false if one.object != name], MIN_OVERLAP):
            return lost(Cause.WRONG_NAME, f"taken for {other.object}", other)
        faint = [one for one in self.ranked if one not in self.reported]
        own = [
            one
            for one in (*self._false, *faint)
            if one.object == name and not self._is_other(one.box, instance)
        ]
        if weak := _best_on(box, own, MIN_OVERLAP):
            return lost(Cause.OUTSCORED, "below the threshold", weak)
        if near := _best_on(box, own, NEAR):
            _, overlap = _nearest(box, [near.box])
            return lost(Cause.BADLY_ALIGNED, f"found with an overlap of {_shown(overlap)}", near)
        if fate is None:
            return lost(Cause.NEVER_PROPOSED, "no hypothesis of it is near")
        if closeness < MIN_OVERLAP:
            return lost(Cause.BADLY_ALIGNED, f"proposed with an overlap of only {_shown(closeness)}")
        return lost(Cause.OUTSCORED, fate.why)

    def _fate(self, instance: Instance) -> tuple[Fate | None, float]:
        """The candidate of its object that tells most about it, if one is near; and their overlap."""
        box, named = Box(*instance.box), [fate for fate in self.fates if fate.object == instance.object]
        near = [fate for fate in in_place(box, named, NEAR) if not self._is_other(fate.box, instance)]
        # Of those that are on it, the first came farthest.
        best = min(in_place(box, near, MIN_OVERLAP), key=named.index, default=near[0] if near else None)
        return best, _nearest(box, [best.box] if best else [])[1]

    def _is_other(self, box: Box, instance: Instance) -> bool:
        """Whether a box is that of a neighbouring copy."""
        copies = [one for one in self.instances if one.object == instance.object]
        row, overlap = _nearest(box, [Box(*one.box) for one in copies])
        return overlap >= MIN_OVERLAP and copies[row] != instance

    @cached_property
    def _false(self) -> list[Detection]:
        return [detection for detection, instance in claims(self.reported, self.instances) if not instance]


@dataclass(frozen=True)
class Mistakes:
    misses: Mapping[Cause, Sequence[Mistake]]
    not_searched: int
    false_hits: Sequence[Mistake]
    """The surest first."""

    @classmethod
    def of(cls, attempts: Sequence[Attempt], total: int, objects: Collection[str]) -> Self:
        """`total` counts the instances to find, searched or not. `objects` are the catalog's."""
        known = set(map(composed, objects))
        misses: dict[Cause, list[Mistake]] = {cause: [] for cause in Cause if cause not in _RARE}
        for cause, miss in (miss for attempt in attempts for miss in attempt.misses()):
            if miss.object not in known:
                remark = miss.remark if cause is Cause.WRONG_NAME else "it has no view"
                cause, miss = Cause.NOT_IN_CATALOG, miss._replace(remark=remark)
            misses.setdefault(cause, []).append(miss)
        false_hits = [hit for attempt in attempts for hit in attempt.false_hits()]
        false_hits.sort(key=lambda hit: -hit.detection.score if hit.detection else 0)
        searched = sum(wanted(instance) for attempt in attempts for instance in attempt.instances)
        return cls(misses, total - searched, false_hits)

    def counts(self) -> dict[Cause, int]:
        counts = {cause: len(misses) for cause, misses in self.misses.items()}
        return counts | ({Cause.NOT_SEARCHED: self.not_searched} if self.not_searched else {})


def _nearest(box: Box, others: Sequence[Box]) -> tuple[int, float]:
    """Which of the others overlaps the box most, and by how much."""
    if not others:
        return -1, 0.0
    (overlaps,) = box_overlaps(np.array([box], np.float64), np.array(others, np.float64))
    return int(overlaps.argmax()), float(overlaps.max())


def _shown(overlap: float) -> str:
    """Rounded down, so that one that falls short never reads as enough."""
    return f"{int(100 * overlap) / 100:.2f}"


def _best_on(box: Box, detections: Sequence[Detection], least: float) -> Detection | None:
    """The first of the detections that overlaps the box by `least`."""
    return next((one for one in detections if _nearest(box, [one.box])[1] >= least), None)
