"""Which candidates a search looks at next, and which of them it reports.

It is a pure function of the looks so far, so threads and a cluster's rounds take the same course.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from findling.library.collections.reports import Haul, Look
from findling.pipeline.indexing.leads import Lead

FEW = 24  # A collection of so few pictures is searched whole, as `find` would.
SURE = 3  # So many of the first candidates are searched whatever a glance says.
FIRST_BLOCK, LARGEST_BLOCK = 32, 128  # Candidates that are glanced at together.
PATIENCE = 400  # A search ends this many candidates after its last hit: recall, against time.
HASTY_PATIENCE = 96  # The same, when only the best few are wanted.
# A candidate's doubt is the logarithm of the wrong ones before it for each hit, beyond this many.
FREE_MISSES = 3.0
SCORE_ODDS = 0.0, 0.8  # The log-odds that a detection needs with no doubt, and how they grow with it.
GLANCE_ODDS = -4.0, 0.7  # Likewise for a glance, to earn a search.


class Candidate(NamedTuple):
    path: str
    lead: Lead

    @property
    def page(self) -> int | None:
        return self.lead.page or None


class Step(NamedTuple):
    """A look at a picture: a glance at the index's poses, or else a whole search."""

    glance: bool
    path: str
    page: int | None


class Wish(NamedTuple):
    pictures: int
    """How many the collection has."""
    top: int | None
    fixed_threshold: bool
    """Whether the caller gave a minimum score, which then holds for every candidate."""


Seen: TypeAlias = Mapping[Step, Look | float]
"""A glance gives a score, unless it fails."""
Errands: TypeAlias = dict[Step, Candidate]


class _UnseenError(Exception):
    def __init__(self, errands: Errands) -> None:
        self.errands = errands


def advance(candidates: Iterable[Candidate], seen: Seen, wish: Wish) -> Errands | Haul:
    """The looks to take next, or else the outcome. `candidates` come the likeliest first."""
    try:
        return _Hunt(seen, wish).through(iter(candidates))
    except _UnseenError as unseen:
        return unseen.errands


class _Hunt:
    """Goes over the search from its start, until it needs a look that has not been taken."""

    def __init__(self, seen: Seen, wish: Wish) -> None:
        self._seen, self._wish, self._checked = seen, wish, 0
        self._looks: dict[int, Look] = {}
        self._hits: dict[int, Look] = {}

    def through(self, candidates: Iterator[Candidate]) -> Haul:
        while block := list(islice(candidates, self._room())):
            promising = self._promising(dict(enumerate(block, self._checked)))
            self._checked += len(block)
            if not self._search(promising):
                return self._haul(stopped_early=True)
        more = self._wanted < 0 or next(candidates, None) is not None
        return self._haul(stopped_early=more and self._wish.top is not None)

    @property
    def _wanted(self) -> float:
        return math.inf if self._wish.top is None else self._wish.top - len(self._hits)

    def _room(self) -> int:
        """How many more candidates to take on."""
        patience = PATIENCE if self._wish.top is None else HASTY_PATIENCE
        left = max(self._hits, default=0) + patience - self._checked
        usual = min(max(FIRST_BLOCK, self._checked), LARGEST_BLOCK)
        return max(0, min(usual, left)) if self._wanted > 0 else 0

    def _promising(self, block: Mapping[int, Candidate]) -> list[tuple[int, Candidate]]:
        """Those that earn a search, with their ranks, the likeliest first."""
        if self._wish.pictures <= FEW:
            return list(block.items())
        scores = {}
        for rank, glance in zip(block, self._recall(list(block.values()), glance=True), strict=True):
            if isinstance(glance, Look):
                self._looks[rank] = glance
            elif rank < SURE or glance >= _bar(GLANCE_ODDS, rank, len(self._hits)):
                scores[rank] = glance
        return [(rank, block[rank]) for rank in sorted(scores, key=lambda rank: -scores[rank])]

    def _search(self, waiting: Sequence[tuple[int, Candidate]]) -> bool:
        """Whether it went through all of them, before it had hits enough."""
        while waiting and self._wanted > 0:
            count = (
                len(waiting) if self._wish.pictures <= FEW else int(min(max(self._wanted, 2), len(waiting)))
            )
            (ranks, some), waiting = zip(*waiting[:count], strict=True), waiting[count:]
            looks = self._recall(some, glance=False)
            self._looks |= {
                rank: look for rank, look in zip(ranks, looks, strict=True) if isinstance(look, Look)
            }
            self._hits = self._accepted()
        return not waiting

    def _accepted(self) -> dict[int, Look]:
        """A larger collection puts more wrong pictures before a true one, and so asks more of its score."""
        hits: dict[int, Look] = {}
        lenient = self._wish.fixed_threshold or self._wish.pictures <= FEW
        for rank, look in sorted(self._looks.items()):
            least = 0 if lenient or not _doubt(rank, len(hits)) else _bar(SCORE_ODDS, rank, len(hits))
            if detections := tuple(one for one in look.detections if one.score >= least):
                hits[rank] = look._replace(detections=detections)
        return hits

    def _recall(self, candidates: Sequence[Candidate], *, glance: bool) -> list[Look | float]:
        steps = {Step(glance, one.path, one.page): one for one in candidates}
        if unseen := {step: one for step, one in steps.items() if step not in self._seen}:
            raise _UnseenError(unseen)
        return [self._seen[step] for step in steps]

    def _haul(self, *, stopped_early: bool) -> Haul:
        hits = sorted(self._hits.values(), key=lambda look: -look.detections[0].score)
        unverified = tuple(look for _, look in sorted(self._looks.items()) if look.error is not None)
        return Haul(
            tuple(hits[: self._wish.top]), unverified, self._wish.pictures, self._checked, stopped_early
        )


def _doubt(rank: int, hits: int) -> float:
    return math.log(max(1.0, (rank - hits) / (FREE_MISSES * (hits + 1))))


def _bar(odds: tuple[float, float], rank: int, hits: int) -> float:
    return 1 / (1 + math.exp(-odds[0] - odds[1] * _doubt(rank, hits)))
