"""Reasons to think that a good fit is something else. Each is a chance, from 0 to 1.

The judges forgive much, since real objects turn and shine. These tests speak only where a fit is so exact
that the little that differs cannot be put down to that.
"""

import cv2
import numpy as np

from findling.shared.arrays import Array, Floats
from findling.verification.overlays import Overlay
from findling.verification.pyramid import FROM_RGB, TO_RGB

FAINT = 60.0  # The squared gradient, over two cells, below which there is no edge.
LONGEST_CAST = 1.35  # Light changes one of red, green and blue against their mean by up to this factor.
VIVID, DULL = 0.16, 0.035  # Chroma over brightness.
_SQUARE = np.ones((3, 3), np.uint8)


def recoloured(one: Overlay) -> float:
    """A part has a plainly different colour, and yet the view's edges: nothing is in front of it."""
    weights = one.weights
    clashing = _clashing(one.view, one.seen, weights) * weights
    share = clashing.sum() / (weights.sum() + 1e-6)
    if share < 0.06:
        return 0.0
    (likeness,) = _edge_likeness(one, [cv2.dilate(clashing, _SQUARE)], flat=0)
    if share > 0.8:  # A plain thing has no edges but its outline.
        likeness = max(likeness, one.closeness)
    return 0.95 * _ramp(share, 0.06, 0.14) * _ramp(likeness, 0.68, 0.8)


def reworded(one: Overlay) -> float:
    """All is as in the view but one small part, where there is other print: a word or a digit."""
    view, seen = one.view[0] * one.light[0, 0], one.seen[0]
    inner = cv2.erode((one.weights > 0.25).astype(np.float32), _SQUARE)
    blur = cv2.Laplacian(view, -1)
    own, other, *softer = _details([view, seen, blur, cv2.Laplacian(blur, -1)], inner)
    # The scene may be sharper or softer than the view, and that is no difference.
    causes, errors = np.reshape([own, *softer], (3, -1)), (other - own).ravel()
    errors -= np.linalg.solve(causes @ causes.T + np.eye(3), causes @ errors) @ causes
    wrong, own, other = (cv2.blur(part.reshape(view.shape) ** 2, (3, 3)) for part in (errors, own, other))
    unlike = np.sort((wrong / (own + other + 7 * FAINT))[np.minimum(own, other) * inner > FAINT])
    if len(unlike) < 40:
        return 0.0
    usual, worst = unlike[len(unlike) * 7 // 10] + 0.001, unlike[-4]
    hidden = (one.weights * (one.agreement < 0.4)).sum() / one.weights.sum()
    return 0.3 * _ramp(worst / usual, 12, 25) * _ramp(worst, 0.2, 0.45) * _ramp(hidden, 0.12, 0.06)


def redrawn(one: Overlay) -> float:
    """An icon's tile, with another sign on it. An icon has no other side that could explain this."""
    return 0.8 * _ramp(one.gradients, 0.7, 0.55)


def hollow(one: Overlay) -> float:
    """Of a plain crop, only the surroundings are there, and not what stood in their middle."""
    rows, columns = one.weights.shape
    distances = np.hypot(*np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows)))
    core = distances < 0.55
    middle, rim = _edge_likeness(one, [core, (distances > 0.85) & (one.cover < 0.05)], flat=0.02)
    agreeing = one.agreement[core].mean()
    return 0.9 * _ramp(rim, 0.6, 0.75) * _ramp(middle, 0.45, 0.3) * _ramp(agreeing, 0.75, 0.6)


def mirrored(own: float, flipped: float) -> float:
    """The view fits closely when it is flipped, and far less well as it is. Both are `Overlay.closeness`."""
    return 0.95 * _ramp(flipped, 0.62, 0.78) * _ramp((1.02 - own) / (1.02 - flipped), 1.3, 1.9)


def _clashing(view: Floats, seen: Floats, weights: Floats) -> Floats:
    """How plainly each cell's hue differs, after the colour cast that the palest cells show."""
    own_rgb, seen_rgb = (np.tensordot(TO_RGB, colours, 1) for colours in (view, seen))
    pale = weights * (view[0] / (np.hypot(view[1], view[2]) + 8)) ** 2
    cast = ((pale * seen_rgb).sum(axis=(1, 2)) + 1) / ((pale * own_rgb).sum(axis=(1, 2)) + 1)
    cast = np.clip(cast / cast.mean(), 1 / LONGEST_CAST, LONGEST_CAST)
    own, other = _tints(np.tensordot(FROM_RGB * cast, own_rgb, 1)), _tints(seen)
    least, most = np.minimum(abs(own), abs(other)), np.maximum(abs(own), abs(other))
    turned = np.interp(np.degrees(np.abs(np.angle(other * own.conj()))), (20, 30), (0, 1)) * (least > VIVID)
    clashing: Floats = np.maximum(turned, (most > 2 * VIVID) & (least < DULL)).astype(np.float32)
    return clashing


def _tints(colours: Floats) -> Array:
    tints: Array = (colours[1] + 1j * colours[2]) / (np.abs(colours[0]) + 40)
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


def _ramp(value: float, none: float, full: float) -> float:
    return min(max(float((value - none) / (full - none)), 0.0), 1.0)
