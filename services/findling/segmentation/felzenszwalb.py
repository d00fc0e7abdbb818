"""Felzenszwalb and Huttenlocher, "Efficient Graph-Based Image Segmentation" (IJCV 2004)."""

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel

# Edges are sorted by counting, into this many buckets for each unit of their weight's square root: the
# lightest need the finest order, since a large region tolerates hardly any step.
STEPS = 600
_LAST_BUCKET = 2**14 - 1


def felzenszwalb(picture: Floats, k: float, min_size: int) -> Ints:
    """The labels of a smoothed (height, width, 3) picture, numbered in scanning order.

    Each pixel is joined to its eight neighbours. A greater `k` gives larger regions.
    """
    height, width = picture.shape[:2]
    planes = np.array(picture.reshape(-1, 3).T, np.float32, order="C")
    offsets = np.array([1, width, width + 1, width - 1])
    edges, ends = _sorted(_weights(planes, offsets, width))
    return _segment(edges, ends, offsets, height * width, float(k), min_size).reshape(height, width)


@kernel
def _weights(planes: Floats, offsets: Ints, width: int) -> Ints:
    """(4, pixels) the bucket of each pixel's edge in each direction, or -1 where there is none."""
    count = planes.shape[1]
    weights = np.full((4, count), -1, np.int16)
    red, green, blue = planes[0], planes[1], planes[2]
    for direction, offset in enumerate(offsets):
        out, r, g, b = weights[direction], red[offset:], green[offset:], blue[offset:]
        for i in range(count - offset):
            distance = np.sqrt((red[i] - r[i]) ** 2 + (green[i] - g[i]) ** 2 + (blue[i] - b[i]) ** 2)
            out[i] = np.int16(
                min(np.sqrt(distance) * np.float32(STEPS) + np.float32(0.5), np.float32(_LAST_BUCKET))
            )
    weights[0, width - 1 :: width] = weights[2, width - 1 :: width] = weights[3, ::width] = -1
    return weights


@kernel
def _sorted(weights: Ints) -> tuple[Ints, Ints]:
    """Edges as 4 * pixel + direction, lightest first, and where each bucket of them ends."""
    ends = np.zeros(_LAST_BUCKET + 2, np.int64)
    for weight in weights.ravel():
        ends[weight + 1] += weight >= 0
    ends = np.cumsum(ends)
    edges = np.empty(ends[-1], np.uint32)
    for pixel in range(weights.shape[1]):
        for direction in range(4):
            weight = weights[direction, pixel]
            if weight >= 0:
                edges[ends[weight]] = 4 * pixel + direction
                ends[weight] += 1
    return edges, ends[:-1]


@kernel
def _segment(edges: Ints, ends: Ints, offsets: Ints, count: int, k: float, min_size: int) -> Ints:
    parent, sizes = np.arange(count, dtype=np.uint32), np.ones(count, np.int32)
    tolerance = np.full(count, k, np.float32)  # Int(C) + k / |C|
    start = refused = 0
    for bucket, end in enumerate(ends):
        weight = (bucket / STEPS) ** 2
        for edge in edges[start:end]:
            a, b = _root(parent, edge >> 2), _root(parent, (edge >> 2) + offsets[edge & 3])
            if a == b:
                continue
            if weight <= min(tolerance[a], tolerance[b]):
                merged = _merge(parent, sizes, a, b)
                tolerance[merged] = weight + k / sizes[merged]
            elif min(sizes[a], sizes[b]) < min_size:
                edges[refused] = edge  # Only these can matter to the second pass.
                refused += 1
        start = end
    for edge in edges[:refused]:
        a, b = _root(parent, edge >> 2), _root(parent, (edge >> 2) + offsets[edge & 3])
        if a != b and min(sizes[a], sizes[b]) < min_size:
            _merge(parent, sizes, a, b)
    return _numbered(parent)


@kernel
def _numbered(parent: Ints) -> Ints:
    labels, regions = np.full(len(parent), -1, np.int32), 0
    for pixel in range(len(parent)):
        root = _root(parent, pixel)
        if labels[root] < 0:
            labels[root] = regions
            regions += 1
        labels[pixel] = labels[root]
    return labels


@kernel
def _merge(parent: Ints, sizes: Ints, a: np.uint32, b: np.uint32) -> np.uint32:
    if sizes[a] < sizes[b]:
        a, b = b, a
    parent[b] = a
    sizes[a] += sizes[b]
    return a


@kernel
def _root(parent: Ints, pixel: int) -> np.uint32:
    node = np.uint32(pixel)
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node
