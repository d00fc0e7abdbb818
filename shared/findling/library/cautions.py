"""What `add` says at once of a view that will disappoint: it is weak, or nearly another object's."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from findling.library.reports import Caution
from findling.library.versions import Entry, Version
from findling.shared.arrays import Floats, Ints
from findling.shared.context import Context
from findling.shared.views import View

# Each of these trades warnings that are missed against warnings of views that are found well enough.
TINY = 16  # Pixels of the longer side. Icons of this size are found.
FAINT = 6.0  # Grey levels that a plain view's strongest edges stay under.
SIMPLE = 0.98  # A simple outline agrees this well with the rectangle or the ellipse that fits it.
BLURRED = 2.75  # The sigma, in pixels at `SIDE`, of a view whose sharpest edges are too soft.
ALIKE = 0.25  # The most that twins' thumbnails differ, as a share of their contrast.
SAME_SHAPE = 1.15  # And the most that their proportions do.

SIDE = 128  # A larger view is judged at this size, since blur matters only beside the object's size.
THUMBNAIL = 16
PROBES = 4  # The cells in which a view's twin is sought.


class _Look(NamedTuple):
    weakness: str | None
    thumbnail: Floats
    proportion: float


def cautions(
    version: Version, new: Collection[Entry], view: Callable[[Entry], View], context: Context
) -> tuple[Caution, ...]:
    """Of the `new` entries of a version."""
    if not (keys := {entry.key for entry in new} & {entry.key for entry in version.entries.values()}):
        return ()
    entries = list(version.entries.values())
    looks = context.spread(lambda entry: _look(view(entry), judged=entry.key in keys), entries)
    weak = [
        Caution(entry.name, f"{_called(entry)} {look.weakness}")
        for entry, look in zip(entries, looks, strict=True)
        if look.weakness
    ]
    alike = [
        Caution(one.name, f"{_called(one)} is nearly the same as {_called(other)}, so they may be confused")
        for one, other in _twins(entries, looks, keys)
    ]
    return (*weak, *alike)


def weakness(view: View) -> str | None:
    """Why the view will be found poorly, if it will."""
    if view.sketch:
        return None
    if max(view.size) < TINY:
        return f"is tiny ({view.size[0]}x{view.size[1]} pixels) and will be found poorly; give a larger one"
    sharp, soft = _edges(view)
    if soft < FAINT and _has_simple_outline(view):
        return "is plain, with no edges but a simple outline, and may be missed or seen elsewhere"
    if soft >= FAINT and _blur(sharp, soft) > BLURRED:
        return "is blurred and will be found poorly; give a sharper one"
    return None


def _look(view: View, judged: bool) -> _Look:
    """The thumbnail has a contrast of 1, so that exposure does not count but colour does."""
    small = cv2.resize(view.pixels, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).astype(np.float32)
    centred = (small - small.mean()).ravel()
    thumbnail = centred / max(float(np.linalg.norm(centred)), 1.0)
    return _Look(weakness(view) if judged else None, thumbnail, math.log(view.size[0] / view.size[1]))


def _edges(view: View) -> tuple[float, float]:
    """The steepness of the strongest edges inside the object, seen with a sigma of 1 and of 2 pixels."""
    shrink = min(1, SIDE / math.sqrt(view.mask.size))
    size = [max(1, round(side * shrink)) for side in view.size]
    whole = np.dstack([view.pixels, view.mask]).astype(np.float32)
    layers = cv2.resize(whole, size, interpolation=cv2.INTER_AREA)
    # A loose mask takes in a rim of the backdrop, whose edge is no part of the object.
    inside = cv2.erode((layers[..., 3] > 0.99).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    if not inside.any():
        return 0, 0

    def steepness(sigma: float) -> float:
        smooth = cv2.GaussianBlur(layers, (0, 0), sigma)
        colours = smooth[..., :3] / np.maximum(smooth[..., 3:], 1e-3)
        across, down = (cv2.Sobel(colours, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        return float(np.quantile(np.hypot(across, down).max(axis=2)[inside], 0.995))

    return steepness(1), steepness(2)


def _blur(sharp: float, soft: float) -> float:
    """A step blurred by b and seen with s is as steep as 1 / sqrt(b^2 + s^2), which gives b."""
    ratio = (sharp / soft) ** 2
    return math.sqrt(max(4 - ratio, 0) / max(ratio - 1, 1e-3))


def _has_simple_outline(view: View) -> bool:
    points = cv2.findNonZero(np.ascontiguousarray(view.mask).view(np.uint8)).reshape(-1, 2)
    _, (width, height), _ = cv2.minAreaRect(points)
    offsets = points - points.mean(axis=0)
    # A filled ellipse ends two standard deviations from its centre.
    in_ellipse = (offsets @ np.linalg.pinv(np.cov(points.T)) * offsets).sum(axis=1) <= 4
    return bool(max(len(points) / ((width + 1) * (height + 1)), in_ellipse.mean()) >= SIMPLE)


def _twins(entries: list[Entry], looks: list[_Look], new: Collection[str]) -> Iterator[tuple[Entry, Entry]]:
    """Each new view that is nearly another object's, with the likest such. A pair comes once."""
    owners = np.unique([entry.slot.object for entry in entries], return_inverse=True)[1]
    rivals = _rivals(looks, owners, np.flatnonzero([entry.key in new for entry in entries]))
    for row, rival in sorted(rivals.items()):
        one, other = entries[row], entries[rival]
        told_later = rival > row and rivals.get(rival) == row
        # A negative is meant to be alike. Only the very same picture cannot be told apart.
        meant = (one.negative or other.negative) and (one.files, one.box) != (other.files, other.box)
        if not (told_later or meant):
            yield one, other


def _rivals(looks: list[_Look], owners: Ints, asking: Ints) -> dict[int, int]:
    """For those of `asking` that have one, the likest look of another owner within `ALIKE`."""
    thumbnails = np.array([look.thumbnail for look in looks])
    proportions = np.array([look.proportion for look in looks])
    best, rivals = np.full(len(looks), 1 - ALIKE**2 / 2), dict[int, int]()
    for rows, columns in _cells(thumbnails, asking):
        likeness = thumbnails[rows] @ thumbnails[columns].T
        likeness *= owners[rows, None] != owners[columns]
        likeness *= np.abs(proportions[rows, None] - proportions[columns]) < math.log(SAME_SHAPE)
        better = likeness.max(axis=1) > best[rows]
        best[rows[better]] = likeness[better].max(axis=1)
        rivals.update(
            zip(rows[better].tolist(), columns[likeness[better].argmax(axis=1)].tolist(), strict=True)
        )
    return rivals


def _cells(points: Floats, asking: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Some of `asking`, with the points that may be near them: those around one of sqrt(n) pivots."""
    pivots = points[:: math.isqrt(len(points))]
    nearness = points @ pivots.T
    homes, probed = nearness.argmax(axis=1), np.argsort(-nearness[asking], axis=1, kind="stable")[:, :PROBES]
    for pivot in np.unique(homes):
        rows, columns = asking[(probed == pivot).any(axis=1)], np.flatnonzero(homes == pivot)
        for start in range(0, len(rows), len(pivots) * PROBES):  # Bounds the memory, should all be alike.
            yield rows[start : start + len(pivots) * PROBES], columns


def _called(entry: Entry) -> str:
    return f"{'the negative ' * entry.negative}{entry.object}/{entry.view}"
