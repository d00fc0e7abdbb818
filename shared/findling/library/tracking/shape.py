"""How an object has grown, stretched and turned: Lucas-Kanade on its cells, against their running mean."""

import math

import numpy as np

from findling.library.tracking.cells import Frame, describe
from findling.shared.arrays import Floats
from findling.shared.geometry import rotation, scaling, translation

# The change by which each slope is measured: cells across and down, log scale, log stretch, degrees.
PROBES = np.array([0.3, 0.3, 0.06, 0.06, 4.0])
# Against each change, as a share of the evidence for it. Texture that slides over a turning object looks
# like a stretch, so that is held back most.
STIFFNESS = np.array([0.0, 0.0, 0.03, 2.0, 0.15])


def changed(pose: Floats, change: Floats) -> Floats:
    """`pose` after a change in the terms of `PROBES`. Its axes stay at right angles."""
    across, down, growth, stretch, turn = change.tolist()
    moved: Floats = pose @ translation(across, down)
    axes = scaling(math.exp(growth + stretch), math.exp(growth - stretch))
    moved[:2, :2] = rotation(turn)[:2, :2] @ moved[:2, :2] @ axes[:2, :2]
    return moved


class Shape:
    def __init__(self, frame: Frame, pose: Floats, shape: tuple[int, int]) -> None:
        self._shape = shape
        down, across = (np.linspace(-1, 1, side) for side in shape)
        self._taper = np.clip(1.4 - np.hypot(down[:, None], across), 0, 0.4).astype(np.float32)[..., None]
        self._basis = self._measured(frame, pose)

    def learn(self, frame: Frame, pose: Floats, share: float) -> None:
        self._basis += share * (self._measured(frame, pose) - self._basis)

    def change(self, frame: Frame, pose: Floats) -> Floats:
        """What makes `pose` fit better. The less the cells are like their mean, the less it is."""
        normal = self._basis @ self._basis.T
        normal += np.diag(np.r_[0, STIFFNESS] * normal.diagonal() + 1e-3)
        fitted = np.linalg.solve(normal, self._basis @ self._cells(frame, pose))
        change: Floats = -PROBES * np.clip(fitted[1:] / max(fitted[0], 0.7), -1, 1)
        return change

    def _measured(self, frame: Frame, pose: Floats) -> Floats:
        """The cells, and their slope for each probe."""
        slopes = [
            (self._cells(frame, changed(pose, probe)) - self._cells(frame, changed(pose, -probe))) / 2
            for probe in np.diag(PROBES)
        ]
        return np.array([self._cells(frame, pose), *slopes])

    def _cells(self, frame: Frame, pose: Floats) -> Floats:
        cells = describe(frame.window(pose, self._shape))
        tapered: Floats = ((cells - cells.mean(axis=(0, 1))) * self._taper).ravel()
        return tapered
