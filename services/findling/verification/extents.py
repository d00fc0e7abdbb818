"""The box of a candidate's whole object."""

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.geometry import box_overlaps
from findling.verification.candidates import Candidates, boxes
from findling.verification.templates import Templates

FIRM_FIT = 0.55  # A plain crop that is less close than this was found without its corners.
VOTES = (0.35, 0.6), (0.7, 0.0)  # At these closenesses, the other fits have this much of the say.
SAME_PLACE = 0.3  # The overlap (IoU) of those that vote.


def found_boxes(candidates: Candidates, templates: Templates) -> Floats:
    """(n, 4) around each posed view, unclipped."""
    loose = candidates.fits < FIRM_FIT
    return boxes(templates.hulls[candidates.views, loose.astype(np.intp)], candidates.poses)


def voted_boxes(winners: Candidates, tried: Candidates, templates: Templates) -> Floats:
    """The same where a view fits. From a side that no view shows, all the fits of the place know better."""
    own, others = found_boxes(winners, templates), found_boxes(tried, templates)
    worth = np.exp(tried.odds / 2) * others[:, 2] * others[:, 3]  # A small fit is often only a part.
    for row in np.flatnonzero(winners.fits < VOTES[0][1]):
        alike = templates.objects[tried.views] == templates.objects[winners.views[row]]
        votes = worth * alike * (box_overlaps(own[[row]], others)[0] > SAME_PLACE)
        if votes.any():
            own[row] += np.interp(winners.fits[row], *VOTES) * (votes @ others / votes.sum() - own[row])
    return own
