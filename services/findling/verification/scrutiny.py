"""A closer look at each winner: which of its symmetric turns is meant, and whether it is a look-alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.geometry import rotation
from findling.shared.query import Query
from findling.verification import doubts
from findling.verification.candidates import Candidates, plausible, turns
from findling.verification.mirrors import flipped_closeness
from findling.verification.overlays import Overlay, overlay
from findling.verification.polish import polished
from findling.verification.pyramid import Pyramid
from findling.verification.rounds import FINE, STEPS
from findling.verification.symmetry import likely_turns, own_turns
from findling.verification.templates import Templates
from findling.verification.wishes import made_rigid, wanted

DOUBTS = (
    "a part has another colour",
    "a detail differs",
    "only its surroundings fit",
    "it is a mirror image",
)
WORTH_A_LOOK = 0.25  # The least score.
FIRM = 0.55  # From this closeness, a fit is worth a look for small differences.
CLOSE = 0.6  # Where gradients agree this well, single pixels do too.
SLACK = 20.0  # Errors of fewer grey levels are no flaw.
TIE = 2.0, 6000.0  # Within this factor and this sum, two turns are equally flawed.


def scrutinised(
    winners: Candidates, scores: Floats, scene: Pyramid, templates: Templates, context: Context
) -> tuple[Candidates, Floats]:
    """The winners at their final poses, and (n, DOUBTS) for each."""
    poses, agreement, chances = (
        winners.poses.copy(),
        winners.agreement.copy(),
        np.zeros((len(winners), len(DOUBTS))),
    )
    rows, look = np.flatnonzero(scores > WORTH_A_LOOK).tolist(), _Scrutiny(scene, templates, context.query)
    for row, finding in zip(
        rows, context.spread(lambda row: look(int(winners.views[row]), poses[row]), rows), strict=True
    ):
        poses[row], agreement[row], chances[row] = finding
    return replace(winners, poses=poses, agreement=agreement), chances


class _Finding(NamedTuple):
    pose: Floats
    agreement: Floats
    doubts: tuple[float, ...]
    """One chance for each of `DOUBTS`."""


class _Scrutiny:
    def __init__(self, scene: Pyramid, templates: Templates, query: Query) -> None:
        self._scene, self._templates, self._query = scene, templates, query

    def __call__(self, view: int, pose: Floats) -> _Finding:
        # Beside a grey picture, colours say nothing of what is hidden or different.
        scene = self._scene.without_colour() if self._templates.is_grey_picture(view) else self._scene
        one = self._refitted(scene, view, pose, 1)
        if one.closeness > FIRM:
            one = self._best_turn(scene, view, one)
        chances = (
            doubts.recoloured(one) if scene.coloured else 0,
            doubts.reworded(one) if one.closeness > FIRM else 0,
            doubts.hollow(one) if self._templates.cropped[view] else 0,
            doubts.mirrored(one.closeness, flipped_closeness(scene, self._templates, view, one)),
        )
        return _Finding(self._final_pose(view, one), one.agreement.ravel(), chances)

    def _final_pose(self, view: int, one: Overlay) -> Floats:
        if one.evidence[0] < CLOSE:
            return one.pose
        templates, rigid = self._templates, self._query.fixed_scale is not None
        return polished(self._scene, templates.marks[view], templates.frames[view], one.pose, rigid)

    def _refitted(self, scene: Pyramid, view: int, pose: Floats, steps: int) -> Overlay:
        (pose,), (rigid,) = made_rigid(np.array([view]), pose[None], self._templates, self._query)
        one = overlay(scene, self._templates.levels[FINE], view, pose, steps, rigid)
        return one if not steps or plausible(one.pose[None])[0] else self._refitted(scene, view, pose, 0)

    def _best_turn(self, scene: Pyramid, view: int, one: Overlay) -> Overlay:
        """Of a symmetric view's turns, the one that a notch or a mark shows. If none does, the smallest."""
        if not len(options := own_turns(one)):
            return one
        smallest = max(options, key=lambda turn: self._liking(view, one.pose @ rotation(-turn)))
        others = sorted({smallest, *likely_turns(one, options)} - {0})
        fits = [
            one,
            *(self._refitted(scene, view, one.pose @ rotation(-turn), STEPS[FINE]) for turn in others),
        ]
        flaws = np.array(list(map(_flaws, fits)))
        tied = [fit for fit, flaw in zip(fits, flaws, strict=True) if flaw <= TIE[0] * flaws.min() + TIE[1]]
        return max(tied, key=lambda fit: self._liking(view, fit.pose))

    def _liking(self, view: int, pose: Floats) -> float:
        poses, query = pose[None], Query(angle=self._query.angle)
        return float((np.cos(turns(poses)) + 3 * wanted(np.array([view]), poses, self._templates, query))[0])


def _flaws(one: Overlay) -> float:
    """The sum of squares of the plain errors, wherever the view has material."""
    solid = (one.cover > 0.85) | (one.weights > 0.25)
    return float((np.maximum(np.sqrt((one.errors[:, solid] ** 2).sum(axis=0)) - SLACK, 0) ** 2).sum())
