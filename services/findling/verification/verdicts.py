"""The fate of each candidate, read afterwards from what the rounds noted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.context import Context
from findling.shared.fates import HOPEFUL, Agreement, Clue, Fate, Places, Verdict, by_threshold, by_winner
from findling.shared.geometry import Box, box_overlaps, scaling, translation
from findling.shared.model import Model
from findling.shared.scoring import probability
from findling.verification.candidates import Candidates
from findling.verification.clues import contest_clues, judged_clues, weightiest
from findling.verification.competition import CONTEST
from findling.verification.extents import found_boxes
from findling.verification.judges import ROUNDS, Judge, contest_odds
from findling.verification.rounds import JUDGED
from findling.verification.scrutiny import DOUBTS
from findling.verification.templates import Templates

LAST = len(ROUNDS) - 1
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

    def fates(self, scores: Floats, thresholds: Floats, doubts: Floats, wary: Floats) -> list[Fate]:
        """From the final scores of the contest's winners. The later one fell, the earlier it comes."""
        clues = map(_last_clues, doubts, wary.tolist(), scores.tolist())
        winners = list(map(self._of_winner, range(len(scores)), scores.tolist(), thresholds.tolist(), clues))
        places = Places(winners)
        # One that lost to another object may have left its place to a worse fit of its own.
        losers = (self._of_loser(one, fate, winners) for one, fate in self._fallen(LAST, places, True))
        fates = sorted([*winners, *losers], key=lambda fate: -fate.score)
        fates += [fate for level in reversed(range(LAST)) for _, fate in self._fallen(level, places, False)]
        # Another copy of what has won explains a miss only rarely.
        return sorted(fates, key=lambda fate: fate.verdict is Verdict.DUPLICATE)

    def _of_winner(self, row: int, score: float, threshold: float, doubts: Iterator[Clue]) -> Fate:
        winner = self._winners[row : row + 1]
        fate = self._fate(LAST, winner, score, *by_threshold(score, threshold))
        weigh = partial(self._final_clues, winner, list(doubts))
        return replace(fate, round="final", threshold=threshold, weigh=weigh)

    def _fallen(self, level: int, places: Places, if_better: bool) -> Iterator[tuple[Candidates, Fate]]:
        """A round's best candidate for each object and place that no later round has."""
        candidates = self._rounds[level][~self._went_on(level)]
        for row in np.argsort(-candidates.odds, kind="stable").tolist():
            one, reason = candidates[row : row + 1], "it scored too low, or too many scored higher, to go on"
            fate = self._fate(level, one, float(probability(one.odds)[0]), Verdict.WEAK, reason)
            if HOPEFUL < fate.score < (places.score_at(fate.object, fate.box, NEAR) or 0):
                fate = fate.after(*by_winner(fate.object, fate.object))
            if places.admit(fate, if_better=if_better):
                yield one, fate

    def _of_loser(self, one: Candidates, fate: Fate, winners: Sequence[Fate]) -> Fate:
        """With the winner of the contest that took its place, if any did."""
        (overlaps,) = box_overlaps(found_boxes(one, self._templates), self._winning_boxes)
        own = self._templates.objects[self._winners.views] == self._templates.objects[one.views]
        # Another object takes a place by covering it with better odds, and its own by any overlap.
        covering = (overlaps >= NEAR) & (own | (self._winners.odds >= one.odds))
        rows = np.append(np.flatnonzero(covering), np.flatnonzero(own & (overlaps > 0)))
        return fate.lost_to(winners[rows[0]]) if len(rows) and fate.score > HOPEFUL else fate

    @cached_property
    def _winning_boxes(self) -> Floats:
        return found_boxes(self._winners, self._templates)

    def _went_on(self, level: int) -> Bools:
        """Which of a round's candidates are in the next, though alignment may have moved them."""
        now = self._rounds[level]
        if level == LAST:
            return np.zeros(len(now), np.bool_)
        then = self._rounds[level + 1]
        boxes, next_boxes = found_boxes(now, self._templates), found_boxes(then, self._templates)
        went: Bools = now.odds > 0  # A likely one gives way only to a better one of its own object.
        for row in np.flatnonzero(~went & np.isin(now.views, then.views)):
            went[row] = (box_overlaps(boxes[[row]], next_boxes[then.views == now.views[row]]) >= NEAR).any()
        return went

    def _fate(self, level: int, one: Candidates, score: float, verdict: Verdict, reason: str) -> Fate:
        self._context.checkpoint()
        templates, view = self._templates, one.views[0]
        return Fate(
            templates.names[templates.objects[view]],
            Box(*found_boxes(one, templates)[0].tolist()).clipped(*self._size),
            score,
            verdict,
            reason,
            ROUNDS[level],
            view=templates.view_names[view],
            transform=one.poses[0] @ np.linalg.inv(templates.frames[view]) @ templates.placements[view],
            weigh=lambda: weightiest(self._clues(level, one.evidence[0])),
            agreement=self._agreement(level, one),
        )

    def _final_clues(self, winner: Candidates, doubts: list[Clue]) -> tuple[Clue, ...]:
        """A winner has the contest's evidence. The last round's is found by its view and pose."""
        last = self._rounds[LAST]
        same = np.lexsort((np.abs(last.poses - winner.poses).sum(axis=(1, 2)), last.views != winner.views))[0]
        rivalry = contest_clues(partial(contest_odds, arrays=self._model.arrays), CONTEST, winner.evidence[0])
        return weightiest([*self._clues(LAST, last.evidence[same]), *rivalry, *doubts])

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


def _last_clues(doubts: Floats, wary: float, score: float) -> Iterator[Clue]:
    """Each weighs what the log-odds would be greater by without it."""
    yield Clue("wariness", wary, "it fits loosely, and may be a thing that the catalog lacks", -wary)
    for words, doubt in zip(DOUBTS, doubts.tolist(), strict=True):
        now, without = np.clip([score, score / (1 - doubt)], 1e-3, 1 - 1e-3)
        yield Clue(words, doubt, words, float(np.log(now / without * (1 - without) / (1 - now))))
