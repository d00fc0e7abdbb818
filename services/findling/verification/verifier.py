"""The default verifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.context import Context
from findling.shared.model import Model
from findling.shared.networks import Network
from findling.shared.notes import FATES
from findling.shared.products import Detections, Hypotheses, Scene
from findling.shared.scoring import calibrated, probability
from findling.shared.stages import Product
from findling.shared.views import EnrolledView
from findling.verification.candidates import Candidates, starting_poses
from findling.verification.competition import contest
from findling.verification.extents import voted_boxes
from findling.verification.judges import (
    ROUNDS,
    Judge,
    contest_odds,
    shipped_judges,
    shipped_version,
)
from findling.verification.layout import check_model
from findling.verification.pyramid import build_pyramid
from findling.verification.report import Winners, reported
from findling.verification.rounds import COARSE, FINE, MIDDLE, Rounds
from findling.verification.scrutiny import scrutinised
from findling.verification.sketches.strokes import compile_sketches
from findling.verification.sketches.verifier import with_sketches
from findling.verification.strangers import kept_share, lone_evidence, wariness
from findling.verification.templates import Templates, compile_templates
from findling.verification.verdicts import Verdicts
from findling.verification.wishes import worth_trying


@dataclass(frozen=True)
class DenseVerifier:
    reads: ClassVar[tuple[Product, ...]] = ("scene", "hypotheses")
    learns_from: ClassVar[tuple[Product, ...]] = ()
    takes_sketches: ClassVar[bool] = True

    threshold: float = 0.5
    """The least score that is reported, unless the query says otherwise."""
    middle_shots: int = 32
    """How many unlikely candidates get a second round, beside all the likely ones."""
    fine_shots: int = 11
    """How many get a third."""
    min_odds: float = -5.0
    """No candidate goes on with lower log-odds."""
    hops: int = 3
    """How far a candidate may walk from its view through like ones."""
    wary_up_to: int = 2
    """In a catalog of up to so many objects, loose fits are judged again, as they may be strangers."""

    @property
    def version(self) -> str:
        return f"2-{shipped_version()}"

    def compile(self, views: Sequence[EnrolledView], context: Context) -> Model:
        photos, sketches = ([one.view for one in views if one.view.sketch == kind] for kind in (False, True))
        dense = compile_templates(photos, context) | shipped_judges() if photos else {}
        return Model(dense | compile_sketches(sketches))

    def verify(self, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context) -> Detections:
        return with_sketches(self._verify, self.threshold, scene, hypotheses, model, context)

    def _verify(self, scene: Scene, hypotheses: Hypotheses, model: Model, context: Context) -> Detections:
        model.opened(check_model)
        templates, judges = model.opened(Templates), [Judge.named(name, model.arrays) for name in ROUNDS]
        pyramid, query = build_pyramid(scene), context.query
        views, poses = starting_poses(hypotheses, templates)
        tried = worth_trying(views, poses, templates, query)
        rounds = Rounds(pyramid, hypotheses, templates, judges, context)
        finalists = self._finalists(rounds, views[tried], poses[tried])
        winners, rivals, kept = contest(finalists, templates, FINE)
        context.note("contest", winners)

        odds = contest_odds(winners.evidence, model.arrays)
        context.note("lone", lone := lone_evidence(finalists.evidence[kept], winners, odds, templates))
        names = [templates.names[object] for object in templates.objects[winners.views]]
        odds, thresholds = calibrated(odds, names, model, self.threshold)
        looked_at, scores, doubts = scrutinised(winners, probability(odds), pyramid, templates, context)
        # After scrutiny, which may find that a loose fit is a close one that is partly hidden.
        wary = wariness(lone, looked_at.fits, Network.named("lone", model.arrays))
        wary *= len(templates.names) <= self.wary_up_to
        scores = scores * kept_share(odds, wary)
        least = thresholds if query.min_score is None else np.full(len(scores), query.min_score)
        context.answer(
            FATES, lambda: Verdicts(context, model, judges, scene.size).fates(scores, least, doubts, wary)
        )
        boxes = voted_boxes(looked_at, rounds.examined(MIDDLE), templates)
        return reported(Winners(looked_at, boxes, rivals, scores), least, templates, scene.size)

    def _finalists(self, rounds: Rounds, views: Ints, poses: Floats) -> Candidates:
        coarse = rounds.best(rounds.examine(COARSE, views, poses), 2, self.middle_shots, self.min_odds)
        middle = rounds.examine(MIDDLE, coarse.views, coarse.poses)
        middle = rounds.best(middle, 1, self.fine_shots, self.min_odds)
        middle = rounds.best(rounds.with_copies(middle, MIDDLE), 1, self.fine_shots, self.min_odds)
        middle = rounds.try_neighbours(rounds.try_steeper(middle, MIDDLE), MIDDLE, self.hops)
        return rounds.best(
            rounds.examine(FINE, middle.views, middle.poses), 1, self.fine_shots, self.min_odds
        )
