"""What passes from stage to stage. Each product checks itself as it is built."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats, Ints, expect
from findling.shared.errors import InputError
from findling.shared.geometry import Box

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture that is searched."""

    pixels: Bytes
    """(height, width, 3) sRGB, upright as displayed."""

    def __post_init__(self) -> None:
        expect("a scene's pixels", self.pixels, np.uint8, (None, None, 3))
        if not self.pixels.size:
            raise InputError("a scene must have some pixels")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]


@dataclass(frozen=True, eq=False)
class Features:
    """Points of interest, each with a frame and a jet (MASCOT 2)."""

    points: Floats
    """(n, 2) x and y."""
    scales: Floats
    """(n,) each point's sigma, in pixels."""
    angles: Floats
    """(n,) each point's orientation, in radians from +x towards +y."""
    saliency: Floats
    """(n,) how much each point stands out; only the order matters."""
    jets: Floats
    """(n, d) descriptors, which are compared by Euclidean distance."""
    saliency_map: Floats | None = None
    """(rows, columns) over the whole scene at any resolution, if the query asked for it."""

    def __post_init__(self) -> None:
        expect("points", self.points, np.floating, (None, 2))
        for name in ("scales", "angles", "saliency"):
            expect(name, getattr(self, name), np.floating, (len(self),))
        expect("jets", self.jets, np.floating, (len(self), None))
        if self.saliency_map is not None:
            expect("the saliency map", self.saliency_map, np.floating, (None, None))
        if (self.scales <= 0).any():
            raise InputError("scales must be positive")

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Features":
        return Features(*(column[rows] for column in self._columns))

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> "Features":
        """The points of one or more `parts`, in order."""
        return cls(*map(np.concatenate, zip(*(part._columns for part in parts), strict=True)))

    @property
    def _columns(self) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        return self.points, self.scales, self.angles, self.saliency, self.jets


@dataclass(frozen=True, eq=False)
class Regions:
    """A segmentation and its region adjacency graph (MEMORI II), at a working resolution.

    `findling.shared.adjacency.region_graph` builds one from a label image.
    """

    scene_size: tuple[int, int]
    """Width and height of the scene, all of which the labels cover."""
    pixels: Bytes
    """(rows, columns, 3) sRGB: the scene at the working resolution."""
    labels: Ints
    """(rows, columns) each pixel's region, numbered from 0."""
    edges: Ints
    """(m, 2) each pair of regions that touch, once."""
    lengths: Floats
    """(m,) the pixel sides that each pair shares."""
    contrasts: Floats
    """(m,) the mean sRGB distance across those sides."""

    def __post_init__(self) -> None:
        expect("the regions' pixels", self.pixels, np.uint8, (None, None, 3))
        expect("labels", self.labels, np.integer, self.pixels.shape[:2])
        expect("edges", self.edges, np.integer, (None, 2))
        expect("lengths", self.lengths, np.floating, (len(self.edges),))
        expect("contrasts", self.contrasts, np.floating, (len(self.edges),))
        if not self.labels.size or min(self.scene_size) < 1:
            raise InputError("regions must cover some pixels")
        if self.labels.min() < 0 or len(self) > self.labels.size:
            raise InputError("labels must number the regions from 0")
        if self.edges.size and not 0 <= self.edges.min() <= self.edges.max() < len(self):
            raise InputError("edges must join regions that exist")

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def to_networkx(self) -> "networkx.Graph[int]":
        """The graph, with `area` on its nodes and `length` and `contrast` on its edges."""
        import networkx

        graph: networkx.Graph[int] = networkx.Graph()
        areas = np.bincount(self.labels.ravel()).tolist()
        graph.add_nodes_from((region, {"area": area}) for region, area in enumerate(areas))
        for (a, b), length, contrast in zip(self.edges.tolist(), self.lengths, self.contrasts, strict=True):
            graph.add_edge(a, b, length=float(length), contrast=float(contrast))
        return graph


@dataclass(frozen=True, eq=False, slots=True)
class Hypothesis:
    """An engine's claim: this view at this pose, or just this object in this box."""

    object: str
    box: Box
    score: float
    """The engine's confidence, from 0 to 1."""
    view: str | None = None
    """The `key` of a view of the object, if the pose is known."""
    transform: Floats | None = None
    """3x3, from that view's `pixels` into the scene."""
    engine: Literal["matching", "grouping"] = "matching"
    """The stage that made it. The two see different things, so their agreement is evidence."""
    mask: "Mask | None" = None
    """The pixels that it claims, if the engine knows them."""

    def __post_init__(self) -> None:
        if (self.view is None) != (self.transform is None):
            raise InputError("a hypothesis must have both a view and a transform, or neither")
        if self.transform is not None and self.transform.shape != (3, 3):
            raise InputError(f"a transform must be 3x3, not {self.transform.shape}")
        if not 0 <= self.score <= 1:
            raise InputError(f"a hypothesis's score must be from 0 to 1, not {self.score}")


@dataclass(frozen=True, eq=False)
class Mask:
    """Some pixels of a scene, kept as the patch around them."""

    left: int
    top: int
    patch: Bools
    scene_size: tuple[int, int]
    """Width and height."""

    def __post_init__(self) -> None:
        expect("a mask's patch", self.patch, np.bool_, (None, None))
        (rows, columns), (width, height) = self.patch.shape, self.scene_size
        if not (0 <= self.left <= width - columns and 0 <= self.top <= height - rows):
            raise InputError("a mask must lie inside its scene")

    def to_array(self) -> Bools:
        """(height, width), over the whole scene."""
        rows, columns = self.patch.shape
        whole = np.zeros(self.scene_size[::-1], np.bool_)
        whole[self.top : self.top + rows, self.left : self.left + columns] = self.patch
        return whole


class RunnerUp(NamedTuple):
    """The other object that fits a detection's place best."""

    object: str
    score: float


@dataclass(frozen=True, eq=False)
class Detection:
    """A verified hypothesis."""

    object: str
    view: str
    """The name of the view that fits best."""
    score: float
    """The estimated probability that this is right."""
    box: Box
    """The whole object, hidden parts included, clipped to the scene."""
    center: tuple[float, float]
    """Where the middle of the view's object lands, unclipped."""
    scale: float
    """Relative to the view as the user gave it."""
    angle: float
    """Degrees counter-clockwise from that view, from -180 to 180."""
    visible: float
    """The share of the object that can be seen."""
    transform: Floats
    """3x3, from the view as the user gave it into the scene."""
    mask: Mask
    """The visible part."""
    mirrored: bool = False
    """Whether the view was flipped left to right before it was turned by `angle`."""
    runner_up: RunnerUp | None = None
    ambiguous: bool = False
    """Whether the runner-up fits so nearly as well that the name may be wrong."""
    silhouette: Mask | None = None
    """The whole object, hidden parts included, if the verifier knows its outline."""

    def __post_init__(self) -> None:
        expect("a detection's transform", self.transform, np.floating, (3, 3))
        pose = np.array([*self.box, *self.center, self.scale, self.angle, self.visible], np.float64)
        expect("a detection's pose", pose, np.floating, (9,))
        if not 0 <= self.score <= 1:
            raise InputError(f"a detection's score must be from 0 to 1, not {self.score}")


Hypotheses: TypeAlias = tuple[Hypothesis, ...]
Detections: TypeAlias = tuple[Detection, ...]
"""Best first."""
