"""What became of a candidate, and why, in terms that any verifier can use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.geometry import Box, box_overlaps
from findling.shared.products import Detection, RunnerUp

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
    weigh: Callable[[], tuple[Clue, ...]] | None = None
    """In place of `clues` that take time. It is called only for the few candidates that are shown."""
    agreement: Agreement | None = None

    @property
    def why(self) -> str:
        """The reason, with the round in which it was dropped."""
        dropped = self.round and self.verdict not in (Verdict.REPORTED, Verdict.UNWANTED)
        return f"{self.reason} (round: {self.round})" if dropped else self.reason

    def after(self, verdict: Verdict, reason: str) -> Self:
        """The same, with another end."""
        return replace(self, verdict=verdict, reason=reason)

    def lost_to(self, winner: "Fate") -> Self:
        rival = RunnerUp(winner.object, winner.score) if winner.object != self.object else self.runner_up
        return replace(self.after(*by_winner(self.object, winner.object)), runner_up=rival)

    @classmethod
    def of(cls, candidate: Detection, verdict: Verdict, reason: str, **more: Any) -> Self:
        """That of a detection, or of what would have been one."""
        known = {name: getattr(candidate, name) for name in ("runner_up", "view", "transform")}
        return cls(candidate.object, candidate.box, candidate.score, verdict, reason, **known | more)


class Places:
    """Fates, of which it takes one for each object and place."""

    def __init__(self, fates: Iterable[Fate] = ()) -> None:
        self._known: dict[str, Floats] = {}
        for fate in fates:
            self._add(fate)

    def score_at(self, object: str, box: Box, overlap: float = SAME_PLACE) -> float | None:
        """The best of this object's there, if there is any. One that was reported counts as 1."""
        known = self._known.get(object, np.zeros((0, 5)))
        scores = known[box_overlaps(np.array([box]), known[:, :4])[0] >= overlap, 4]
        return float(scores.max()) if len(scores) else None

    def admit(self, fate: Fate, *, if_better: bool = False) -> bool:
        """Take a fate if its place is free, or perhaps if it scores above all there. Says whether it did."""
        best = self.score_at(fate.object, fate.box)
        if admitted := best is None or (if_better and fate.score > best):
            self._add(fate)
        return admitted

    def _add(self, fate: Fate) -> None:
        row = *fate.box, 1.0 if fate.verdict is Verdict.REPORTED else fate.score
        self._known[fate.object] = np.vstack([self._known.get(fate.object, np.zeros((0, 5))), row])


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
