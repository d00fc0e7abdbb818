"""MASCOT's encoder: of search images (3.1), and of object images at several resolutions (2.4)."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import cv2
import numpy as np

from findling.encoding.mascot.filtering import brightness, filtered_images, places
from findling.encoding.mascot.primitives import primitives, whitened
from findling.encoding.mascot.saliency import SILENT, WEIGHTS, points_of_interest, saliency_map
from findling.shared.arrays import Bools, Floats
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.pictures import read_scene
from findling.shared.products import Features, Scene
from findling.shared.stages import Product
from findling.shared.views import View

VERSION = "1"


@dataclass
class MascotEncoder:
    reads: ClassVar[tuple[Product, ...]] = ("scene",)

    primitives: str = "scale-space"
    """Or "gpca", "pca", "gpica" or "pica"."""
    pictures: Sequence[str] = ()
    """Files to take principal components from, in place of the image model."""
    n: int = 15
    """How many primitives, the first included."""
    size: int = 16
    """Their side, in pixels."""
    sigma: float = 4.0
    """Of their Gaussian, in pixels. Less sees finer detail, which subsampling then misses."""
    omit_first: bool = True
    """Leave out the primitive that measures brightness."""
    whitening: float = 0.5
    """From 0 to 1. More makes jets more specific, and less tolerant of scale and position."""
    m: int = 4
    """The subsampling factor."""
    weights: str = "kurtosis"
    """Or "itti-koch"."""
    min_saliency: float = 0.5
    """Of a scene's points, as a share of the mean. Less finds faint objects in busy scenes, more slowly."""
    min_distance: float = 8.0
    """Between an object's points, in pixels: the radius of a primitive."""
    max_points: int = 100
    """For each resolution of an object. The time to match grows with it."""
    resolutions: Sequence[float] = (0.72, 1.05, 1.55)
    """The scales at which each view gets an object graph."""
    backdrop: int = 128
    """The grey level around the object in an object image."""

    version: str = field(init=False)
    filters: Floats = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        self._check()
        pictures = [brightness(read_scene(path).pixels) for path in self.pictures]
        chosen = primitives(self.primitives, self.n, self.size, self.sigma, pictures)
        self.filters = whitened(chosen[:, int(self.omit_first) :], self.size, self.whitening).astype("f4")
        # Settings name the pictures, but results depend on what they show.
        digest = hashlib.sha256(b"".join(picture.tobytes() for picture in pictures)).hexdigest()
        self.version = f"{VERSION}-{digest[:12]}" if pictures else VERSION

    def encode(self, scene: Scene, context: Context) -> Features:
        """All salient jets. They may cluster, since any of a cluster may be the one that matches."""
        features, saliency = self._salient(brightness(scene.pixels), self.min_saliency, context)
        if context.query.saliency_map:
            return replace(features, saliency_map=saliency / max(float(saliency.max()), SILENT))
        return features

    def enrol(self, view: View, context: Context) -> Features:
        """The nodes of the view's object graphs. Those of one resolution share their scale."""
        return Features.join(context.spread(lambda t: self._nodes(view, t, context), self.resolutions))

    def _nodes(self, view: View, resolution: float, context: Context) -> Features:
        grey, mask = self._object_image(view, resolution)
        found, _ = self._salient(grey, 1.0, context)
        x, y = found.points.astype(np.intp).T
        found = found[mask[y, x]]
        found = found[points_of_interest(found.points, found.saliency, self.min_distance, self.max_points)]
        return replace(
            found, points=(found.points - self.size) / resolution, scales=found.scales / resolution
        )

    def _object_image(self, view: View, resolution: float) -> tuple[Floats, Bools]:
        """The view and its mask at this resolution, with a primitive's side of backdrop around them."""
        layers = np.dstack([(brightness(view.pixels) - self.backdrop) * view.mask, view.mask])
        spare = int(1 / resolution)  # So that even a sliver keeps one pixel.
        layers = np.pad(layers, ((0, spare), (0, spare), (0, 0)))
        method = cv2.INTER_AREA if resolution < 1 else cv2.INTER_LINEAR
        scaled = cv2.resize(layers, None, fx=resolution, fy=resolution, interpolation=method)
        grey, cover = (np.pad(scaled[..., layer], self.size) for layer in (0, 1))
        return (grey + self.backdrop).astype(np.float32), cover > 0.5

    def _salient(self, grey: Floats, least: float, context: Context) -> tuple[Features, Floats]:
        """The unit jets whose saliency is at least this share of the mean, and the saliency map."""
        filtered = filtered_images(grey, self.filters, self.m, context)
        saliency, lengths = saliency_map(filtered, self.weights), np.linalg.norm(filtered, axis=0)
        points = places(saliency.shape, self.m)
        inside = (points < grey.shape[::-1]).all(axis=2)
        chosen = (saliency >= least * saliency.mean()) & (lengths > SILENT) & inside
        scales, jets = np.full(chosen.sum(), self.sigma, np.float32), filtered[:, chosen] / lengths[chosen]
        return Features(points[chosen], scales, np.zeros_like(scales), saliency[chosen], jets.T), saliency

    def _check(self) -> None:
        counts = self.n, self.size, self.m, self.max_points
        rules = {
            "n, size, m and max_points must be whole numbers from 1": all(
                isinstance(count, int) and count >= 1 for count in counts
            ),
            "n must be from 3 to the square of size": 3 <= self.n <= self.size**2,
            "m must be at most size": self.m <= self.size,
            "sigma must be positive": self.sigma > 0,
            "whitening must be from 0 to 1": 0 <= self.whitening <= 1,
            f"weights must be one of {', '.join(WEIGHTS)}": self.weights in WEIGHTS,
            "pictures must be a list of files": not isinstance(self.pictures, str),
            "resolutions must be a list of numbers from 0.05 to 8": isinstance(self.resolutions, list | tuple)
            and bool(self.resolutions)
            and all(isinstance(t, int | float) and 0.05 <= t <= 8 for t in self.resolutions),
        }
        if broken := [rule for rule, kept in rules.items() if not kept]:
            raise InputError("; ".join(broken))
