"""The model: each shape's orientation field, sampled at a ladder of sizes.

A *shape* is one way in which a view may look. Its points are complex numbers about its centre, in
units of its longer side. A *pose* is a centre and a `turn`: it takes the point z to centre + turn * z.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from findling.matching.outlines.fields import UNIT, edge_tensors, field_of
from findling.shared.arrays import Array, Bools, Bytes, Floats, Ints, read_only
from findling.shared.context import Context
from findling.shared.geometry import Box, project, rotation, scaling, translation, warp
from findling.shared.layout import Layout, indices, numbers, placements, raw, texts
from findling.shared.views import View

SIDES = 8 * 2 ** (np.arange(7) / 2)  # A shape's longer side at each rung, in pixels of a field.
PROBES = 96  # The most points that a sweep adds up.
SAMPLES = 192  # The points of a fit,
QUIET = 48  # of which so many may lie where the shape has no edge.
CLEAR = 0.5  # The mean length of the field at the probes, below which a sweep cannot tell a shape from text.
DAMPING = 0.02  # Keeps a fit still in directions that the shape does not fix, such as a ring's turn.
STRETCHES = (0.64, 0.8, 1.0, 1.25, 1.55)  # Along a sketch, whose proportions are a guess.
# A view is also drawn on the other of black and white, if its rim shows there and that changes its field.
VISIBLE, ALIKE = 10, 0.9
EVEN = 4.0  # In grey levels: a border that varies less may be the object's own margin.
LAYOUT = Layout(
    {
        "keys": texts("views"),
        "objects": texts("views"),
        "sizes": numbers(np.int64, "views", 2, least=1, most=2**30),
        "probes": numbers(np.float32, "shapes", len(SIDES), 2, 2 * PROBES, least=-1, most=1),
        "samples": numbers(np.float32, "shapes", len(SIDES), 2, 2 * SAMPLES, least=-1, most=1),
        "descent": numbers(np.float32, "shapes", len(SIDES), 4, 2 * SAMPLES, least=-1e6, most=1e6),
        "to_shape": placements("shapes"),
        "views": indices("shapes", into="views"),
        "sides": numbers(np.float64, "shapes", least=0.1, most=1e7),
        "details": numbers(np.float64, "shapes", least=0.1, most=1e7),
        "girths": numbers(np.float64, "shapes", least=1e-7, most=1),
        "sketched": raw(np.bool_, "shapes"),
    }
)


class Shape(NamedTuple):
    picture: Bytes
    """YCrCb, with a frame of one pixel that goes on for ever."""
    support: Bools
    """The pixels within the frame that say something."""
    to_shape: Floats
    """3x3, from the view."""
    alone: bool = False
    """Whether edges just beyond the support count against it. That is what shows where a line ends."""


class Stencil(NamedTuple):
    probes: Array
    """(2, PROBES) points on edges, and the field there. Any first few are spread over the shape."""
    samples: Array
    """(2, SAMPLES) the same, on edges and between them."""
    descent: Array
    """(4, SAMPLES) what turns the samples' residuals into a shift, a growth and a turn."""


class Stencils(NamedTuple):
    """Of all shapes, a row each. The first three have an axis for the rungs."""

    probes: Array
    samples: Array
    descent: Array
    to_shape: Floats
    views: Ints
    """Its view's row, in the model's `keys`, `objects` and `sizes`."""
    sides: Floats
    """Its longer side, in the picture that the user gave."""
    details: Floats
    """The same, in the view's own pixels."""
    girths: Floats
    """Its shorter side against its longer."""
    sketched: Bools

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> "Stencils":
        LAYOUT.checked(arrays)
        # A model holds no complex numbers, so it has their parts side by side.
        paired: dict[str, Array] = {
            name: read_only(arrays[name]).view(np.complex64) for name in Stencil._fields
        }
        return cls(*(paired.get(name, arrays[name]) for name in cls._fields))

    def coarsest(self, shape: int) -> float:
        """The least side at which a shape's edges do not blur into each other, within reason."""
        clear = np.abs(self.probes[shape, :3, 1]).mean(axis=1) > CLEAR
        return float(SIDES[np.append(clear, True).argmax()])


def compile_stencils(views: Sequence[View], context: Context) -> dict[str, Array]:
    owners, shapes = zip(*((row, s) for row, view in enumerate(views) for s in _shapes(view)), strict=True)
    ladders = context.spread(lambda shape: [_stencil(shape, side) for side in SIDES], shapes)
    to_shape = np.array([shape.to_shape for shape in shapes])
    given = to_shape @ np.array([views[row].placement for row in owners])
    return {
        **{
            name: np.array([[getattr(s, name) for s in ladder] for ladder in ladders]).view(np.float32)
            for name in Stencil._fields
        },
        "keys": np.array([view.key for view in views]),
        "objects": np.array([view.object for view in views]),
        "sizes": np.array([view.size for view in views]),
        "to_shape": to_shape,
        "views": np.array(owners),
        "sides": 1 / np.sqrt(np.linalg.det(given)),
        "details": 1 / np.sqrt(np.linalg.det(to_shape)),
        "girths": np.array([min(views[row].size) / max(views[row].size) for row in owners]),
        "sketched": np.array([views[row].sketch for row in owners]),
    }


def rung_for(sides: Floats | float) -> Ints:
    rungs: Ints = np.clip(np.rint(2 * np.log2(sides / SIDES[0])), 0, len(SIDES) - 1).astype(np.int64)
    return rungs


def _shapes(view: View) -> Iterator[Shape]:
    picture = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2YCrCb).astype(np.uint8)
    if view.sketch:
        framed, drawn = _on_backdrop(picture, np.ones_like(view.mask), 0), view.pixels[..., 0] > 0
        for stretch in STRETCHES:
            yield Shape(framed, drawn, _to_shape(view, _stretching(drawn, stretch)))
        return
    rim = view.mask & (cv2.erode(view.mask.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=(0,)) == 0)
    cropped, to_shape = view.mask.all(), _to_shape(view, np.eye(3))
    # A plain crop may end anywhere, but one with an even border may also be a card that was cut out.
    if not cropped or picture[rim].std(axis=0).max() < EVEN or not _has_edges(picture):
        greys = (255, 0) if picture[rim, 0].mean() < 128 else (0, 255)
        likelier, other = (
            Shape(_on_backdrop(picture, view.mask, g), view.mask, to_shape, True) for g in greys
        )
        yield likelier
        if abs(picture[rim, 0].mean() - greys[1]) > VISIBLE and _differ(likelier, other):
            yield other
    if cropped and _has_edges(picture):
        yield Shape(np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge"), view.mask, to_shape)


def _differ(first: Shape, second: Shape) -> bool:
    a, b = (_rendered(shape, SIDES[2])[0] for shape in (first, second))
    return bool(np.vdot(a, b).real < ALIKE * np.linalg.norm(a) * np.linalg.norm(b))


def _has_edges(picture: Bytes) -> bool:
    return bool(np.abs(field_of(edge_tensors(picture), halved=True)).max() > 0.4 * UNIT)


def _on_backdrop(picture: Bytes, mask: Bools, grey: int) -> Bytes:
    framed = np.pad(picture, ((1, 1), (1, 1), (0, 0)))
    framed[~np.pad(mask, 1)] = grey, 128, 128
    return framed


def _stretching(drawn: Bools, stretch: float) -> Floats:
    """Along the drawing's length, or its height if it has none to speak of, keeping its area."""
    moments = cv2.moments(drawn.view(np.uint8))
    length = complex(moments["mu20"] - moments["mu02"], 2 * moments["mu11"])
    degrees = math.degrees(np.angle(length - 0.2 * (moments["mu20"] + moments["mu02"]))) / 2
    return rotation(-degrees) @ scaling(math.sqrt(stretch), 1 / math.sqrt(stretch)) @ rotation(degrees)


def _to_shape(view: View, stretching: Floats) -> Floats:
    box = Box.around(project(stretching, Box(0, 0, *view.size).corners))
    side, (x, y) = max(box.width, box.height), box.center
    return scaling(1 / side, 1 / side) @ translation(-x, -y) @ stretching


def _stencil(shape: Shape, side: float) -> Stencil:
    field, near, known = _rendered(shape, side)
    y, x = np.indices(field.shape) - len(field) // 2
    points, strength = (x + 1j * y) / side, np.abs(field) * near
    strength = strength / (strength.max() + 1e-6)
    probes = _spread_over(field, strength**3, PROBES, balanced=True)[_scattered(PROBES)]
    edges = _spread_over(field, np.minimum(strength, 0.5), SAMPLES - QUIET, balanced=False)
    samples = np.append(edges, _spread_over(field, known * (strength < 0.3) + 0.1 * strength, QUIET, False))
    down, across = np.gradient(field, 1 / side)
    motions = [across, down, across * points.real + down * points.imag]
    motions.append(down * points.real - across * points.imag - 2j * field)
    table = np.array([points, field, *motions]).reshape(6, -1)
    parts = table[:2, probes], table[:2, samples], _descent(table[2:, samples])
    return Stencil(*(np.ascontiguousarray(part, np.complex64) for part in parts))


def _rendered(shape: Shape, side: float) -> tuple[Array, Bools, Bools]:
    """The shape's field about the middle pixel, the pixels near its support, and those that it knows."""
    half = math.ceil(side / 2) + 3
    to_canvas = translation(2 * half + 1, 2 * half + 1) @ scaling(2 * side, 2 * side) @ shape.to_shape
    framed = np.dstack([shape.picture, np.pad(shape.support, 1) * np.uint8(255)]).astype(np.float32)
    canvas = _resampled(framed, to_canvas @ translation(-1, -1), 4 * half + 2)
    # Thin lines fade as they shrink, which should not make them count as faint.
    contrast = max(1, 128 / (np.ptp(canvas[..., :3], axis=(0, 1)).max() + 1))
    picture = (canvas[..., :3] - canvas[..., :3].min(axis=(0, 1))) * contrast
    real, imaginary = field_of(edge_tensors(picture.round().astype(np.uint8)), halved=True) / UNIT
    cover = cv2.resize(canvas[..., 3], real.shape, interpolation=cv2.INTER_AREA)
    near = cv2.dilate(cover, np.ones((3, 3), np.uint8)) > 0.15 * cover.max()
    around = cv2.dilate(near.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return real + 1j * imaginary, near, around if shape.alone else near & (cover > 127)


def _resampled(layers: Floats, transform: Floats, side: int) -> Floats:
    """On a square canvas, with the frame's own values all around."""
    zoom = math.sqrt(np.linalg.det(transform))
    margin = math.ceil(2 / min(1, zoom))
    framed = cv2.copyMakeBorder(layers, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    size = np.array(framed.shape[1::-1])
    small = np.ceil(size * min(1, zoom)).astype(int)
    shrunk = cv2.resize(framed, small.tolist(), interpolation=cv2.INTER_AREA)
    if zoom > 1.5:  # Or the steps between pixels would count as edges.
        shrunk = cv2.GaussianBlur(shrunk, (3, 3), 0.5)
    to_canvas = transform @ translation(-margin, -margin) @ scaling(*(size / small))
    return warp(shrunk, to_canvas, (side, side), cv2.BORDER_REPLICATE)


def _spread_over(field: Array, weights: Floats, count: int, balanced: bool) -> Ints:
    """Flat indices, drawn evenly by weight. If `balanced`, rare directions weigh more: they say more."""
    directions = np.rint(np.angle(field.ravel()) * 2 / math.pi).astype(int) % 4
    weights = weights.ravel() + 1e-9
    if balanced:
        weights = weights / np.sqrt(np.bincount(directions, weights)[directions] + 0.05 * weights.sum())
    order = np.argsort(directions, kind="stable")
    totals = np.cumsum(weights[order])
    drawn: Ints = order[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]
    return drawn


def _scattered(count: int) -> Ints:
    """An order of which every beginning is spread evenly."""
    return np.argsort(np.arange(count) * 0.6180339887 % 1)


def _descent(motions: Array) -> Array:
    """The damped pseudo-inverse, as in inverse compositional alignment (Baker and Matthews, 2004)."""
    normal = (motions.conj() @ motions.T).real
    damping = (DAMPING * np.trace(normal[:2, :2]) + 1e-6) * np.diag([1, 1, 0.15, 0.15])
    return np.linalg.solve(normal + damping, motions.conj())
