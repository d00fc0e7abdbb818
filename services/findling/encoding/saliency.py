"""Points of interest: peaks of the Hessian's determinant, and the attention that chooses among them."""

import cv2
import numpy as np

from findling.shared.arrays import Bools, Floats
from findling.shared.jit import kernel

CELL = 16  # Peaks compete with those in the cells around them. In pixels of their octave.


def salient_peaks(levels: Floats, sigmas: Floats, min_contrast: float, budget: int) -> Floats:
    """Rows of x, y, level and saliency for an octave's best peaks, in scanning order.

    A peak's saliency is its contrast divided by the activity around it, so that one busy corner of a
    scene cannot spend the budget of the rest.
    """
    peaks = _hessian_peaks(levels, (sigmas**4).astype(np.float32), min_contrast**2)
    columns, rows = (peaks[:, :2] / CELL).astype(np.intp).T
    height, width = (side // CELL + 1 for side in levels.shape[1:])
    activity = np.bincount(rows * width + columns, peaks[:, 3], height * width).astype(np.float32)
    surround = cv2.blur(activity.reshape(height, width), (3, 3))
    peaks[:, 3] /= (surround[rows, columns] + min_contrast) ** 0.75
    return peaks[np.sort(np.argsort(-peaks[:, 3], kind="stable")[:budget])]


def saliency_map(points: Floats, saliency: Floats, size: tuple[int, int], step: int = 4) -> Floats:
    """Where attention went, from 0 to 1, at one value for every `step` pixels."""
    attention = np.zeros((-(-size[1] // step), -(-size[0] // step)), np.float32)
    columns, rows = np.clip(points / step, 0, np.array(attention.shape[::-1]) - 1).astype(np.intp).T
    np.add.at(attention, (rows, columns), saliency)
    smooth = np.asarray(cv2.GaussianBlur(attention, (0, 0), 2), np.float32)
    return smooth / max(float(smooth.max()), 1e-9)


@kernel
def _hessian_peaks(levels: Floats, gains: Floats, floor: float) -> Floats:
    """Rows of x, y, level and contrast. Blobs and saddles both count."""
    depth, height, width = levels.shape
    # Three rows of the response at a time: it stays in the cache, and is never held whole.
    response = np.zeros((3, depth, width), np.float32)
    crest = np.zeros(width, np.bool_)
    found = []
    for y in range(1, height - 1):
        for k in range(depth):
            _determinant(levels[k, y - 1], levels[k, y], levels[k, y + 1], gains[k], response[y % 3, k])
        if y < 3:
            continue
        above, row, below = response[(y - 2) % 3], response[(y - 1) % 3], response[y % 3]
        for k in range(1, depth - 1):
            _crests(above[k], row[k], below[k], row[k - 1], row[k + 1], np.float32(floor), crest)
            for x in range(2, width - 2):
                if crest[x]:
                    peak = row[k, x]
                    across = _vertex(row[k, x - 1], peak, row[k, x + 1])
                    down = _vertex(above[k, x], peak, below[k, x])
                    up = _vertex(row[k - 1, x], peak, row[k + 1, x])
                    found.append((x + across, y - 1 + down, k + up, np.sqrt(np.float64(peak))))
    peaks = np.empty((len(found), 4), np.float32)
    for i, values in enumerate(found):
        peaks[i, 0], peaks[i, 1], peaks[i, 2], peaks[i, 3] = values
    return peaks


@kernel
def _determinant(above: Floats, row: Floats, below: Floats, gain: np.float32, out: Floats) -> None:
    for x in range(len(row) - 2):
        twice = row[x + 1] + row[x + 1]
        xx, yy = row[x] + row[x + 2] - twice, above[x + 1] + below[x + 1] - twice
        xy = (below[x + 2] - below[x] - above[x + 2] + above[x]) * np.float32(0.25)
        out[x + 1] = abs(xx * yy - xy * xy) * gain


@kernel
def _crests(
    above: Floats, row: Floats, below: Floats, finer: Floats, coarser: Floats, floor: np.float32, out: Bools
) -> None:
    """Mark where `row` tops its eight neighbours, and the same place at the scales beside it."""
    for x in range(len(row) - 2):
        earlier = max(above[x], above[x + 1], above[x + 2], row[x], finer[x + 1], floor)
        later = max(below[x], below[x + 1], below[x + 2], row[x + 2], coarser[x + 1])
        out[x + 1] = (row[x + 1] > earlier) & (row[x + 1] >= later)


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples peaks, from the middle one."""
    return 0.5 * (after - before) / (2.0 * peak - before - after + 1e-12)
