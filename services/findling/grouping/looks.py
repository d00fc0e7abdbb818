"""Grouping's model: the colours and shapes that each object can have."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from findling.grouping.growth import Targets, shape_of
from findling.grouping.statistics import BINS, region_statistics
from findling.shared import polar
from findling.shared.arrays import Array, Floats, Ints, read_only
from findling.shared.context import Context
from findling.shared.figure import Figure
from findling.shared.layout import Layout, indices, numbers, placements, require, starts, texts
from findling.shared.views import View

GAINS = (1.0, 0.7, 1.3)  # The light that each view is also seen in.
SAME_LOOK = 0.975  # Histograms that are more alike than this are one target.
RADIUS = 22  # Views are measured at about the size that groups have, in pixels.

LAYOUT = Layout(
    {
        "names": texts("objects"),
        "starts": starts("objects", into="views"),
        "keys": texts("views"),
        "frames": placements("views"),
        "signatures": numbers(np.float32, "views", polar.RAYS, 4 * len(polar.RINGS)),
        "roots": numbers(np.float32, "targets", BINS),
        "shapes": numbers(np.float64, "targets", 3),
        "owners": indices("targets", into="objects"),
    }
)


class _Look(NamedTuple):
    roots: Floats
    shape: tuple[float, float]
    frame: Floats
    signature: Floats


def compile_looks(views: Sequence[View], context: Context) -> dict[str, Array]:
    views = sorted(views, key=lambda view: view.object)
    names, firsts = np.unique([view.object for view in views], return_index=True)
    looks = context.spread(_look, views)
    roots, shapes, owners = [], [], []
    for owner, rows in enumerate(np.split(np.arange(len(views)), firsts[1:])):
        elongations, raggedness = np.array([looks[row].shape for row in rows]).T
        distinct = _distinct(
            np.stack([looks[row].roots for row in rows], axis=1).reshape(len(rows) * len(GAINS), -1)
        )
        roots.append(distinct)
        shapes += len(distinct) * [(elongations.min() - 0.1, elongations.max() + 0.1, raggedness.max())]
        owners += len(distinct) * [owner]
    return {
        "names": names,
        "starts": np.append(firsts, len(views)),
        "keys": np.array([view.key for view in views]),
        "frames": np.array([look.frame for look in looks]),
        "signatures": np.array([look.signature for look in looks]),
        "roots": np.concatenate(roots),
        "shapes": np.array(shapes),
        "owners": np.array(owners),
    }


class Looks:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        LAYOUT.checked(arrays)
        require((np.diff(arrays["owners"]) >= 0).all(), "its targets are not in the order of their objects")
        self.targets = Targets(read_only(arrays["roots"]), read_only(arrays["shapes"]))
        self.owners: Ints = read_only(arrays["owners"])
        self.names: list[str] = arrays["names"].tolist()
        self.keys: list[str] = arrays["keys"].tolist()
        self.starts: Ints = arrays["starts"]
        self.signatures: Floats = arrays["signatures"]
        self.to_disc: Floats = np.linalg.inv(arrays["frames"])


def relit(view: View, figure: Figure, lights: Iterable[float | Floats]) -> tuple[Floats, Floats]:
    """The figure's histogram under each of these gains, and its moments, at about the size of a group."""
    zoom = min(1.0, RADIUS / figure.frame[0, 0])
    size = max(1, round(view.size[0] * zoom)), max(1, round(view.size[1] * zoom))
    cover = cv2.resize(figure.mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    summed = cv2.resize(view.pixels * figure.mask[..., None], size, interpolation=cv2.INTER_AREA)
    pixels, labels = summed / np.maximum(cover, 0.01)[..., None], np.where(cover >= cover.max() / 2, 0, -1)
    lit = [region_statistics(np.clip(pixels * gain, 0, 255).astype(np.uint8), labels, 1) for gain in lights]
    histograms = np.concatenate([histogram for histogram, _ in lit])
    return histograms / histograms.sum(axis=1, keepdims=True), lit[0][1][0]


def _look(view: View) -> _Look:
    figure = Figure.of(view)
    histograms, moments = relit(view, figure, GAINS)
    signature = polar.signature(view.pixels, figure.mask, figure.frame)
    return _Look(np.sqrt(histograms), shape_of(moments), figure.frame, signature)


def _distinct(roots: Floats) -> Floats:
    kept = [0]
    for row in range(1, len(roots)):
        if (roots[kept] @ roots[row]).max() < SAME_LOOK:
            kept.append(row)
    return roots[kept]
