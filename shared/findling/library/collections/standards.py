"""Which of a search's detections are reported. Among many pictures, wrong ones score well by chance."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from findling.library.collections.reports import Look
from findling.shared.scoring import probability

FEW = 24  # A collection of so few pictures is searched whole, and judged as `find` would.
STRONG = 0.9  # A picture with a lower score is a middling hit, and one with a higher score a strong one.
# The log-odds that a detection needs, and what is added for the logarithms of three ratios. All of them
# trade recall against precision.
LEAST_ODDS = -0.25
SIZE_WEIGHT = 0.1  # The collection against `FEW`. Each strong hit halves it: the object is there after all.
DEPTH_WEIGHT = 0.35  # The wrong candidates before it against the hits.
CROWD_WEIGHT = 0.7  # Middling hits against strong ones: an object that much else resembles.
OPINION_WEIGHT, WORST_OPINION = 0.55, -2.0  # Of the log-odds that the witnesses give it.


class Standards(NamedTuple):
    pictures: int
    """How many the collection has."""
    fixed: bool
    """Whether the caller gave a minimum score, which then holds for every candidate."""

    @property
    def few(self) -> bool:
        return self.pictures <= FEW

    @property
    def lenient(self) -> bool:
        """Whether the verifier's threshold is all that a detection must reach."""
        return self.fixed or self.few

    def accepted(self, looks: Mapping[int, Look], opinions: Mapping[int, float]) -> dict[int, Look]:
        """By rank, each look with those of its detections that are good enough, if it has any."""
        found = {rank: look for rank, look in sorted(looks.items()) if look.detections}
        if self.lenient:
            return found
        usual = self._usual_odds([look.detections[0].score for look in found.values()])
        hits: dict[int, Look] = {}
        for rank, look in found.items():
            odds = usual + DEPTH_WEIGHT * depth(rank, len(hits))
            least = [probability(odds)] * len(look.detections)
            if rank in opinions:  # It is of the picture's best detection.
                least[0] = probability(odds - OPINION_WEIGHT * max(_odds(opinions[rank]), WORST_OPINION))
            kept = tuple(one for one, bar in zip(look.detections, least, strict=True) if one.score >= bar)
            if kept[:1] == look.detections[:1]:
                hits[rank] = look._replace(detections=kept)
        return hits

    def _usual_odds(self, scores: list[float]) -> float:
        strong = sum(score >= STRONG for score in scores)
        size, crowd = math.log(self.pictures / FEW), math.log((len(scores) - strong + 1) / (strong + 2))
        return LEAST_ODDS + SIZE_WEIGHT * size * 0.5**strong + CROWD_WEIGHT * crowd


def depth(rank: int, hits: int) -> float:
    """The logarithm of the wrong candidates before this rank, for each hit."""
    return math.log((max(0, rank - hits) + 3) / (hits + 3))  # The first few of each say little.


def _odds(score: float) -> float:
    return math.log((score + 1e-3) / (1 - score + 1e-3))
