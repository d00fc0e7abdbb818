"""Enrolment: a view goes through encoding as it may appear in a scene.

Jets tolerate little tilt, need a few pixels each, and see the backdrop near an object's rim. It is
cheaper to allow for all that once, here, than in every scene. An encoder that needs other variants is an
`Enroller`, and makes them itself.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from findling.pipeline.operators import Operator
from findling.shared.arrays import Bools, Floats
from findling.shared.context import Context
from findling.shared.geometry import Box, project, rotation, scaling, translation, warp
from findling.shared.products import Features, Scene
from findling.shared.stages import Enroller
from findling.shared.views import EnrolledView, View

VERSION = "1"
MARGIN = 16  # Pixels of backdrop around a variant.
SMALLEST_SIDE = 96  # A smaller view is enlarged to about this size, to have some points at all.
LONGEST_SIDE = 2400  # A turned strip needs a canvas that grows with the square of its length.
MOST_POINTS = 1000  # For each variant, and for all of a small view's together.
PIXELS_PER_POINT = 5  # A large view keeps more.
NOVELTY = 0.15  # A point is dropped when an earlier one has a jet within this share of its squared length.


class Variant(NamedTuple):
    backdrop: int
    """A grey level."""
    zoom: float = 1.0
    tilt: float = 1.0
    """The foreshortening of a turn out of the picture's plane."""
    axis: float = 0.0
    """The direction of that foreshortening, in degrees."""


VARIANTS = (
    Variant(backdrop=128),
    Variant(backdrop=30, zoom=1.5),
    Variant(backdrop=220, zoom=0.7),
    *(Variant(grey, zoom=1.1, tilt=0.5, axis=30 * n) for n, grey in enumerate([60, 170, 90, 200, 128, 40])),
)


def enrol(view: View, encoder: Operator | None, segmenter: Operator | None, context: Context) -> EnrolledView:
    features = regions = None
    if encoder and isinstance(encoder.implementation, Enroller):
        features = encoder.implementation.enrol(view, context)
    elif encoder:
        parts = context.spread(lambda variant: _encode(view, variant, encoder, context), VARIANTS)
        features = _merged(parts, max(MOST_POINTS, int(view.mask.sum()) // PIXELS_PER_POINT))
    if segmenter:
        regions = segmenter.run({"scene": Scene(view.pixels)}, None, context)
    return EnrolledView(view, features, regions)


def _encode(view: View, variant: Variant, encoder: Operator, context: Context) -> Features:
    """The variant's points that lie on the object, in the view's own pixels."""
    scene, transform = _render(view, variant)
    found: Features = encoder.run({"scene": scene}, None, context)
    back = np.linalg.inv(transform)
    # An orientation is a gradient, and gradients go back by the transpose.
    direction = np.column_stack([np.cos(found.angles), np.sin(found.angles)]) @ transform[:2, :2]
    in_view = replace(
        found,
        points=project(back, found.points).astype(np.float32),
        scales=(found.scales * math.sqrt(np.linalg.det(back))).astype(np.float32),
        angles=np.arctan2(direction[:, 1], direction[:, 0]).astype(np.float32),
    )
    return in_view[_on_object(in_view.points, view.mask)]


def _render(view: View, variant: Variant) -> tuple[Scene, Floats]:
    """The variant as a scene, and the transform from the view into it."""
    enlargement = max(1, SMALLEST_SIDE / math.sqrt(view.mask.size))
    zoom = variant.zoom * min(enlargement, LONGEST_SIDE / max(view.size))
    shape = scaling(zoom * variant.tilt, zoom) @ rotation(variant.axis)
    box = Box.around(project(shape, Box(0, 0, *view.size).corners))
    transform = translation(MARGIN - box.x, MARGIN - box.y) @ shape
    pixels = np.full_like(view.pixels, variant.backdrop)
    cv2.copyTo(view.pixels, view.mask.view(np.uint8), pixels)
    framed = cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[variant.backdrop] * 3)
    size = math.ceil(box.width) + 2 * MARGIN, math.ceil(box.height) + 2 * MARGIN
    return Scene(warp(framed, transform @ translation(-1, -1), size, cv2.BORDER_REPLICATE)), transform


def _on_object(points: Floats, mask: Bools) -> Bools:
    framed = np.pad(mask, 1)
    x, y = np.clip(points + 1, 0, np.array(framed.shape[::-1]) - 1).astype(int).T
    inside: Bools = framed[y, x]
    return inside


def _merged(parts: list[Features], most: int) -> Features:
    """The points of all variants, less those that an earlier variant has; the most useful first."""
    kept, turns = parts[0][:0], []
    for number, part in enumerate(parts):
        # Coarse points are seen from farther away, and the plain variant is the likeliest.
        part = part[np.argsort(-part.saliency * np.sqrt(part.scales), kind="stable")[:MOST_POINTS]]
        lengths, known = (part.jets**2).sum(axis=1), (kept.jets**2).sum(axis=1)
        nearest = (known - 2 * part.jets @ kept.jets.T).min(axis=1, initial=np.inf) + lengths
        novel = np.flatnonzero(nearest > NOVELTY * lengths)
        kept = Features.join([kept, part[novel]])
        turns.append((novel + 1) * (4 if number else 1))
    kept = kept[np.argsort(np.concatenate(turns), kind="stable")[:most]]
    return replace(kept, jets=kept.jets.astype(np.float16))
