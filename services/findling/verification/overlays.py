"""One winner's view laid over its place in the scene, as small pictures for a closer look."""

from dataclasses import dataclass

import numpy as np

from findling.shared.arrays import Floats
from findling.shared.geometry import scaling, translation
from findling.verification.alignment import align
from findling.verification.evidence import closeness, measure
from findling.verification.pyramid import Pyramid
from findling.verification.templates import PLANES, Templates


@dataclass(frozen=True, eq=False)
class Overlay:
    pose: Floats
    to_figure: Floats
    """3x3, from the pictures below into the figure's frame."""
    view: Floats
    """(3, rows, columns) Y, Cr and Cb."""
    seen: Floats
    """The same of the scene."""
    light: Floats
    """(3, 2) the gain and offset that take `view` to `seen`."""
    weights: Floats
    """(rows, columns) 0 beyond the object, and beyond the scene."""
    cover: Floats
    """By the figure, if it has an outline."""
    agreement: Floats
    gradients: float
    """How well they agree, up to 1."""
    closeness: float

    @property
    def errors(self) -> Floats:
        """(3, rows, columns) what the light does not explain."""
        errors: Floats = self.seen - self.light[:, :1, None] * self.view - self.light[:, 1:, None]
        return errors

    @property
    def colour_shift(self) -> float:
        """How far the mean colour in the scene is from the view's, in grey levels."""
        shift = ((self.seen - self.view) * self.weights).sum(axis=(1, 2)) / (self.weights.sum() + 1e-6)
        return float(np.linalg.norm(shift))


def overlay(
    scene: Pyramid, templates: Templates, level: int, view: int, pose: Floats, steps: int, rigid: bool = False
) -> Overlay:
    """After up to so many `steps` of alignment."""
    grids = templates.levels[level]
    views, rigidity = np.array([view], np.int64), np.array([rigid])
    aligned = align(scene, grids, views, np.array([pose]), steps, rigidity)
    (evidence,), agreement = measure(grids, views, aligned)
    (_, columns, rows), (left, top, spacing) = grids.layout[view], grids.lattice[view]
    template, patch = aligned.cells.reshape(2, PLANES, rows, columns)
    to_figure = translation(left - spacing / 2, top - spacing / 2) @ scaling(spacing, spacing)
    fits = float(evidence[0]), float(closeness(evidence, templates.outlined[view]))
    pictures = template[:3], patch[:3], aligned.lights[0], patch[3], template[4]
    return Overlay(aligned.poses[0], to_figure, *pictures, agreement.reshape(rows, columns), *fits)
