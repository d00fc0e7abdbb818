"""What the caller wants from a scene. Stages may use it to do less work; the pipeline enforces it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.negatives import is_negative
from findling.shared.products import Detection, Detections

# A measured pose may lie this far outside a range and still count as inside.
SCALE_SLACK, ANGLE_SLACK = 1.03, 2.0


@dataclass(frozen=True)
class Query:
    min_score: float | None = None
    """Report detections from this score up, in place of the verifier's threshold. It only filters."""
    saliency_map: bool = False
    """Have encoding return its saliency map."""
    region: Box | None = None
    """Where an object's centre lies."""
    scale: tuple[float, float] | None = None
    """The least and the greatest scale. If they are equal, the fit is rigid."""
    angle: tuple[float, float] | None = None
    """Degrees, counter-clockwise from the first to the second: (170, -170) is 20 degrees wide."""
    objects: tuple[str, ...] = ()
    """Report only these; none means all."""
    most: int | None = None
    """Report only the best so many."""
    mirror: bool = False
    """Also find mirror images."""
    ignore_colour: bool = False
    """Go by shape and texture alone, whether light on dark or dark on light."""
    negatives: bool = False
    """Also report what negatives have won, so that a tracker can keep off it."""

    def __post_init__(self) -> None:
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"the minimum score must be from 0 to 1, not {self.min_score}")
        if self.region and not (all(map(math.isfinite, self.region)) and min(self.region[2:]) > 0):
            raise InputError(f"a region must have a width and a height, and {tuple(self.region)} has not")
        if self.scale and not 0 < self.scale[0] <= self.scale[1] < math.inf:
            raise InputError(f"scales must be positive, and the least first, not {self.scale}")
        if self.angle and not all(map(math.isfinite, self.angle)):
            raise InputError(f"angles must be finite, not {self.angle}")
        if self.most is not None and self.most < 1:
            raise InputError(f"the most detections must be 1 or more, not {self.most}")

    @property
    def fixed_scale(self) -> float | None:
        return self.scale[0] if self.scale and self.scale[0] == self.scale[1] else None

    def allows_pose(
        self, scales: Floats, angles: Floats, slack: tuple[float, float] = (SCALE_SLACK, ANGLE_SLACK)
    ) -> Bools:
        """Which poses are in range, give or take a factor and some degrees."""
        allowed = np.ones(np.shape(scales), np.bool_)
        if self.scale:
            allowed &= (self.scale[0] / slack[0] <= scales) & (scales <= self.scale[1] * slack[0])
        if self.angle and (span := self.angle[1] - self.angle[0]) < 360:
            allowed &= (angles - self.angle[0] + slack[1]) % 360 <= span % 360 + 2 * slack[1]
        return allowed

    def allows_centre(self, centres: Floats, slack: Floats | float = 0) -> Bools:
        """Which of (n, 2) centres are in the region, give or take some pixels."""
        if self.region is None:
            return np.ones(len(centres), np.bool_)
        beyond = np.abs(centres - self.region.center) - np.array(self.region[2:]) / 2
        allowed: Bools = beyond.max(axis=1) <= slack
        return allowed

    def select(self, detections: Detections) -> Detections:
        """Those that were asked for. By default, what a negative has won is not among them."""
        if not self.negatives:
            detections = tuple(_naming_no_negative(d) for d in detections if not is_negative(d.object))
        scales, angles, *centre = (
            np.array([(d.scale, d.angle, *d.center) for d in detections]).reshape(-1, 4).T
        )
        allowed = self.allows_pose(scales, angles) & self.allows_centre(np.column_stack(centre))
        wanted = (not self.objects or detection.object in self.objects for detection in detections)
        return tuple(d for d, *fits in zip(detections, allowed, wanted, strict=True) if all(fits))[
            : self.most
        ]


def _naming_no_negative(detection: Detection) -> Detection:
    """A near tie with one stays `ambiguous`."""
    rival = detection.runner_up
    return replace(detection, runner_up=None) if rival and is_negative(rival.object) else detection
