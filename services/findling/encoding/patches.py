"""Each point's orientation, and the patch around it in that frame."""

import math

import numpy as np

from findling.shared.arrays import Floats, Ints
from findling.shared.jit import kernel

BINS = 24
WINDOW = 10  # Samples across the patch that votes for an orientation.
WINDOW_REACH = 3.6  # Its half-width, in sigmas.
RUNNER_UP = 0.8  # A second orientation with this share of the votes gets a point of its own.


@kernel
def orient(levels: Floats, level: Ints, points: Floats, sigmas: Floats) -> tuple[Ints, Floats]:
    """The dominant gradient directions at each point: which point, and the angle in radians."""
    owners, angles, count = np.empty(2 * len(points), np.intp), np.empty(2 * len(points), np.float32), 0
    patch, votes = np.empty(WINDOW * WINDOW, np.float32), np.empty(BINS, np.float32)
    places, weights = np.empty_like(patch), np.empty_like(patch)
    across, down = _lattice(WINDOW)
    window = np.exp(-2.2 * (across**2 + down**2)) * (across**2 + down**2 < 0.72)
    window = window.astype(np.float32)
    for i in range(len(points)):
        _sample(levels[level[i]], points[i], np.float32(WINDOW_REACH * sigmas[i]), 0.0, across, down, patch)
        _gradients(patch, window, places, weights)
        _vote(places, weights, votes)
        top = votes.max()
        for _ in range(2):
            best = int(votes.argmax())
            before, peak, after = votes[best - 1], votes[best], votes[(best + 1) % BINS]
            if peak < RUNNER_UP * top:
                break
            place = best + 0.5 * (after - before) / (2 * peak - before - after + 1e-12)
            owners[count], angles[count] = i, place * 2 * math.pi / BINS - math.pi
            count += 1
            for near in range(best - 2, best + 3):
                votes[near % BINS] = min(votes[near % BINS], np.float32(0.79) * top)
    return owners[:count], angles[:count]


@kernel
def sample_patches(
    planes: Floats, plane: Ints, points: Floats, reach: Floats, angles: Floats, side: int
) -> Floats:
    """(n, side * side) samples over turned squares whose half-widths are `reach`."""
    patches = np.empty((len(points), side * side), np.float32)
    across, down = _lattice(side)
    for i in range(len(points)):
        _sample(
            planes[plane[i]], points[i], np.float32(reach[i]), np.float64(angles[i]), across, down, patches[i]
        )
    return patches


@kernel
def _lattice(side: int) -> tuple[Floats, Floats]:
    """The centres of a square's cells, from -1 to 1, row by row."""
    cell = np.arange(side * side)
    across, down = (2 * (cell % side) + 1) / side - 1, (2 * (cell // side) + 1) / side - 1
    return across.astype(np.float32), down.astype(np.float32)


@kernel
def _sample(
    plane: Floats, point: Floats, reach: np.float32, angle: float, across: Floats, down: Floats, out: Floats
) -> None:
    """Bilinear samples. Beyond its border, a plane continues as it ends."""
    cos, sin = np.float32(reach * math.cos(angle)), np.float32(reach * math.sin(angle))
    right, bottom = np.float32(plane.shape[1] - 1.01), np.float32(plane.shape[0] - 1.01)
    flat, width, one, zero = plane.ravel(), np.uint64(plane.shape[1]), np.uint64(1), np.float32(0)
    x0, y0 = point[0], point[1]
    for j in range(len(out)):
        x = min(max(x0 + cos * across[j] - sin * down[j], zero), right)
        y = min(max(y0 + sin * across[j] + cos * down[j], zero), bottom)
        column, row = np.int32(x), np.int32(y)
        at, u, v = np.uint64(row) * width + np.uint64(column), x - np.float32(column), y - np.float32(row)
        upper = flat[at] + u * (flat[at + one] - flat[at])
        lower = flat[at + width] + u * (flat[at + width + one] - flat[at + width])
        out[j] = upper + v * (lower - upper)


@kernel
def _gradients(patch: Floats, window: Floats, places: Floats, weights: Floats) -> None:
    """Each inner sample's gradient: its direction in bins, and its weighted length."""
    weights[:] = 0
    places[:] = 0
    for j in range(WINDOW * (WINDOW - 2)):
        dx, dy = patch[j + WINDOW + 1] - patch[j + WINDOW - 1], patch[j + 2 * WINDOW] - patch[j]
        # A polynomial arctangent, good to a quarter of a degree, since the library's does not vectorise.
        ratio = (abs(dy) - abs(dx)) / (abs(dy) + abs(dx) + np.float32(1e-12))
        turn = np.float32(math.pi / 4) + ratio * (np.float32(0.9724) - np.float32(0.1919) * ratio * ratio)
        turn = np.float32(math.pi) - turn if dx < 0 else turn
        places[j] = (np.float32(math.pi) + (-turn if dy < 0 else turn)) * np.float32(BINS / (2 * math.pi))
        weights[j] = np.sqrt(dx * dx + dy * dy) * window[j + WINDOW]


@kernel
def _vote(places: Floats, weights: Floats, votes: Floats) -> None:
    """A smoothed circular histogram."""
    votes[:] = 0
    for j in range(len(places)):
        if weights[j] > 0:
            low = int(places[j])
            share = places[j] - low
            votes[low % BINS] += weights[j] * (1 - share)
            votes[(low + 1) % BINS] += weights[j] * share
    for _ in range(2):
        first, before = votes[0], votes[BINS - 1]
        for b in range(BINS):
            here = votes[b]
            votes[b] = before + here + (votes[b + 1] if b + 1 < BINS else first)
            before = here
