"""A closer look at each winner: which of its symmetric turns is meant, and whether it is a look-alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.geometry import rotation
from findling.shared.query import Query
from findling.verification import doubts
from findling.verification.candidates import Candidates, boxes, plausible, radii, turns
from findling.verification.mirrors import flipped
from findling.verification.occlusions import uncovered
from findling.verification.overlays import Overlay, overlay
from findling.verification.patches import patch_of, square_about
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
    "it may be a letter of a text",
    "it is mirrored",
)
WORTH_A_LOOK = 0.4, 0.22  # The least score, and the least closeness.
LOOSE = 0.35  # Below this closeness, too few edges agree to tell one colour from another object.
FIRM = 0.55  # From this closeness, a fit is worth a look for small differences.
CLOSE = 0.6  # Where gradients agree this well, single pixels do too.
AS_CLOSE = 0.08  # Copies whose closeness differs by less are equally sure.
ICON = 32  # Pixels a side.
SLACK = 20.0  # Errors of fewer grey levels are no flaw.
TIE = 2.0, 6000.0  # Within this factor and this sum, two turns are equally flawed.
# Of a square that is twice an icon's size: what lies clear of the icon.
_AROUND = np.pad(np.zeros((16, 16), np.bool_), 4, constant_values=True)


class _Finding(NamedTuple):
    pose: Floats
    fit: Overlay
    doubts: tuple[float, ...]
    mirrored: Overlay | None
    uncovered: tuple[Floats, Floats] | None


def scrutinised(
    winners: Candidates, scores: Floats, scene: Pyramid, templates: Templates, context: Context
) -> tuple[Candidates, Floats, Floats]:
    """The winners at their final poses, their final scores, and (n, DOUBTS) the chances that lowered them."""
    rows, look = (
        np.flatnonzero((scores > WORTH_A_LOOK[0]) & (winners.fits > WORTH_A_LOOK[1])),
        _Scrutiny(scene, templates, context.query),
    )
    findings = context.spread(lambda row: look(int(winners.views[row]), winners.poses[row]), rows.tolist())
    poses, agreement, fits = winners.poses.copy(), winners.agreement.copy(), winners.fits.copy()
    chances, mirrors = np.zeros((len(winners), len(DOUBTS))), [f.mirrored for f in findings if f.mirrored]
    for row, (pose, fit, doubted, mirrored, whole) in zip(rows, findings, strict=True):
        poses[row], agreement[row] = whole or (pose, fit.agreement.ravel())
        fits[row] = 1 if whole else fits[row]  # What is in sight fits exactly, so no other fit has a say.
        chances[row] = *doubted, _mirror_doubt(fit, mirrored, mirrors)
    scores = scores * (1 - chances).prod(axis=1)
    for view in np.flatnonzero(np.bincount(winners.views[rows]) > 1):
        copies = np.flatnonzero((winners.views[rows] == view) & (scores[rows] > 0.5))
        scores[rows[copies]] = _exact_first(scores[rows[copies]], [findings[copy].fit for copy in copies])
    return replace(winners, poses=poses, agreement=agreement, fits=fits), scores, chances


def _mirror_doubt(fit: Overlay, own: Overlay | None, mirrors: list[Overlay]) -> float:
    """One mirror image can draw several loose fits, of which only one leads to it. Its pose is in -x."""
    if fit.closeness > FIRM:
        mirrors = [own] if own else []
    near = (
        mirror
        for mirror in mirrors
        if np.hypot(*(mirror.pose[:2, 2] * (-1, 1) - fit.pose[:2, 2])) < 1.2 * radii(mirror.pose[None])[0]
    )
    return max((doubts.mirrored(fit.closeness, mirror.closeness) for mirror in near), default=0.0)


def _exact_first(scores: Floats, copies: list[Overlay]) -> Floats:
    """Of equally close copies of a view, the one that is least turned and relit gets the best score."""
    if len(copies) < 2:
        return scores
    closeness = np.array([copy.closeness for copy in copies])
    departures = [abs(turns(copy.pose[None])[0]) + copy.colour_shift / 50 for copy in copies]
    first = np.argmin(np.where(closeness > closeness[scores.argmax()] - AS_CLOSE, departures, np.inf))
    ranked: Floats = np.minimum(scores, scores.max() - 1e-5)
    ranked[first] = scores.max()
    return ranked


class _Scrutiny:
    def __init__(self, scene: Pyramid, templates: Templates, query: Query) -> None:
        self._scene, self._templates, self._query = scene, templates, query

    def __call__(self, view: int, pose: Floats) -> _Finding:
        templates = self._templates
        # Beside a grey picture, colours say nothing of what is hidden or different.
        scene = self._scene.without_colour() if templates.is_grey_picture(view) else self._scene
        fit = self._refitted(scene, view, pose, STEPS[FINE] * int(templates.levels[FINE].flat[view]))
        if fit.closeness > FIRM:
            fit = self._best_turn(scene, view, fit)
        chances = (
            doubts.recoloured(fit) if scene.coloured and fit.closeness > LOOSE else 0,
            self._detail_doubt(view, fit),
            doubts.hollow(fit) if templates.cropped[view] else 0,
            self._letter_doubt(view, fit),
        )
        mirrored = flipped(scene, templates, view, fit)
        return _Finding(self._final_pose(view, fit), fit, chances, mirrored, self._uncovered(view, fit))

    def _uncovered(self, view: int, fit: Overlay) -> tuple[Floats, Floats] | None:
        """The pose and the agreement of a plain part that proves to be partly hidden."""
        templates = self._templates
        is_plain = templates.levels[FINE].flat[view] and templates.sizes[view].max() > ICON
        if not is_plain or self._query.fixed_scale or not (found := uncovered(self._scene, fit)):
            return None
        pose = max(found.poses, key=lambda pose: self._liking(view, pose))
        return pose, found.agreement(fit, pose).ravel()

    def _detail_doubt(self, view: int, fit: Overlay) -> float:
        templates = self._templates
        if (
            templates.sizes[view].max() <= ICON
            and templates.outlined[view]
            and not templates.levels[FINE].flat[view]
        ):
            return doubts.redrawn(fit)
        return doubts.reworded(fit) if fit.closeness > FIRM else 0

    def _letter_doubt(self, view: int, fit: Overlay) -> float:
        templates, pose = self._templates, fit.pose[None]
        if templates.sizes[view].max() > ICON or not templates.outlined[view]:
            return 0
        (box,) = boxes(templates.hulls[[view], 1], pose)
        square = square_about(box[:2] + box[2:] / 2, box[2:].max(), len(_AROUND))
        around = patch_of(self._scene, square, len(_AROUND))[..., 0][_AROUND]
        return doubts.lettering(
            fit, radii(pose)[0] / templates.given_radii[view], np.degrees(turns(pose)[0]), around
        )

    def _final_pose(self, view: int, fit: Overlay) -> Floats:
        if fit.gradients < CLOSE:
            return fit.pose
        templates, rigid = self._templates, self._query.fixed_scale is not None
        return polished(self._scene, templates.marks[view], templates.frames[view], fit.pose, rigid)

    def _refitted(self, scene: Pyramid, view: int, pose: Floats, steps: int) -> Overlay:
        (pose,), (rigid,) = made_rigid(np.array([view]), pose[None], self._templates, self._query)
        fit = overlay(scene, self._templates, FINE, view, pose, steps, rigid)
        return fit if not steps or plausible(fit.pose[None])[0] else self._refitted(scene, view, pose, 0)

    def _best_turn(self, scene: Pyramid, view: int, fit: Overlay) -> Overlay:
        """Of a symmetric view's turns, the one that a notch or a mark shows. If none does, the smallest."""
        if not len(options := own_turns(fit)):
            return fit
        smallest = max(options, key=lambda turn: self._liking(view, fit.pose @ rotation(-turn)))
        starts = [
            fit.pose @ rotation(-turn) for turn in sorted({smallest, *likely_turns(fit, options)} - {0})
        ]
        fits = [fit, *(self._refitted(scene, view, start, STEPS[FINE]) for start in starts)]
        fits = [one for one in fits if one.closeness > fit.closeness - AS_CLOSE]
        flaws = np.array(list(map(_flaws, fits)))
        tied = [one for one, flaw in zip(fits, flaws, strict=True) if flaw <= TIE[0] * flaws.min() + TIE[1]]
        return max(tied, key=lambda one: self._liking(view, one.pose))

    def _liking(self, view: int, pose: Floats) -> float:
        poses, query = pose[None], Query(angle=self._query.angle)
        return float((np.cos(turns(poses)) + 3 * wanted(np.array([view]), poses, self._templates, query))[0])


def _flaws(fit: Overlay) -> float:
    """The sum of squares of the plain errors, wherever the view has material."""
    solid = (fit.cover > 0.85) | (fit.weights > 0.25)
    return float((np.maximum(np.sqrt((fit.errors[:, solid] ** 2).sum(axis=0)) - SLACK, 0) ** 2).sum())
