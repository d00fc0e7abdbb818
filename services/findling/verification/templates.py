"""Verification's model: each view as a grid of cells at three fineness levels, and as an outline.

Templates live in the figure's frame, where it is centred and has the area of the unit disc. A *pose*
is a 3x3 from that frame into the scene.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared import polar
from findling.shared.arrays import Array, Bools, Bytes, Floats, Ints, read_only
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.figure import Figure
from findling.shared.geometry import Box, project, scaling, translation, warp
from findling.shared.views import View
from findling.verification.palettes import palette
from findling.verification.polish import marks_of
from findling.verification.pyramid import is_grey

CELLS = (150, 650, 2600)  # On the object, at each level.
PLANES = 5
MARGIN = 2  # Cells around it, so that no gradient or window leaves the grid.
OUTLINE_POINTS = 40
HULL_POINTS = 32
NEIGHBOURS = 4  # Other views of the object that are tried in a view's place.
FLAT = 3.0  # Grey levels from cell to cell, at the middle level.
PRINTED = 10.0  # Grey levels by which a view varies if it has a print.
CORNER_WEIGHT = 0.3  # Of the cells of a plain crop that lie outside its figure.


class Grids(NamedTuple):
    """One level of all views."""

    cells: Bytes
    """(PLANES, cells) Y, Cr, Cb, weight, and cover by an outlined figure; each view's grid row by row."""
    layout: Ints
    """(views, 3) each grid's first cell, columns and rows."""
    lattice: Floats
    """(views, 3) the x and y of its first cell's centre, and the cells' spacing."""
    outline: Floats
    """(views, 8, OUTLINE_POINTS) x, y, the outward normal, the colour just inside, and a weight."""
    flat: Bools
    """(views,) which are all silhouette: an icon, a wire or a stamped part."""


class _Template(NamedTuple):
    frame: Floats
    grids: list[tuple[Bytes, tuple[float, float, float], Floats]]
    hulls: Floats
    signature: Floats
    marks: Array


def compile_templates(views: Sequence[View], context: Context) -> dict[str, Array]:
    templates = context.spread(_template, views)
    names, objects = np.unique([view.object for view in views], return_inverse=True)
    masks = [np.packbits(view.mask) for view in views]
    arrays = {
        "names": names,
        "objects": objects,
        "keys": np.array([view.key for view in views]),
        "view_names": np.array([view.name for view in views]),
        "placements": np.array([view.placement for view in views]),
        "sizes": np.array([view.size for view in views]),
        "cropped": np.array([view.mask.all() for view in views]),
        "masks": np.concatenate(masks),
        "mask_starts": np.cumsum([0, *map(len, masks)]),
        "frames": np.array([template.frame for template in templates]),
        "marks": np.array([template.marks for template in templates]),
        "hulls": np.array([template.hulls for template in templates]),
    }
    arrays["neighbours"], arrays["turns"] = _neighbours(objects, np.array([t.signature for t in templates]))
    flat = np.array([_is_flat(template.grids[1][0]) for template in templates])
    arrays["intricacies"] = flat * np.array([_intricacy(template.grids[2][0][4]) for template in templates])
    for level in range(len(CELLS)):
        cells, lattices, outlines = zip(*(template.grids[level] for template in templates), strict=True)
        starts = np.cumsum([0, *(grid[0].size for grid in cells)])[:-1]
        arrays[f"cells{level}"] = np.concatenate([grid.reshape(PLANES, -1) for grid in cells], axis=1)
        arrays[f"layout{level}"] = np.column_stack([starts, [grid.shape[:0:-1] for grid in cells]])
        arrays[f"lattice{level}"], arrays[f"outline{level}"] = np.array(lattices), np.array(outlines)
        arrays[f"flat{level}"] = flat
    middles = [template.grids[1][0].reshape(PLANES, -1) for template in templates]
    owned = (np.hstack(list(compress(middles, objects == number))) for number in range(len(names)))
    return arrays | {"palettes": np.array(list(map(palette, owned)))}


class Templates:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = arrays
        self.levels = [
            Grids(*(read_only(arrays[f"{name}{level}"]) for name in Grids._fields))
            for level in range(len(CELLS))
        ]
        self.names: list[str] = arrays["names"].tolist()
        self.view_names: list[str] = arrays["view_names"].tolist()
        self._rows = {key: row for row, key in enumerate(arrays["keys"].tolist())}
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self.objects: Ints = arrays["objects"]
        self.sizes: Ints = arrays["sizes"]
        self.cropped: Bools = arrays["cropped"]
        self.outlined: Bools = ~self.cropped | self.levels[0].flat
        self.frames: Floats = arrays["frames"]
        self.placements: Floats = arrays["placements"]
        self.given_radii: Floats = self.frames[:, 0, 0] / np.sqrt(np.linalg.det(self.placements))
        """Each figure's radius in the picture that the user gave."""
        self.hulls: Floats = arrays["hulls"]
        """(views, 2, HULL_POINTS, 2) around the whole view, and around its figure."""
        self.girths: Floats = np.minimum(1, np.pi / 2 / np.linalg.norm(self.hulls[:, 1], axis=2).max(axis=1))
        """About half of each figure's width across its length, in its frame, and at most 1."""
        self.intricacies: Floats = arrays["intricacies"]
        """0 for a view that is not flat."""
        self.marks: Array = arrays["marks"]
        self.palettes: Floats = read_only(arrays["palettes"])
        self.neighbours: Ints = arrays["neighbours"]
        self.turns: Floats = arrays["turns"]
        """(views, NEIGHBOURS, 3, 3) from each neighbour's frame into the view's."""

    def row_of(self, key: str) -> int:
        if key not in self._rows:
            raise InputError(f"a hypothesis names the view {key!r}, which the model does not have")
        return self._rows[key]

    def number_of(self, name: str) -> int:
        if name not in self._numbers:
            raise InputError(f"a hypothesis names the object {name!r}, which the model does not have")
        return self._numbers[name]

    def is_grey_picture(self, view: int) -> bool:
        """Whether the view lacks colour though it has a print. A plain white card is just white."""
        first, columns, rows = self.levels[0].layout[view]
        cells = self.levels[0].cells[:, first : first + columns * rows]
        cells = cells[:, cells[3] >= cells[3].max() // 2]
        return is_grey(cells[1:3]) and bool(cells[0].std() > PRINTED)

    def mask(self, view: int) -> Bools:
        (width, height), (start, end) = self.sizes[view], self._arrays["mask_starts"][view : view + 2]
        bits = np.unpackbits(self._arrays["masks"][start:end], count=width * height)
        return bits.view(np.bool_).reshape(height, width)


def _template(view: View) -> _Template:
    figure = Figure.of(view)
    to_figure, rim = np.linalg.inv(figure.frame), _rim(figure.mask)
    colour = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32)
    layer = np.dstack([colour * view.mask[..., None], view.mask.astype(np.float32)])
    outline, grids = _outline(project(to_figure, rim), figure.outlined), []
    for count in CELLS:
        spacing = _spacing(view, len(rim), count)
        cells, to_view = _grid(layer, figure, spacing)
        to_cells = np.linalg.inv(to_view) @ figure.frame
        x, y = project(to_figure @ to_view, np.array([[0.5, 0.5]]))[0]
        grids.append((cells, (x, y, 1 / to_cells[0, 0]), _coloured(outline, cells, to_cells)))
    hulls = np.array([project(to_figure, _hull(mask)) for mask in (view.mask, figure.mask)], np.float32)
    signature = polar.signature(view.pixels, figure.mask, figure.frame)
    return _Template(figure.frame, grids, hulls, signature, marks_of(view))


def _is_flat(cells: Bytes) -> bool:
    """Whether the figure has an outline, and its colours hardly change from cell to cell."""
    colours, weights = cells[:3].astype(np.float32), cells[3, 1:, 1:].astype(np.float32)
    steps = (np.diff(colours, axis=1)[..., 1:] ** 2 + np.diff(colours, axis=2)[:, 1:] ** 2).sum(axis=0)
    return bool(cells[4].any() and (weights * np.sqrt(steps)).sum() < FLAT * weights.sum())


def _intricacy(cover: Bytes) -> float:
    """The logarithm of a figure's rim, holes included, against that of the square with its area."""
    rim = sum(np.abs(np.diff(cover.astype(np.int32), axis=axis)).sum() for axis in (0, 1)) / 255
    return math.log(max(1, rim / (4 * math.sqrt(cover.sum() / 255 + 1))))


def _spacing(view: View, perimeter: int, count: int) -> float:
    """Pixels between cells: enough for `count` on the object, and closer where it is thin."""
    area = np.count_nonzero(view.mask)
    across = 2 * area / perimeter / (0.25 * math.sqrt(count))
    return max(
        min(math.sqrt(area / count), across), math.sqrt(view.mask.size / (6 * count)), max(view.size) / count
    )


def _grid(layer: Floats, figure: Figure, spacing: float) -> tuple[Bytes, Floats]:
    """(PLANES, rows, columns) cells, and the 3x3 from their grid into the view."""
    height, width = figure.mask.shape
    size = math.ceil(width / spacing) + 2 * MARGIN, math.ceil(height / spacing) + 2 * MARGIN
    to_view = (
        translation(width / 2, height / 2)
        @ scaling(spacing, spacing)
        @ translation(-size[0] / 2, -size[1] / 2)
    )
    # Blurred as much as the scene's pyramid is where its pixels match the cells.
    sigma, pad = math.sqrt(max((0.5 * spacing) ** 2 - 0.2, 0.01)), math.ceil(2 * spacing)

    def sampled(picture: Floats) -> Floats:
        framed = cv2.copyMakeBorder(picture, pad, pad, pad, pad, cv2.BORDER_CONSTANT, value=0)
        side = 2 * math.ceil(2.2 * sigma) + 1
        smooth = cv2.GaussianBlur(framed, (side, side), sigma, borderType=cv2.BORDER_CONSTANT)
        return warp(smooth, np.linalg.inv(to_view) @ translation(-pad, -pad), size)

    sharp = sampled(layer)
    # Colours run on past the rim, so that the rim itself makes no gradient.
    filled = sharp + 0.02 * cv2.GaussianBlur(sharp, (5, 5), 1.5)
    cover = sharp[..., 3]
    eroded = cv2.erode(cover, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    inner = np.minimum(cover, eroded + 0.15) ** 3  # Near the rim, the scene's cells mix with its backdrop.
    inside = sampled(figure.mask.astype(np.float32))
    weights = (inside + CORNER_WEIGHT * (cover - inside)) * inner
    weights[:MARGIN] = weights[-MARGIN:] = weights[:, :MARGIN] = weights[:, -MARGIN:] = 0
    colours = np.moveaxis(filled[..., :3] / (filled[..., 3:] + 1e-9), 2, 0)
    planes = [*colours, 255 * weights / (weights.max() + 1e-9), 255 * figure.outlined * inside]
    return np.clip(np.rint(planes), 0, 255).astype(np.uint8), to_view


def _rim(mask: Bools) -> Floats:
    """The centres of the pixels along the mask's outer edges, in order."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.concatenate(contours)[:, 0] + 0.5


def _outline(rim: Floats, outlined: bool) -> Floats:
    """(8, OUTLINE_POINTS), without colours yet."""
    at, reach = np.arange(OUTLINE_POINTS) * len(rim) // OUTLINE_POINTS, max(2, len(rim) // 70)
    tangents = rim[(at + reach) % len(rim)] - rim[at - reach % len(rim)]
    lengths = np.hypot(*tangents.T)
    normals = tangents[:, ::-1] * [-1, 1] / np.maximum(lengths, 1e-9)[:, None]
    pixel = np.median(np.abs(np.diff(rim, axis=0, append=rim[:1])).max(axis=1))
    # The ends of a tangent lie far apart only where the rim jumps from one piece to the next.
    weights = outlined * (lengths > 0) * (lengths < 3 * reach * pixel)
    points = rim[at] + 0.45 * pixel * normals
    return np.vstack([points.T, normals.T, np.zeros((3, OUTLINE_POINTS)), weights]).astype(np.float32)


def _coloured(outline: Floats, cells: Bytes, to_cells: Floats) -> Floats:
    inside = project(to_cells, outline[:2].T) - 1.2 * outline[2:4].T
    x, y = np.clip(inside, 0, np.array(cells.shape[:0:-1]) - 1).astype(int).T
    return np.vstack([outline[:4], cells[:3, y, x], outline[7:]])


def _hull(mask: Bools) -> Floats:
    """The corners of the mask's pixels that reach farthest in each of HULL_POINTS directions."""
    centres = cv2.convexHull(_rim(mask).astype(np.float32))
    corners = (centres + Box(-0.5, -0.5, 1, 1).corners).reshape(-1, 2)
    turns = np.arange(HULL_POINTS) * (2 * math.pi / HULL_POINTS)
    farthest: Floats = corners[(corners @ [np.cos(turns), np.sin(turns)]).argmax(axis=0)]
    return farthest


def _neighbours(objects: Ints, signatures: Floats) -> tuple[Ints, Floats]:
    """For each view, the most alike of its object's other views, or -1, and how each is turned."""
    neighbours = np.full((len(objects), NEIGHBOURS), -1)
    turns = np.tile(np.eye(3), (len(objects), NEIGHBOURS, 1, 1))
    for owner in range(objects.max() + 1):
        rows = np.flatnonzero(objects == owner)
        siblings = signatures[rows]
        for own, row in enumerate(rows):
            distances = polar.distances(siblings[own], siblings)
            others = [other for other in np.argsort(distances.min(axis=1), kind="stable") if other != own]
            for slot, other in enumerate(others[:NEIGHBOURS]):
                neighbours[row, slot] = rows[other]
                turns[row, slot] = polar.TURNS[distances[other].argmin()]
    return neighbours, turns
