"""The region adjacency graph of a label image (MEMORI II)."""

import math

import numpy as np

from findling.shared.arrays import Bytes, Floats, Ints, expect
from findling.shared.jit import kernel
from findling.shared.products import Regions


def region_graph(scene_size: tuple[int, int], pixels: Bytes, labels: Ints) -> Regions:
    """The `Regions` of `labels`, which number the regions of `pixels` from 0.

    `pixels` is the scene at any working resolution. Regions are adjacent when they share a pixel's side.
    """
    expect("the regions' pixels", pixels, np.uint8, (None, None, 3))
    expect("labels", labels, np.integer, pixels.shape[:2])
    labels = np.array(labels, np.int32, order="C")
    pairs, steps = _borders(np.array(pixels, order="C"), labels)
    keys, edge = np.unique(pairs, return_inverse=True)
    lengths = np.bincount(edge).astype(np.float32)
    edges = np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)
    contrasts = (np.bincount(edge, steps) / lengths).astype(np.float32)
    return Regions(scene_size, pixels, labels, edges, lengths, contrasts)


@kernel
def _borders(pixels: Bytes, labels: Ints) -> tuple[Ints, Floats]:
    """For each pixel side between two regions: the pair as one number, and the step in colour."""
    height, width = labels.shape
    pairs, steps, count = np.empty(2 * labels.size, np.int64), np.empty(2 * labels.size, np.float32), 0
    for y in range(height):
        for x in range(width):
            for v, u in ((y, min(x + 1, width - 1)), (min(y + 1, height - 1), x)):
                here, there = np.int64(labels[y, x]), np.int64(labels[v, u])
                if here != there:
                    square = 0.0
                    for channel in range(3):
                        square += (float(pixels[y, x, channel]) - float(pixels[v, u, channel])) ** 2
                    pairs[count], steps[count] = min(here, there) << 32 | max(here, there), math.sqrt(square)
                    count += 1
    return pairs[:count], steps[:count]
