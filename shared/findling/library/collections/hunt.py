"""Which candidates a search looks at next, and which of them it reports.

It is a pure function of the looks so far, so threads and a cluster's rounds take the same course.
"""

import math
from bisect import insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias, cast

from findling.library.collections.reports import Haul, Look
from findling.pipeline.indexing.leads import Lead
from findling.shared.scoring import probability

FEW = 24  # A collection of so few pictures is searched whole, as `find` would.
SURE = 3  # So many wrong candidates are searched whatever a glance says, and with no top one for each hit.
FIRST_BLOCK, LARGEST_BLOCK = 32, 128  # Candidates that are glanced at together.
PATIENCE = 600  # A search ends this many candidates after its last hit: recall, against time.
HASTY_PATIENCE = 48  # The same, when only the best few are wanted.
# The log-odds that a detection needs grow with the logarithms of the collection's size, and of the wrong
# candidates before it for each hit: recall, against precision.
SIZE_WEIGHT, DOUBT_WEIGHT = 0.25, 0.6
# It also needs this share of the log-odds that the object's hits usually have: where those are sure, a
# middling score is a look-alike's. USUAL_ODDS count as one hit, so that a single exact copy sets no standard.
USUAL_WEIGHT, USUAL_ODDS, SUREST = 0.6, 3.0, 6.0
GLANCE_ODDS = -3.0  # Those that a glance needs to earn a search, which grow with the wrong candidates too.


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
        self._seen, self._wish, self._few = seen, wish, wish.pictures <= FEW
        self._met: list[Candidate] = []
        # By rank: the scores of glances that no search has followed, what searches saw, and what is reported.
        self._waiting: dict[int, float] = {}
        self._looks: dict[int, Look] = {}
        self._hits: dict[int, Look] = {}

    def through(self, candidates: Iterator[Candidate]) -> Haul:
        while block := list(islice(candidates, self._room())):
            self._glance_at(block)
            while self._wanted > 0 and (ranks := self._promising()):
                self._search(ranks)
        more = self._wanted < 0 or bool(self._promising()) or next(candidates, None) is not None
        hits = sorted(self._hits.values(), key=lambda look: -look.detections[0].score)[: self._wish.top]
        lost = (look for _, look in sorted(self._looks.items()) if look.error is not None)
        return Haul.of(
            [*hits, *lost], self._wish.pictures, len(self._met), more and self._wish.top is not None
        )

    @property
    def _wanted(self) -> float:
        return math.inf if self._wish.top is None else self._wish.top - len(self._hits)

    def _room(self) -> int:
        """How many more candidates to take on."""
        patience = PATIENCE if self._wish.top is None else HASTY_PATIENCE
        left = max(self._hits, default=0) + patience - len(self._met)
        usual = min(max(FIRST_BLOCK, len(self._met)), LARGEST_BLOCK)
        return max(0, min(usual, left)) if self._wanted > 0 else 0

    def _glance_at(self, block: Sequence[Candidate]) -> None:
        glances = len(block) * [1.0] if self._few else self._recall(block, glance=True)
        for rank, glance in enumerate(glances, len(self._met)):
            if isinstance(glance, Look):
                self._looks[rank] = glance
            else:
                self._waiting[rank] = glance
        self._met += block

    def _promising(self) -> list[int]:
        """The ranks to search next. Each hit lowers the bar for the others."""
        hits = len(self._hits)

        def passes(rank: int) -> bool:
            sure = rank < SURE + (1 if self._wish.top else 2) * hits
            return sure or self._waiting[rank] >= _bar(GLANCE_ODDS, rank, hits)

        best = sorted(filter(passes, self._waiting), key=lambda rank: -self._waiting[rank])
        return best if self._few or self._wish.top is None else best[: max(int(self._wanted), 2)]

    def _search(self, ranks: Sequence[int]) -> None:
        for rank, look in zip(ranks, self._recall([self._met[n] for n in ranks], glance=False), strict=True):
            self._looks[rank] = cast(Look, look)
            del self._waiting[rank]
        self._hits = self._accepted()

    def _accepted(self) -> dict[int, Look]:
        """Among more pictures, more wrong ones score well by chance. The verifier's threshold holds too."""
        hits: dict[int, Look] = {}
        odds, size = [USUAL_ODDS], SIZE_WEIGHT * math.log(max(1, self._wish.pictures / FEW))
        for rank, look in sorted(self._looks.items()):
            usual = probability(USUAL_WEIGHT * odds[(len(odds) - 1) // 2]) if hits else 0
            least = 0 if self._wish.fixed_threshold or self._few else max(_bar(size, rank, len(hits)), usual)
            if detections := tuple(one for one in look.detections if one.score >= least):
                hits[rank] = look._replace(detections=detections)
                insort(odds, _odds(detections[0].score))
        return hits

    def _recall(self, candidates: Sequence[Candidate], *, glance: bool) -> list[Look | float]:
        steps = {Step(glance, one.path, one.page): one for one in candidates}
        if unseen := {step: one for step, one in steps.items() if step not in self._seen}:
            raise _UnseenError(unseen)
        return [self._seen[step] for step in steps]


def _bar(odds: float, rank: int, hits: int) -> float:
    """The least score at this rank, from the log-odds that the first candidate needs."""
    doubt = math.log((max(0, rank - hits) + 1) / (hits + 1))
    return probability(odds + DOUBT_WEIGHT * doubt)


def _odds(score: float) -> float:
    clipped = min(max(score, probability(-SUREST)), probability(SUREST))
    return math.log(clipped / (1 - clipped))
