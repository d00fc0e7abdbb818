"""One scene's rounds of alignment and judgement, from coarse to fine."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from findling.shared.arrays import Floats, Ints, read_only
from findling.shared.context import Context, batches
from findling.shared.places import rank_by_place
from findling.shared.products import Hypotheses
from findling.shared.query import Query
from findling.verification.alignment import align
from findling.verification.candidates import (
    POSE,
    SHAPE,
    SUPPORT,
    Candidates,
    Support,
    boxes,
    plausible,
    pose_evidence,
    radii,
    shape_evidence,
    steeper,
    turns,
)
from findling.verification.copies import more_copies
from findling.verification.evidence import CLEAREST, EVIDENCE, closeness, measure
from findling.verification.judges import ROUNDS, Judge
from findling.verification.palettes import PALETTE, commonness, greyed, palette_evidence
from findling.verification.pyramid import Pyramid
from findling.verification.templates import Templates
from findling.verification.wishes import made_rigid, wanted

JUDGED = EVIDENCE | POSE | SUPPORT | PALETTE | SHAPE  # The columns of a candidate's evidence.
COARSE, MIDDLE, FINE = range(3)
STEPS = (7, 5, 4)  # The most Gauss-Newton steps at each level.
BATCH = (64, 24, 8)
VOUCHED = 0.7  # The matching score of a place that is just like a sure candidate's.
SETTLED = 0.7  # From this closeness, a pose is right.
HOPELESS = -30.0  # The log-odds of a pose that ran away.
# Above these log-odds, the closer fit of gradients chooses between candidates. Ties go to a pose
# that the query wants, and then to the smaller turn.
SURE, FIT_WEIGHT, TIE_WEIGHT = 4.0, 8.0, 0.1


class Rounds:
    def __init__(
        self,
        scene: Pyramid,
        hypotheses: Hypotheses,
        templates: Templates,
        judges: Sequence[Judge],
        context: Context,
    ) -> None:
        self._pyramid, self._support = scene, Support(hypotheses, templates)
        self._examined: list[list[Candidates]] = [[] for _ in ROUNDS]
        self._palettes = templates.palettes if scene.coloured else read_only(greyed(templates.palettes))
        self._common = commonness(scene)
        self._templates, self._judges, self._context = templates, judges, context

    def examine(self, level: int, views: Ints, poses: Floats) -> Candidates:
        """Align these views from these poses, and judge what comes of them."""
        grids, templates, query = self._templates.levels[level], self._templates, self._context.query
        poses, rigid = made_rigid(views, poses, templates, query if level == FINE else Query())

        def work(rows: slice) -> tuple[Floats, Floats, Floats, list[Floats]]:
            aligned = align(self._pyramid, grids, views[rows], poses[rows], STEPS[level], rigid[rows])
            evidence, agreement = measure(grids, views[rows], aligned)
            objects, starts = templates.objects[views[rows]], aligned.starts
            colours = palette_evidence(self._palettes, self._common, objects, starts, aligned.cells)
            return aligned.poses, evidence, colours, [agreement[a:b] for a, b in pairwise(starts.tolist())]

        parts = self._context.spread(work, batches(len(views), BATCH[level]))
        *columns, cells = zip(*parts, strict=True)
        moved, measured, colours = map(np.concatenate, columns)
        sound, fits = plausible(moved), closeness(measured, templates.outlined[views])
        poses = np.where(sound[:, None, None], moved, poses)
        support = self._support(templates.objects[views], boxes(templates.hulls[views, 1], poses))
        known = (
            pose_evidence(views, poses, templates),
            support,
            colours,
            shape_evidence(views, fits, measured[:, CLEAREST], templates),
        )
        evidence = np.hstack([measured, *known])
        odds = np.where(sound, self._judges[level].odds(evidence), HOPELESS)
        candidates = Candidates(
            views, poses, evidence, odds, fits, np.fromiter(chain(*cells), object, len(views))
        )
        self._context.note(ROUNDS[level], candidates)
        self._examined[level].append(candidates)
        return candidates

    def examined(self, level: int) -> Candidates:
        return Candidates.join(self._examined[level])

    def best(self, candidates: Candidates, per_place: int, long_shots: int, min_odds: float) -> Candidates:
        """The best few of each object and place: all that are likely, and some that are not. Best first."""
        candidates = candidates[np.argsort(-self._merit(candidates), kind="stable")]
        objects, poses = self._templates.objects[candidates.views], candidates.poses
        ranks, _ = rank_by_place(objects, poses[:, :2, 2], self._reach(candidates))
        candidates = candidates[(ranks < per_place) & (candidates.odds > min_odds)]
        unlikely = np.argsort(-candidates.odds, kind="stable")[(candidates.odds > 0).sum() + long_shots :]
        return candidates[np.delete(np.arange(len(candidates)), unlikely)]

    def with_copies(self, candidates: Candidates, level: int) -> Candidates:
        """These, and the further copies that they lead to. Each vouches for its copies as a matcher would."""
        rows, poses, likeness = more_copies(candidates, self._templates, self._pyramid)
        if not len(rows):
            return candidates
        views, hulls = candidates.views[rows], self._templates.hulls
        self._support.add(self._templates.objects[views], boxes(hulls[views, 1], poses), VOUCHED * likeness)
        return Candidates.join([candidates, self.examine(level, views, poses)])

    def try_steeper(self, candidates: Candidates, level: int) -> Candidates:
        """Alignment stops short of a steep tilt, since its prior holds it back."""
        poses, leaning = steeper(candidates.poses)
        rows = np.flatnonzero(leaning & (candidates.fits < SETTLED))
        if not len(rows):
            return candidates
        return self._improved(candidates, self.examine(level, candidates.views[rows], poses[rows]), rows)[0]

    def try_neighbours(self, candidates: Candidates, level: int, hops: int) -> Candidates:
        """Walk from view to like view of the same object, for as long as the fit improves."""
        templates = self._templates
        walkers: Ints = np.arange(len(candidates))
        tried = set(zip(walkers.tolist(), candidates.views.tolist(), strict=True))
        for _ in range(hops):
            others = templates.neighbours[candidates.views[walkers]].tolist()
            steps = [
                (walker, slot, view)
                for walker, views in zip(walkers.tolist(), others, strict=True)
                for slot, view in enumerate(views)
                if view >= 0 and (walker, view) not in tried
            ]
            if not steps:
                break
            tried.update((walker, view) for walker, _, view in steps)
            rows, slots, views = np.array(steps).T.copy()
            poses = candidates.poses[rows] @ templates.turns[candidates.views[rows], slots]
            candidates, walkers = self._improved(candidates, self.examine(level, views, poses), rows)
        return candidates

    def _reach(self, candidates: Candidates) -> Floats:
        """How near two centres are to be one place: thin objects can stand close."""
        return 0.4 * radii(candidates.poses) * self._templates.girths[candidates.views]

    def _improved(self, candidates: Candidates, rivals: Candidates, rows: Ints) -> tuple[Candidates, Ints]:
        """`candidates`, each replaced by the best of its `rivals` that beats it; and which were replaced."""
        both, owners = Candidates.join([candidates, rivals]), np.append(np.arange(len(candidates)), rows)
        order = np.lexsort((-self._merit(both), owners))
        winners = order[np.searchsorted(owners[order], np.arange(len(candidates)))]
        return both[winners], np.flatnonzero(winners >= len(candidates))

    def _merit(self, candidates: Candidates) -> Floats:
        views, poses, query = candidates.views, candidates.poses, replace(self._context.query, objects=())
        liked = np.cos(turns(poses)) + 3 * wanted(views, poses, self._templates, query)
        fit = np.maximum(candidates.fits, 0) ** 2
        merit: Floats = np.minimum(candidates.odds, SURE) + FIT_WEIGHT * fit + TIE_WEIGHT * liked
        return merit
