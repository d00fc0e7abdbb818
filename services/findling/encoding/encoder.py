"""The default encoder."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from findling.encoding import jets
from findling.encoding.patches import orient, sample_patches
from findling.encoding.pyramid import BASE_SIGMA, LEVELS, Octave, octaves
from findling.encoding.saliency import saliency_map, salient_peaks
from findling.shared.arrays import Bytes, Floats
from findling.shared.context import Context, batches
from findling.shared.geometry import Box
from findling.shared.products import Features, Scene
from findling.shared.stages import Product

_BATCH = 1024  # Points at a time, whose patches fit in the cache.
_MARGIN = 48  # Pixels around a query's region.
_NOTHING = Features(*(np.zeros(shape, np.float32) for shape in [(0, 2), 0, 0, 0, (0, 68)]))


@dataclass(frozen=True)
class JetEncoder:
    version: ClassVar[str] = "1"
    reads: ClassVar[tuple[Product, ...]] = ("scene",)

    pixels_per_point: float = 170
    """The budget of the finest octave. Fewer pixels find smaller and fainter objects, more slowly."""
    min_points: int = 250
    """Each octave may have this many whatever its size, since coarse points are few and tell much."""
    min_contrast: float = 0.6
    """In grey levels. Fainter peaks are noise."""
    colour_weight: float = 0.6
    """The length of a vivid chroma jet beside the brightness jet's 1."""

    def encode(self, scene: Scene, context: Context) -> Features:
        parts, (pixels, corner) = [_NOTHING], _within(scene, context.query.region)
        for octave in octaves(pixels) if pixels.size else ():
            parts += self._encode_octave(octave, context)
        features = Features.join(parts)
        features.points[:] += corner
        if context.query.saliency_map:
            return replace(
                features, saliency_map=saliency_map(features.points, features.saliency, scene.size)
            )
        return features

    def _encode_octave(self, octave: Octave, context: Context) -> list[Features]:
        # Half the points for each octave up, not a quarter: they serve objects of every greater size.
        budget = max(self.min_points, int(octave.levels[0].size * octave.step / self.pixels_per_point))
        peaks = salient_peaks(octave.levels, _sigmas(np.arange(LEVELS + 2.0)), self.min_contrast, budget)
        return context.spread(lambda rows: self._describe(octave, peaks[rows]), batches(len(peaks), _BATCH))

    def _describe(self, octave: Octave, peaks: Floats) -> Features:
        level = (peaks[:, 2] + 0.5).astype(np.intp)
        owners, angles = orient(octave.levels, level, peaks[:, :2].copy(), _sigmas(peaks[:, 2]))
        points, sigmas, finer = peaks[owners, :2].copy(), _sigmas(peaks[owners, 2]), level[owners] - 1
        brightness = sample_patches(octave.levels, finer, points, jets.REACH * sigmas, angles, jets.SIDE)
        halved = points / 2, jets.CHROMA_REACH * sigmas / 2, angles, jets.CHROMA_SIDE
        chroma = (sample_patches(octave.chroma, np.full_like(finer, plane), *halved) for plane in (0, 1))
        described = np.hstack(
            [jets.brightness_jets(brightness), self.colour_weight * jets.chroma_jets(*chroma)]
        )
        return Features(points * octave.step + 0.5, sigmas * octave.step, angles, peaks[owners, 3], described)


def _within(scene: Scene, region: Box | None) -> tuple[Bytes, tuple[int, int]]:
    """The pixels around the region, and their top left corner. An object reaches beyond its centre."""
    x, y, width, height = region or Box(0, 0, *scene.size)
    reach = _MARGIN + max(width, height) / 8
    near = Box(x - reach, y - reach, width + 2 * reach, height + 2 * reach).clipped(*scene.size)
    left, top, across, down = map(int, near)
    return scene.pixels[top : top + down, left : left + across], (left, top)


def _sigmas(levels: Floats) -> Floats:
    return BASE_SIGMA * np.exp2(levels / LEVELS)
