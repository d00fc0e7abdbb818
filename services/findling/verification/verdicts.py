"""The fate of each candidate, read afterwards from what the rounds noted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.context import Context
from findling.shared.fates import HOPEFUL, Agreement, Clue, Fate, Verdict, by_threshold, by_winner, in_place
from findling.shared.geometry import Box, box_overlaps, scaling, translation
from findling.shared.model import Model
from findling.verification.candidates import Candidates
from findling.verification.clues import contest_clues, judged_clues, weightiest
from findling.verification.competition import CONTEST
from findling.verification.judges import ROUNDS, Judge, contest_odds, probability
from findling.verification.report import found_boxes
from findling.verification.rounds import JUDGED
from findling.verification.templates import Templates

LAST = len(ROUNDS) - 1
DETAILED = 12  # How many of those that fell in a round get clues.
NEAR = 0.25  # Boxes that overlap this much (IoU) may be rivals, or one candidate before and after a round.
CHANCE = -2.0  # Below these log-odds a candidate shows what a chance fit is like.
BLUR = 0.8  # In cells. One cell alone is noise.


class Verdicts:
    def __init__(
        self, context: Context, model: Model, judges: Sequence[Judge], size: tuple[int, int]
    ) -> None:
        assert context.trace is not None
        self._rounds = [Candidates.join(context.trace[name]) for name in ROUNDS]
        self._winners: Candidates = context.trace["contest"][-1]
        self._context, self._model, self._judges, self._size = context, model, judges, size
        self._templates = model.opened(Templates)

    def fates(self, scores: Floats, thresholds: Floats | float) -> list[Fate]:
        """From the final scores of the contest's winners. The later one fell, the earlier it comes."""
        least = np.broadcast_to(thresholds, scores.shape).tolist()
        ranked = np.argsort(-scores, kind="stable").tolist()
        winners = [self._of_winner(row, float(scores[row]), least[row]) for row in ranked]
        fates = sorted([*winners, *self._fallen(LAST, winners)], key=lambda fate: -fate.score)
        for level in reversed(range(LAST)):
            fates = [*fates, *self._fallen(level, fates)]
        # Another copy of what has won explains a miss only rarely.
        return sorted(fates, key=lambda fate: fate.verdict is Verdict.DUPLICATE)

    def _of_winner(self, row: int, score: float, threshold: float) -> Fate:
        winner, last = self._winners[row : row + 1], self._rounds[LAST]
        same = np.lexsort((np.abs(last.poses - winner.poses).sum(axis=(1, 2)), last.views != winner.views))[0]
        rivalry = contest_clues(partial(contest_odds, arrays=self._model.arrays), CONTEST, winner.evidence[0])
        return replace(
            self._fate(winner, score, *by_threshold(score, threshold)),
            round="final",
            threshold=threshold,
            clues=weightiest([*self._clues(LAST, last.evidence[same]), *rivalry]),
            agreement=self._agreement(LAST, winner),
        )

    def _fallen(self, level: int, later: Sequence[Fate]) -> Iterator[Fate]:
        """A round's best candidate for each object and place that no later round has."""
        candidates = self._rounds[level][~self._went_on(level)]
        known: dict[str, list[Fate]] = {}
        for fate in later:
            known.setdefault(fate.object, []).append(fate)
        detailed = 0
        for row in np.argsort(-candidates.odds, kind="stable").tolist():
            one, reason = candidates[row : row + 1], "it scored too low, or too many scored higher, to go on"
            fate = self._fate(one, float(probability(one.odds)[0]), Verdict.WEAK, reason)
            there = in_place(fate.box, own := known.setdefault(fate.object, []))
            # In the last round it may have lost to another object, and left its place to a worse fit.
            if any(level < LAST or f.score >= fate.score or f.verdict is Verdict.REPORTED for f in there):
                continue
            if level == LAST and fate.score > HOPEFUL and (winner := self._lost_to(one)):
                verdict, reason = by_winner(fate.object, winner)
                fate = replace(fate, verdict=verdict, reason=reason)
            if detailed < DETAILED and fate.concerns(self._context.query):
                clues, detailed = weightiest(self._clues(level, one.evidence[0])), detailed + 1
                fate = replace(fate, clues=clues, agreement=self._agreement(level, one))
            own.append(fate)
            yield replace(fate, round=ROUNDS[level])

    def _lost_to(self, one: Candidates) -> str | None:
        """The object of the winner that took a candidate's place, if any did."""
        templates, winners = self._templates, self._winners
        objects = templates.objects[winners.views]
        (overlaps,) = box_overlaps(found_boxes(one, templates), found_boxes(winners, templates))
        # Another object takes a place by covering it with better odds, and its own by any overlap.
        own, near = objects == templates.objects[one.views], overlaps >= NEAR
        able = [
            *np.flatnonzero(near & (own | (winners.odds >= one.odds))),
            *np.flatnonzero(own & (overlaps > 0)),
        ]
        return templates.names[objects[able[0]]] if able else None

    def _went_on(self, level: int) -> Bools:
        """Which of a round's candidates are in the next, though alignment may have moved them."""
        now = self._rounds[level]
        if level == LAST:
            return np.zeros(len(now), np.bool_)
        then = self._rounds[level + 1]
        near = box_overlaps(*(found_boxes(each, self._templates) for each in (now, then))) >= NEAR
        # A likely one gives way only to a better one of its own object.
        went: Bools = (near & (now.views[:, None] == then.views)).any(axis=1) | (now.odds > 0)
        return went

    def _fate(self, one: Candidates, score: float, verdict: Verdict, reason: str) -> Fate:
        self._context.checkpoint()
        templates, view = self._templates, one.views[0]
        return Fate(
            templates.names[templates.objects[view]],
            Box(*found_boxes(one, templates)[0].tolist()).clipped(*self._size),
            score,
            verdict,
            reason,
            view=templates.view_names[view],
            transform=one.poses[0] @ np.linalg.inv(templates.frames[view]) @ templates.placements[view],
        )

    def _clues(self, level: int, evidence: Floats) -> list[Clue]:
        return judged_clues(self._judges[level].odds, JUDGED, evidence, self._chance[level])

    @cached_property
    def _chance(self) -> list[Floats]:
        """For each round, the evidence of its hopeless candidates, or else of an earlier round's."""
        own = [one.evidence[one.odds < CHANCE] for one in self._rounds]
        return [next(filter(len, own[level::-1]), own[0]) for level in range(len(own))]

    def _agreement(self, level: int, one: Candidates) -> Agreement:
        grids, view = self._templates.levels[level], one.views[0]
        (first, columns, rows), (left, top, spacing) = grids.layout[view], grids.lattice[view]
        # Cells along the rim mix with the backdrop and do not count, so their neighbours speak for them.
        weights = grids.cells[3, first : first + columns * rows].reshape(rows, columns) + np.float32(0.01)
        agreeing = weights * one.agreement[0].reshape(rows, columns)
        cells = cv2.GaussianBlur(agreeing, (0, 0), BLUR) / cv2.GaussianBlur(weights, (0, 0), BLUR)
        to_figure = translation(left - spacing / 2, top - spacing / 2) @ scaling(spacing, spacing)
        return Agreement(cells, one.poses[0] @ to_figure)
