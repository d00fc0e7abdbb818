"""From the trials to each object's score and threshold.

The shipped score was fitted on photographs, and pastes are far easier than those. So it counts as a
strong prior: the trials move it a little, unless they show wrong detections that it is sure of.
"""

import math

import numpy as np

from findling.calibration.pastes.notes import MISSED, Fit, Notes, Stray
from findling.shared.calibration import FALSE_HITS, Brief

OFFSET_SPREAD, SLOPE_SPREAD = 0.3, 0.05  # The prior's standard deviations, about 0 and 1.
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
        chances = 0.5 + 0.5 * np.tanh(inputs @ weights / 2)
        gradient = inputs.T @ (chances - labels) + precision @ (weights - shipped)
        weights = weights - np.linalg.solve(
            inputs.T * (chances * (1 - chances)) @ inputs + precision, gradient
        )
    return Fit(object, float(weights[0]), float(weights[1]), scenes)


def thresholds(notes: Notes, brief: Brief) -> dict[str, float]:
    """Each object's, in its own log-odds.

    All start from one level, which gives the rate of false hits that the user accepts. An object that
    pastes have flattered gains nothing by it, and one that was seen to make too many goes higher.
    """
    fits = {fit.object: fit for fit in notes.fits}
    level = math.log(_rate_at_even_odds(notes, brief) / brief.false_hits)
    least, spent = {object: max(level, rescored(fit, level)) for object, fit in fits.items()}, 0.0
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


def probability(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)


def _rate_at_even_odds(notes: Notes, brief: Brief) -> float:
    """False hits for each scene from shipped log-odds of 0 up. They thin by about e with each step."""
    searched = {fit.object: fit.scenes for fit in notes.fits}
    seen = sum(1 / searched[hit.object] for hit in notes.strays if not hit.on and hit.odds >= TAIL)
    scenes = sum(searched.values()) / len(searched)
    rate = (math.exp(TAIL) * seen * scenes + FALSE_HITS * PRIOR_SCENES) / (scenes + PRIOR_SCENES)
    # That generated backgrounds are harmless says nothing of the user's scenes.
    return rate if brief.backgrounds else max(rate, FALSE_HITS)
