"""Which candidates a search looks at next.

It is a pure function of the looks so far, so threads and a cluster's rounds take the same course.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias, cast

import numpy as np

from findling.library.collections.reports import Haul, Look
from findling.library.collections.standards import Standards, depth
from findling.pipeline.indexing.leads import Lead
from findling.shared.products import Detection
from findling.shared.scoring import probability

FIRST_BLOCK, LARGEST_BLOCK = 32, 256  # Candidates that are glanced at together.
GLANCE_DEPTH = 0.7  # The log-odds that a glance needs grow by this much with each unit of its `depth`.
WITNESSES, WITNESS_SCORE = 10, 0.95  # So many hits with this score show how the object looks here.
BEYOND_DOUBT = 0.97  # They are not asked about a hit with this score.

Kind: TypeAlias = Literal["glance", "search", "hearing"]


class Effort(NamedTuple):
    """Recall, against time."""

    patience: int
    """A search ends this many candidates after its last hit."""
    glance_odds: float
    """The log-odds that a glance needs to earn a search."""
    sure: int
    sure_for_each_hit: int
    """So many of the first candidates are searched whatever a glance says."""


THOROUGH, HASTY = Effort(1200, -3.6, 15, 6), Effort(48, -1.8, 3, 1)  # For all hits, and for the best few.


class Candidate(NamedTuple):
    path: str
    lead: Lead

    @property
    def page(self) -> int | None:
        return self.lead.page or None


class Step(NamedTuple):
    """A look at a picture: a glance at the index's poses, a search, or the witnesses' glance at a hit."""

    kind: Kind
    path: str
    page: int | None


class Witness(NamedTuple):
    candidate: Candidate
    detection: Detection


class Round(NamedTuple):
    errands: dict[Step, Candidate]
    witnesses: Sequence[Witness]
    """For a round of hearings. Their cut-outs take the place of the object's views."""


Seen: TypeAlias = Mapping[Step, Look | float]
"""A search gives a look. The others give a score, unless they fail."""


class _UnseenError(Exception):
    def __init__(self, round: Round) -> None:
        self.round = round


def advance(
    candidates: Iterable[Candidate], seen: Seen, standards: Standards, top: int | None
) -> Round | Haul:
    """The looks to take next, or else the outcome. `candidates` come the likeliest first."""
    try:
        return _Hunt(seen, standards, top).through(iter(candidates))
    except _UnseenError as unseen:
        return unseen.round


class _Hunt:
    """Goes over the search from its start, until it needs a look that has not been taken."""

    def __init__(self, seen: Seen, standards: Standards, top: int | None) -> None:
        self._seen, self._standards, self._top = seen, standards, top
        self._effort = THOROUGH if top is None else HASTY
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
        if self._top is None and not self._standards.lenient:
            self._hits = self._standards.accepted(self._looks, self._opinions())
        hits = sorted(self._hits.values(), key=lambda look: -look.detections[0].score)[: self._top]
        lost = (look for _, look in sorted(self._looks.items()) if look.error is not None)
        early = self._top is not None and (self._wanted < 0 or self._promising() or next(candidates, None))
        return Haul.of([*hits, *lost], self._standards.pictures, len(self._met), bool(early))

    @property
    def _wanted(self) -> float:
        return math.inf if self._top is None else self._top - len(self._hits)

    def _room(self) -> int:
        """How many more candidates to take on."""
        left = max(self._hits, default=0) + self._effort.patience - len(self._met)
        usual = min(max(FIRST_BLOCK, len(self._met)), LARGEST_BLOCK)
        return max(0, min(usual, left)) if self._wanted > 0 else 0

    def _glance_at(self, block: Sequence[Candidate]) -> None:
        glances = len(block) * [1.0] if self._standards.few else self._recall("glance", block)
        for rank, glance in enumerate(glances, len(self._met)):
            if isinstance(glance, Look):
                self._looks[rank] = glance
            else:
                self._waiting[rank] = glance
        self._met += block

    def _promising(self) -> list[int]:
        """The ranks to search next. Each hit lowers the bar for the others."""
        hits, effort = len(self._hits), self._effort

        def passes(rank: int) -> bool:
            least = probability(effort.glance_odds + GLANCE_DEPTH * depth(rank, hits))
            return rank < effort.sure + effort.sure_for_each_hit * hits or self._waiting[rank] >= least

        best = sorted(filter(passes, self._waiting), key=lambda rank: -self._waiting[rank])
        return best if self._top is None or self._standards.few else best[: max(int(self._wanted), 2)]

    def _search(self, ranks: Sequence[int]) -> None:
        for rank, look in zip(ranks, self._recall("search", [self._met[n] for n in ranks]), strict=True):
            self._looks[rank] = cast(Look, look)
            del self._waiting[rank]
        self._hits = self._standards.accepted(self._looks, {})

    def _opinions(self) -> dict[int, float]:
        """Query expansion: a true hit is often much like a sure one, and a look-alike no more than before."""
        best = {rank: look.detections[0] for rank, look in sorted(self._looks.items()) if look.detections}
        best = {
            rank: one for rank, one in best.items() if not one.mirrored
        }  # A glance tries no mirror image.
        sure = sorted(
            (rank for rank in best if best[rank].score >= WITNESS_SCORE), key=lambda n: best[n].score
        )
        chosen = sure[:: math.ceil(len(sure) / WITNESSES) or 1]
        if not (doubted := [n for n in best if sure and best[n].score < BEYOND_DOUBT and n not in chosen]):
            return {}
        witnesses = [Witness(self._met[rank], best[rank]) for rank in chosen]
        heard = self._recall("hearing", [_at(self._met[rank], best[rank]) for rank in doubted], witnesses)
        return {rank: one for rank, one in zip(doubted, heard, strict=True) if not isinstance(one, Look)}

    def _recall(
        self, kind: Kind, candidates: Sequence[Candidate], witnesses: Sequence[Witness] = ()
    ) -> list[Look | float]:
        steps = {Step(kind, one.path, one.page): one for one in candidates}
        if unseen := {step: one for step, one in steps.items() if step not in self._seen}:
            raise _UnseenError(Round(unseen, witnesses))
        return [self._seen[step] for step in steps]


def _at(candidate: Candidate, detection: Detection) -> Candidate:
    return candidate._replace(lead=candidate.lead._replace(places={"box": np.array(detection.box)}))
