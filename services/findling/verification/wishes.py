"""What a query changes in verification.

Candidates that it rules out still compete with those that it wants, and are dropped only at the end.
Otherwise a turned arrow would be forced upright, and a look-alike would take a wanted object's name.
"""

import numpy as np

from findling.shared.arrays import Bools, Floats, Ints
from findling.shared.geometry import box_overlaps
from findling.shared.query import Query
from findling.verification.candidates import boxes, radii, turns
from findling.verification.templates import Templates

ROUGH = 1.5, 30  # How far off a hypothesis's scale and degrees can be.
ALIGNED = 1.12, 4  # The same, once it is aligned.


def wanted(
    views: Ints, poses: Floats, templates: Templates, query: Query, slack: tuple[float, float] = ALIGNED
) -> Bools:
    sizes = radii(poses)
    allowed = query.allows_pose(sizes / templates.given_radii[views], -np.degrees(turns(poses)), slack)
    if query.objects:
        allowed &= np.isin(templates.names, query.objects)[templates.objects[views]]
    return allowed & query.allows_centre(poses[:, :2, 2], sizes)


def worth_trying(views: Ints, poses: Floats, templates: Templates, query: Query) -> Bools:
    """The starting poses that may be wanted, and their rivals."""
    chosen = wanted(views, poses, templates, query, ROUGH)
    if not chosen.all():
        places = boxes(templates.hulls[views, 0], poses)
        chosen[~chosen] = (box_overlaps(places[~chosen], places[chosen]) > 0.3).any(axis=1)
    return chosen


def made_rigid(views: Ints, poses: Floats, templates: Templates, query: Query) -> tuple[Floats, Bools]:
    """The poses, with the wanted ones made to only shift and turn if the scale is fixed; and which are."""
    if query.fixed_scale is None:
        return poses, np.zeros(len(views), np.bool_)
    turn, rigid = np.exp(1j * turns(poses)) * query.fixed_scale * templates.given_radii[views], poses.copy()
    rigid[:, 0, 0] = rigid[:, 1, 1] = turn.real
    rigid[:, 0, 1], rigid[:, 1, 0], rigid[:, 2, :2] = -turn.imag, turn.imag, 0
    chosen = wanted(views, poses, templates, query)
    return np.where(chosen[:, None, None], rigid, poses), chosen
