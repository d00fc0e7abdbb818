"""A trial's scene: four pastes, each with another of the troubles that photographs bring."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from findling.shared.arrays import Bools, Bytes, Floats
from findling.shared.backgrounds import background
from findling.shared.geometry import translation
from findling.shared.pasting import paste, pose
from findling.shared.products import Scene
from findling.shared.views import View

SIZE = 640, 480
PLACES = np.array([[160, 120], [480, 120], [160, 360], [480, 360]])
TROUBLES = ("plain", "tilted", "relit", "partly hidden")

SIDES = 44, 220  # Of a paste's longer side, in pixels.
MOST_ZOOM = 1.8  # A small view is enlarged no further, and its pastes go down to half of that.
TILTS = 0.6, 0.85  # The foreshortening of a turn by 53 to 32 degrees.
HIDDEN = 0.2, 0.45


class Placement(NamedTuple):
    view: View
    trouble: str
    transform: Floats
    """3x3, from the view's pixels into the scene."""


def trial_scene(
    views: Sequence[View], backgrounds: Sequence[Bytes], rng: Generator
) -> tuple[Scene, list[Placement]]:
    """One view for each of the `TROUBLES`."""
    canvas = background(SIZE, backgrounds, rng)
    behind, placements = canvas.copy(), []
    for view, trouble, place in zip(views, TROUBLES, rng.permutation(PLACES), strict=True):
        transform = translation(*place + rng.uniform(-20, 20, 2)) @ _random_pose(view, trouble, rng)
        covered = paste(canvas, _relit(view, rng) if trouble == "relit" else view, transform)
        if trouble == "partly hidden":
            hidden = _one_side(covered, rng)
            canvas[hidden] = behind[::-1, ::-1][hidden]
        placements.append(Placement(view, trouble, transform))
    return Scene(_photographed(canvas, rng)), placements


def _random_pose(view: View, trouble: str, rng: Generator) -> Floats:
    largest = min(MOST_ZOOM, SIDES[1] / max(view.size))
    smallest = min(largest / 2, SIDES[0] / max(view.size))
    scale = smallest * (largest / smallest) ** rng.random()
    tilt = rng.uniform(*TILTS) if trouble == "tilted" else 1
    return pose(view, scale, rng.uniform(-180, 180), tilt, rng.uniform(0, 180))


def _relit(view: View, rng: Generator) -> View:
    """Dimmer or brighter, tinted, and lit from one side."""
    slant = _ramp(view.mask, rng) * rng.uniform(0, 0.6) / max(view.size)
    gain = np.exp(rng.uniform(-0.7, 0.3) + rng.normal(0, 0.08, 3) + (slant - slant.mean())[..., None])
    return replace(view, pixels=np.clip(view.pixels * gain, 0, 255).astype(np.uint8))


def _one_side(covered: Bools, rng: Generator) -> Bools:
    """The covered pixels beyond some line, with a margin that takes the object's rim too."""
    along = _ramp(covered, rng)
    line = np.quantile(along[covered], rng.uniform(*HIDDEN)) if covered.any() else -np.inf
    near: Bools = cv2.dilate(covered.view(np.uint8), np.ones((15, 15), np.uint8)) > 0
    hidden: Bools = near & (along < line)
    return hidden


def _ramp(mask: Bools, rng: Generator) -> Floats:
    """How far each of its pixels lies in a random direction."""
    (rows, columns), turn = mask.shape, rng.uniform(0, 2 * math.pi)
    ramp: Floats = np.add.outer(np.arange(rows) * math.sin(turn), np.arange(columns) * math.cos(turn))
    return ramp


def _photographed(canvas: Bytes, rng: Generator) -> Bytes:
    """With a lens's blur and a sensor's noise, so that no paste is its view's very pixels."""
    blurred = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.4, 1.1))
    noise = rng.uniform(1, 4) * rng.standard_normal(canvas.shape, np.float32)
    return np.asarray(np.clip(blurred + noise + 0.5, 0, 255), np.uint8)
