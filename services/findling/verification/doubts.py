"""Reasons to think that a good fit is something else. Each is a chance, from 0 to 1.

The judges forgive much, since real objects turn and shine. These tests speak only where a fit is so exact
that the little that differs cannot be put down to that.
"""

from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats
from findling.verification.overlays import Overlay
from findling.verification.pyramid import FROM_RGB, TO_RGB


class Ramp(NamedTuple):
    """How far a measure speaks for a doubt. An earlier one stops more look-alikes, and more true copies."""

    none: float
    full: float

    def __call__(self, value: float) -> float:
        return min(max(float((value - self.none) / (self.full - self.none)), 0.0), 1.0)


# The most that each takes off a score. Other print may be a date or a serial number, so it stays a hit.
RECOLOURED, REWORDED, REDRAWN, HOLLOW, MIRRORED, LETTER = 0.95, 0.3, 0.8, 0.9, 0.95, 0.8

CLASHING, SAME_EDGES = Ramp(0.06, 0.14), Ramp(0.68, 0.8)  # The share of another hue, and its edges' likeness.
ALL_OVER = 0.8  # From this share, the whole thing has another colour.
HUE_TURN = 20, 30  # Degrees: from what light explains, to another hue.

INSIDE, HIDDEN = 0.25, 0.4  # The weight of a cell that counts, and the agreement below which it is covered.
FEWEST_PRINTED, BLEMISH = 40, 4  # Cells: that make a print, and that differ in a digit.
USUAL = 7  # Tenths of the printed cells, that differ no more than is usual.
QUIET = 7  # In `FAINT`s, the print against which any difference is small.
STANDS_OUT, DIFFERS = Ramp(12, 25), Ramp(0.2, 0.45)  # The worst difference: against the usual one, and alone.
UNCOVERED = Ramp(0.12, 0.06)  # The share that is hidden.

OTHER_SIGN = Ramp(0.7, 0.55)  # The agreement of an icon's gradients.

CORE, RIM = 0.55, 0.85  # Of a crop, from its middle to its sides.
BARE = 0.02  # The edges that two flat parts count as sharing.
RIM_FITS, CORE_DIFFERS, CORE_DISAGREES = Ramp(0.6, 0.75), Ramp(0.45, 0.3), Ramp(0.75, 0.6)

FLIP_FITS, FLIP_GAINS = Ramp(0.62, 0.78), Ramp(1.3, 1.9)  # Its closeness, and the ratio of the misfits.
PERFECT = 1.02  # A little over any closeness, so that two exact fits are alike.

SHRUNK, TURNED = Ramp(0.9, 0.75), Ramp(10, 25)  # An icon's scale, and its degrees.
CROWDED = Ramp(0.04, 0.1)  # The share of its surroundings that has its ink.

FAINT = 60.0  # The squared gradient, over two cells, below which there is no edge.
LONGEST_CAST = 1.35  # Light changes one of red, green and blue against their mean by up to this factor.
VIVID, DULL = 0.16, 0.035  # Chroma over brightness.
PALE, DARK = 8, 40  # Chroma below which cells are equally pale, and brightness below which hue is noise.
_SQUARE = np.ones((3, 3), np.uint8)


def recoloured(one: Overlay) -> float:
    """A part has a plainly different colour, and yet the view's edges: nothing is in front of it."""
    weights = one.weights
    clashing = _clashing(one.view, one.seen, weights) * weights
    share = clashing.sum() / (weights.sum() + 1e-6)
    if share < CLASHING.none:
        return 0.0
    (likeness,) = _edge_likeness(one, [cv2.dilate(clashing, _SQUARE)], flat=0)
    if share > ALL_OVER:  # A plain thing has no edges but its outline.
        likeness = max(likeness, one.closeness)
    return RECOLOURED * CLASHING(share) * SAME_EDGES(likeness)


def reworded(one: Overlay) -> float:
    """All is as in the view but one small part, where there is other print: a word or a digit."""
    view, seen = one.view[0] * one.light[0, 0], one.seen[0]
    inner = cv2.erode((one.weights > INSIDE).astype(np.float32), _SQUARE)
    blur = cv2.Laplacian(view, -1)
    own, other, *softer = _details([view, seen, blur, cv2.Laplacian(blur, -1)], inner)
    # The scene may be sharper or softer than the view, and that is no difference.
    causes, errors = np.reshape([own, *softer], (3, -1)), (other - own).ravel()
    errors -= np.linalg.solve(causes @ causes.T + np.eye(3), causes @ errors) @ causes
    wrong, own, other = (cv2.blur(part.reshape(view.shape) ** 2, (3, 3)) for part in (errors, own, other))
    unlike = np.sort((wrong / (own + other + QUIET * FAINT))[np.minimum(own, other) * inner > FAINT])
    if len(unlike) < FEWEST_PRINTED:
        return 0.0
    usual, worst = unlike[len(unlike) * USUAL // 10] + 0.001, unlike[-BLEMISH]
    hidden = (one.weights * (one.agreement < HIDDEN)).sum() / one.weights.sum()
    return REWORDED * STANDS_OUT(worst / usual) * DIFFERS(worst) * UNCOVERED(hidden)


def redrawn(one: Overlay) -> float:
    """An icon's tile, with another sign on it. An icon has no other side that could explain this."""
    return REDRAWN * OTHER_SIGN(one.gradients)


def lettering(one: Overlay, scale: float, degrees: float, around: Floats) -> float:
    """A shrunk and turned icon with more of its ink `around` it, as when an m passes for three bars."""
    brightness = one.seen[0]
    ink, paper = (np.average(brightness, weights=share + 1e-6) for share in (one.cover, 1 - one.cover))
    inked = np.abs(around - ink) < abs(paper - ink) * 2 / 3
    return LETTER * SHRUNK(scale) * TURNED(abs(degrees)) * CROWDED(inked.mean())


def hollow(one: Overlay) -> float:
    """Of a plain crop, only the surroundings are there, and not what stood in their middle."""
    rows, columns = one.weights.shape
    distances = np.hypot(*np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows)))
    core = distances < CORE
    middle, rim = _edge_likeness(one, [core, (distances > RIM) & (one.cover < 0.05)], flat=BARE)
    agreeing = one.agreement[core].mean()
    return HOLLOW * RIM_FITS(rim) * CORE_DIFFERS(middle) * CORE_DISAGREES(agreeing)


def mirrored(own: float, flipped: float) -> float:
    """The view fits closely when it is flipped, and far less well as it is. Both are `Overlay.closeness`."""
    return MIRRORED * FLIP_FITS(flipped) * FLIP_GAINS((PERFECT - own) / (PERFECT - flipped))


def _clashing(view: Floats, seen: Floats, weights: Floats) -> Floats:
    """How plainly each cell's hue differs, after the colour cast that the palest cells show."""
    own_rgb, seen_rgb = (np.tensordot(TO_RGB, colours, 1) for colours in (view, seen))
    pale = weights * (view[0] / (np.hypot(view[1], view[2]) + PALE)) ** 2
    cast = ((pale * seen_rgb).sum(axis=(1, 2)) + 1) / ((pale * own_rgb).sum(axis=(1, 2)) + 1)
    cast = np.clip(cast / cast.mean(), 1 / LONGEST_CAST, LONGEST_CAST)
    own, other = _tints(np.tensordot(FROM_RGB * cast, own_rgb, 1)), _tints(seen)
    least, most = np.minimum(abs(own), abs(other)), np.maximum(abs(own), abs(other))
    turned = np.interp(np.degrees(np.abs(np.angle(other * own.conj()))), HUE_TURN, (0, 1)) * (least > VIVID)
    clashing: Floats = np.maximum(turned, (most > 2 * VIVID) & (least < DULL)).astype(np.float32)
    return clashing


def _tints(colours: Floats) -> Array:
    tints: Array = (colours[1] + 1j * colours[2]) / (np.abs(colours[0]) + DARK)
    return tints


def _edge_likeness(one: Overlay, parts: list[Array], flat: float) -> list[float]:
    """In each part, how alike the two's edges run. Where neither has any, `flat` counts as agreement."""
    own, seen = _edges(one.view), _edges(one.seen)
    products = np.array([2 * (own * seen.conj()).real, abs(own) ** 2 + abs(seen) ** 2]) + flat
    sums = (products[:, None] * (np.array(parts) * one.weights)).sum(axis=(2, 3))
    likeness: list[float] = (sums[0] / (sums[1] + 1e-3)).tolist()
    return likeness


def _edges(colours: Floats) -> Array:
    """Each cell's edge, whatever its sign and channel: about 1 long, and at twice its angle."""
    steps = np.zeros(colours.shape, np.complex64)
    steps.real[..., 1:-1] = colours[..., 2:] - colours[..., :-2]
    steps.imag[:, 1:-1] = colours[:, 2:] - colours[:, :-2]
    edges: Array = (steps**2).sum(axis=0) / ((steps.real**2 + steps.imag**2).sum(axis=0) + 2 * FAINT)
    return edges


def _details(planes: list[Array], inside: Array) -> list[Array]:
    """Each less its local mean, where `inside` is 1."""
    share = cv2.blur(inside, (5, 5)) + 1e-3
    return [(plane - cv2.blur(plane * inside, (5, 5)) / share) * inside for plane in planes]
