"""From the trials to each object's score and threshold.

The shipped score was fitted on photographs, which pastes resemble only in part. So it counts as a
strong prior: the trials move it a little, unless they show wrong detections that it is sure of.
"""

import math

import numpy as np

from findling.calibration.pastes.notes import MISSED, Fit, Notes, Stray
from findling.shared.calibration import FALSE_HITS, Brief
from findling.shared.scoring import probability

OFFSET_SPREAD, SLOPE_SPREAD = 0.2, 0.03  # The prior's standard deviations, about 0 and 1.
NEWTON_STEPS = 12

TAIL = -1.5  # False hits are counted from these log-odds up, since too few reach a threshold.
PRIOR_SCENES = 150  # The shipped threshold's rate of false hits counts as if seen in this many.
CLEARANCE = 0.25  # Of a threshold over the false hit that it must shut out, in log-odds.


def fit_score(object: str, notes: Notes, scenes: int) -> Fit:
    """Logistic regression of right against wrong on the shipped log-odds, at its most probable."""
    right = [paste.odds for paste in notes.pastes if paste.object == object and paste.odds > MISSED]
    wrong = [stray.odds for stray in notes.strays if stray.object == object]
    inputs = np.column_stack([np.ones(len(right) + len(wrong)), right + wrong])
    labels = np.arange(len(inputs)) < len(right)
    shipped, precision = np.array([0.0, 1.0]), np.diag([OFFSET_SPREAD**-2, SLOPE_SPREAD**-2])
    weights = shipped
    for _ in range(NEWTON_STEPS):
        chances = probability(inputs @ weights)
        gradient = inputs.T @ (chances - labels) + precision @ (weights - shipped)
        weights = weights - np.linalg.solve(
            inputs.T * (chances * (1 - chances)) @ inputs + precision, gradient
        )
    return Fit(object, float(weights[0]), float(weights[1]), scenes)


def thresholds(notes: Notes, brief: Brief) -> dict[str, float]:
    """Each object's, in its own log-odds.

    It gives the object an equal share of the false hits that the user accepts, by an estimate of its
    rate. Then it is raised for as long as more than those were in fact seen.
    """
    fits, spent = {fit.object: fit for fit in notes.fits}, 0.0
    least = {object: rescored(fit, _level(fit, notes, brief)) for object, fit in fits.items()}
    for hit in sorted(false_hits(notes), key=lambda hit: -hit.odds):
        if hit.odds >= least[hit.object]:
            if spent + 1 / fits[hit.object].scenes <= brief.false_hits:
                spent += 1 / fits[hit.object].scenes
            else:
                least[hit.object] = hit.odds + CLEARANCE
    return least


def false_hits(notes: Notes) -> list[Stray]:
    """The detections on backgrounds, with their fitted log-odds."""
    fits = {fit.object: fit for fit in notes.fits}
    return [one._replace(odds=rescored(fits[one.object], one.odds)) for one in notes.strays if not one.on]


def rescored(fit: Fit, odds: float) -> float:
    return fit.offset + fit.slope * odds


def _level(fit: Fit, notes: Notes, brief: Brief) -> float:
    """The shipped log-odds that give an object its share. False hits thin by about e with each step."""
    seen = sum(hit.object == fit.object and not hit.on and hit.odds >= TAIL for hit in notes.strays)
    # At log-odds of 0, and if all objects made as many.
    measured = seen * math.exp(TAIL) * len(notes.fits)
    rate = (measured + FALSE_HITS * PRIOR_SCENES) / (fit.scenes + PRIOR_SCENES)
    # Only the user's own backgrounds can show an object to be safer, and each counts once.
    safest = FALSE_HITS * PRIOR_SCENES / (len(brief.backgrounds) + PRIOR_SCENES)
    return math.log(max(rate, safest) / brief.false_hits)
