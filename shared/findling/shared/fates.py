"""What became of a candidate, and why, in terms that any verifier can use."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.geometry import Box, box_overlaps
from findling.shared.products import Detection, RunnerUp
from findling.shared.query import Query

SAME_PLACE = 0.5  # Boxes that overlap this much (IoU) are one place.
HOPEFUL = 0.01  # Below this score a candidate fell by itself, and tells little.


class Verdict(StrEnum):
    REPORTED = "reported"
    WEAK = "too weak"
    BEATEN = "beaten"
    """Another object fits its place better."""
    DUPLICATE = "counted already"
    MISSHAPEN = "wrong shape"
    UNWANTED = "not asked for"
    """The query rules it out."""
    LOST = "not followed up"
    """It was proposed, and the verifier says nothing of its place."""


class Clue(NamedTuple):
    """One thing that was measured."""

    name: str
    """The verifier's own."""
    value: float
    words: str
    """The same for a person, such as "62% of the pattern agrees"."""
    weight: float
    """How much it spoke for the candidate or, if negative, against it. In log-odds, where there are any."""


class Agreement(NamedTuple):
    """Where the aligned view is like the scene."""

    cells: Floats
    """(rows, columns) from 0 to 1. Below a half, the two disagree."""
    transform: Floats
    """3x3, from the cells, taken as a picture, into the scene."""


@dataclass(frozen=True, eq=False)
class Fate:
    """The end of one object's candidacy for one place. A verifier gives as much of it as it knows."""

    object: str
    box: Box
    """Clipped to the scene."""
    score: float
    """From 0 to 1, as it stood in its last round."""
    verdict: Verdict
    reason: str
    """A clause that says why, such as "its score is below the threshold"."""
    round: str = ""
    """The last one that it took part in, if the verifier has several."""
    threshold: float | None = None
    runner_up: RunnerUp | None = None
    """The best other object in its place, which may have won it."""
    view: str | None = None
    """The name of the view that fitted best."""
    transform: Floats | None = None
    """3x3, from that view as the user gave it into the scene."""
    clues: tuple[Clue, ...] = ()
    """The few that mattered most, from the most favourable to the least."""
    agreement: Agreement | None = None

    @property
    def why(self) -> str:
        """The reason, with the round in which it was dropped."""
        dropped = self.round and self.verdict not in (Verdict.REPORTED, Verdict.UNWANTED)
        return f"{self.reason} (round: {self.round})" if dropped else self.reason

    def concerns(self, query: Query) -> bool:
        """Whether it is of an object that was asked for, and reaches into the region."""
        named = not query.objects or self.object in query.objects
        return named and bool(query.allows_centre(np.array([self.box.center]), min(self.box[2:]) / 2)[0])

    @classmethod
    def of(cls, candidate: Detection, verdict: Verdict, reason: str, **more: Any) -> Self:
        """That of a detection, or of what would have been one."""
        known = {name: getattr(candidate, name) for name in ("runner_up", "view", "transform")}
        return cls(candidate.object, candidate.box, candidate.score, verdict, reason, **known | more)


def by_threshold(score: float, threshold: float) -> tuple[Verdict, str]:
    """The verdict on a candidate that has passed every other test, and the reason."""
    if score >= threshold:
        return Verdict.REPORTED, "its score reaches the threshold"
    return Verdict.WEAK, "its score is below the threshold"


def by_winner(object: str, winner: str) -> tuple[Verdict, str]:
    """The same for a candidate whose place went to another."""
    if object == winner:
        return Verdict.DUPLICATE, "a better candidate of the same object covers it"
    return Verdict.BEATEN, f"{winner} fits its place better"


def in_place(box: Box, fates: Sequence[Fate], least: float = SAME_PLACE) -> list[Fate]:
    """Those whose boxes overlap this one by `least`, the nearest first."""
    (overlaps,) = box_overlaps(np.array([box]), np.array([fate.box for fate in fates]).reshape(-1, 4))
    return [fates[row] for row in np.argsort(-overlaps, kind="stable")[: (overlaps >= least).sum()]]
