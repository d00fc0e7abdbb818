"""What went wrong in labelled scenes: the false hits, and where along the route each miss was lost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from findling.cli.scoring import MIN_OVERLAP, claims, wanted
from findling.client import Box, Detection, Result
from findling.shared.arrays import Array, Floats
from findling.shared.coco import Instance, composed
from findling.shared.geometry import box_overlaps

NEAR = 0.25  # A box that overlaps an instance less than this is about something else.


class Cause(StrEnum):
    NEVER_PROPOSED = "never proposed"
    BADLY_ALIGNED = "badly aligned"
    OUTSCORED = "outscored"
    WRONG_NAME = "wrong name"
    UNKNOWN = "unknown"
    """Without hypotheses, an instance with no detection near it."""
    NOT_SEARCHED = "not searched"
    """Its scene is missing, or failed."""


class Mistake(NamedTuple):
    image: str
    object: str
    remark: str
    true_box: Box | None = None
    detection: Detection | None = None
    proposed_box: Box | None = None


class Proposals(NamedTuple):
    """A scene's hypotheses, whichever engines made them."""

    objects: Array
    boxes: Floats

    @classmethod
    def of(cls, result: Result) -> Self | None:
        if result.trace is None:
            return None
        (hypotheses,) = result.trace["hypotheses"]
        boxes = [one.box.clipped(result.width, result.height) for one in hypotheses]
        objects = [composed(one.object) for one in hypotheses]
        return cls(np.array(objects, np.str_), np.array(boxes, np.float64).reshape(-1, 4))


@dataclass(frozen=True)
class Attempt:
    """One scene's truth, beside all that is known of its search."""

    image: str
    instances: Sequence[Instance]
    ranked: Sequence[Detection]
    reported: Sequence[Detection]
    """Those of `ranked` that reach their thresholds."""
    proposals: Proposals | None

    @classmethod
    def of(
        cls,
        result: Result,
        thresholds: Mapping[str, float],
        proposals: Proposals | None,
        instances: Sequence[Instance],
    ) -> Self:
        ranked = [replace(one, object=composed(one.object)) for one in result]
        reported = [
            new for new, old in zip(ranked, result, strict=True) if old.score >= thresholds[old.object]
        ]
        return cls(result.image, instances, ranked, reported, proposals)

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
        proposed, closeness = self._proposal(instance)

        def lost(cause: Cause, remark: str, detection: Detection | None = None) -> tuple[Cause, Mistake]:
            return cause, Mistake(self.image, name, remark, box, detection, proposed)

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
        if self.proposals is None:
            return lost(Cause.UNKNOWN, "no detection of it is near")
        if proposed is None:
            return lost(Cause.NEVER_PROPOSED, "no hypothesis of it is near")
        if closeness < MIN_OVERLAP:
            return lost(Cause.BADLY_ALIGNED, f"proposed with an overlap of only {_shown(closeness)}")
        if rival := _best_on(box, self.ranked, MIN_OVERLAP):
            return lost(Cause.OUTSCORED, f"beaten in its place by {rival.object}", rival)
        return lost(Cause.OUTSCORED, "proposed, and rejected")

    def _proposal(self, instance: Instance) -> tuple[Box | None, float]:
        """The hypothesis of its object that overlaps it most, if one is near; and by how much."""
        if self.proposals is None:
            return None, 0.0
        named = self.proposals.boxes[self.proposals.objects == instance.object]
        near = map(Box._make, named[box_overlaps(np.array([instance.box]), named)[0] >= NEAR].tolist())
        own = [box for box in near if not self._is_other(box, instance)]
        row, overlap = _nearest(Box(*instance.box), own)
        return own[row] if own else None, overlap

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
    traced: bool

    @classmethod
    def of(cls, attempts: Sequence[Attempt], total: int) -> Self:
        """`total` counts the instances to find, with those of scenes that were not searched."""
        traced = all(attempt.proposals is not None for attempt in attempts)
        impossible = Cause.NOT_SEARCHED, Cause.UNKNOWN if traced else Cause.NEVER_PROPOSED
        misses: dict[Cause, list[Mistake]] = {cause: [] for cause in Cause if cause not in impossible}
        for cause, miss in (miss for attempt in attempts for miss in attempt.misses()):
            misses[cause].append(miss)
        false_hits = [hit for attempt in attempts for hit in attempt.false_hits()]
        false_hits.sort(key=lambda hit: -hit.detection.score if hit.detection else 0)
        searched = sum(wanted(instance) for attempt in attempts for instance in attempt.instances)
        return cls(misses, total - searched, false_hits, traced)

    def counts(self) -> dict[Cause, int]:
        counts = {cause: len(misses) for cause, misses in self.misses.items()}
        return counts | ({Cause.NOT_SEARCHED: self.not_searched} if self.not_searched else {})

    @property
    def caveat(self) -> str:
        if self.traced:
            return ""
        return "A server sends no hypotheses, so only the causes that detections show are told."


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
