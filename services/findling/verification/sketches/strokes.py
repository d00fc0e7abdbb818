"""The model: each sketch as a chain of points along its lines."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.layout import Layout, numbers, placements, raw, require, texts
from findling.shared.sketches import LONGEST_SIDE, lines_of
from findling.shared.views import View

POINTS = 128
PREFIX = "sketch."
_SPAN = 2 * LONGEST_SIDE

LAYOUT = Layout(
    {
        "keys": texts("sketches"),
        "objects": texts("sketches"),
        "names": texts("sketches"),
        "placements": placements("sketches"),
        "sizes": numbers(np.int64, "sketches", 2, least=1, most=_SPAN),
        "masks": raw(np.bool_, "sketches", "rows", "columns"),
        "points": numbers(np.float64, "sketches", POINTS, 2, least=0, most=_SPAN),
        "normals": numbers(np.float64, "sketches", POINTS, 2, least=-1, most=1),
        "joined": raw(np.bool_, "sketches", POINTS),
        "outer": raw(np.bool_, "sketches", POINTS),
    }
)


def compile_sketches(views: Sequence[View]) -> dict[str, Array]:
    if not views:
        return {}
    points, normals, joined, outer = zip(*map(_chain, views), strict=True)
    width, height = np.max([view.size for view in views], axis=0)
    columns: dict[str, Sequence[object]] = {
        "keys": [view.key for view in views],
        "objects": [view.object for view in views],
        "names": [view.name for view in views],
        "placements": [view.placement for view in views],
        "sizes": [view.size for view in views],
        "masks": [
            np.pad(view.mask, ((0, height - view.size[1]), (0, width - view.size[0]))) for view in views
        ],
        "points": points,
        "normals": normals,
        "joined": joined,
        "outer": outer,
    }
    return {PREFIX + name: np.array(column) for name, column in columns.items()}


def has_sketches(arrays: Mapping[str, Array]) -> bool:
    return any(name.startswith(PREFIX) for name in arrays)


class Strokes:
    """Of all sketches, a row each, in their views' pixels."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        own = LAYOUT.checked(
            {name.removeprefix(PREFIX): arrays[name] for name in arrays if name.startswith(PREFIX)}
        )
        self.rows: dict[str | None, int] = {key: row for row, key in enumerate(own["keys"].tolist())}
        self.objects: list[str] = own["objects"].tolist()
        self.names: list[str] = own["names"].tolist()
        self.placements: Floats = own["placements"]
        self.sizes: Ints = own["sizes"]
        self.points: Floats = own["points"]
        self.normals: Floats = own["normals"]
        """They keep their side along a line, and point outwards on the outline."""
        self.joined: Bools = own["joined"]
        """Whether a point continues the line of the one before."""
        self.outer: Bools = own["outer"]
        """Whether it has the enclosed area on one side only."""
        self._masks: Bools = own["masks"]
        require((self.sizes <= self._masks.shape[:0:-1]).all(), "a sketch is larger than its mask")

    def mask(self, row: int) -> Bools:
        return self._masks[row, : self.sizes[row, 1], : self.sizes[row, 0]]


def _chain(view: View) -> tuple[Floats, Floats, Bools, Bools]:
    lines, drawn = lines_of(view), view.pixels[..., 0] > 0
    numbers = np.cumsum(drawn).reshape(drawn.shape) - 1
    # A contour runs along both sides of a line, and only the first visit counts.
    contours, _ = cv2.findContours(drawn.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    x, y = np.concatenate(sorted(contours, key=len, reverse=True))[:, 0].T
    walk = numbers[y, x][np.sort(np.unique(numbers[y, x], return_index=True)[1])]
    chosen = walk[np.arange(POINTS) * len(walk) // POINTS]
    points, normals = lines.points[chosen], lines.normals[chosen].astype(np.float64)
    joined = np.hypot(*np.diff(points, axis=0, prepend=np.inf).T) < 1.5 * len(walk) / POINTS + 2
    reach = 0.025 * max(view.size) + 1
    ahead, behind = (_covered(view.mask, points + sign * reach * normals) for sign in (1, -1))
    for k in range(POINTS):
        if ahead[k] if ahead[k] != behind[k] else normals[k] @ normals[k - 1] < 0:
            normals[k] *= -1
    return points, normals, joined, ahead != behind


def _covered(mask: Bools, points: Floats) -> Bools:
    x, y = np.clip(points + 1, 0, np.array(mask.shape[::-1]) + 1).astype(int).T
    covered: Bools = np.pad(mask, 1)[y, x]
    return covered
