"""What a follower sees: windows of a frame, as cells of gradient orientations and colour."""

import math

import cv2
import numpy as np

from findling.library.halvings import Halvings
from findling.shared.arrays import Array, Bytes, Floats
from findling.shared.geometry import scaling, translation
from findling.shared.jit import kernel

CELL = 4  # Pixels a side.
DIRECTIONS = 12  # Of a gradient. Half as many more channels ignore its sign.
CHANNELS = DIRECTIONS + DIRECTIONS // 2 + 3
FAINT = 40.0  # A cell's gradients add up to about this much by noise alone.
CEILING = 0.6  # No one edge counts for more (Dalal and Triggs).
CHROMA = 1.5  # The weight of colour against gradients.


class Frame:
    """One picture of a video."""

    def __init__(self, pixels: Bytes, time: float) -> None:
        self.pixels, self.time, self.size = pixels, time, (pixels.shape[1], pixels.shape[0])
        self._halvings = Halvings(pixels)

    def window(self, pose: Floats, shape: tuple[int, int]) -> Bytes:
        """The pixels of (rows, columns) cells about the origin. `pose` takes cells into the frame."""
        rows, columns = shape
        from_window = pose @ translation(-columns / 2, -rows / 2) @ scaling(1 / CELL, 1 / CELL)
        return self._halvings.sample(from_window, (columns * CELL, rows * CELL))


def describe(window: Bytes) -> Floats:
    """(rows, columns, CHANNELS) for a window of whole cells."""
    rows, columns = window.shape[0] // CELL, window.shape[1] // CELL
    padded: Array = cv2.copyMakeBorder(window, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    polar: tuple[Array, Array] = cv2.cartToPolar(*_strongest_gradients(padded))
    colours: Array = cv2.resize(window, (columns, rows), interpolation=cv2.INTER_AREA)
    return _normalised(_histograms(*polar), colours)


@kernel
def _strongest_gradients(padded: Bytes) -> tuple[Floats, Floats]:
    """At each pixel, the gradient of the colour channel that changes most."""
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    across, down = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            best, best_x, best_y = np.float32(-1), np.float32(0), np.float32(0)
            for channel in range(3):
                dx = np.float32(padded[y + 1, x + 2, channel]) - np.float32(padded[y + 1, x, channel])
                dy = np.float32(padded[y + 2, x + 1, channel]) - np.float32(padded[y, x + 1, channel])
                if dx * dx + dy * dy > best:
                    best, best_x, best_y = dx * dx + dy * dy, dx, dy
            across[y, x], down[y, x] = best_x, best_y
    return across, down


@kernel
def _histograms(strengths: Floats, angles: Floats) -> Floats:
    """Each gradient is shared among two directions and four cells. A rim of one cell takes the spill."""
    height, width = strengths.shape
    sums = np.zeros((height // CELL + 2, width // CELL + 2, DIRECTIONS), np.float32)
    line = np.empty((width // CELL + 2, DIRECTIONS), np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(width):
            turn = angles[y, x] * np.float32(DIRECTIONS / (2 * math.pi))
            first = min(int(turn), DIRECTIONS - 1)
            second = first + 1 if first < DIRECTIONS - 1 else 0
            later = strengths[y, x] * (turn - np.float32(first))
            earlier = strengths[y, x] - later
            column, right = (x + CELL // 2) // CELL, np.float32(((x + CELL // 2) % CELL + 0.5) / CELL)
            line[column, first] += earlier - earlier * right
            line[column, second] += later - later * right
            line[column + 1, first] += earlier * right
            line[column + 1, second] += later * right
        row, lower = (y + CELL // 2) // CELL, np.float32(((y + CELL // 2) % CELL + 0.5) / CELL)
        flat, above, below = line.ravel(), sums[row].ravel(), sums[row + 1].ravel()
        for i in range(len(flat)):
            above[i] += flat[i] - flat[i] * lower
            below[i] += flat[i] * lower
    return sums


@kernel
def _normalised(histograms: Floats, colours: Bytes) -> Floats:
    """Each cell against the contrast and the brightness around it, so that light matters little."""
    rows, columns, half = colours.shape[0], colours.shape[1], DIRECTIONS // 2
    energy, light = np.zeros((rows, columns), np.float32), np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for d in range(half):
                energy[y, x] += (histograms[y + 1, x + 1, d] + histograms[y + 1, x + 1, d + half]) ** 2
            light[y, x] = 60.0 + colours[y, x, 0] + colours[y, x, 1] + colours[y, x, 2]
    cells = np.empty((rows, columns, CHANNELS), np.float32)
    for y in range(rows):
        for x in range(columns):
            contrast, around = 0.0, 0.0
            for v in (max(y - 1, 0), y, min(y + 1, rows - 1)):
                for u in (max(x - 1, 0), x, min(x + 1, columns - 1)):
                    contrast += energy[v, u] / 9
                    around += light[v, u] / 9
            gain, own, cell = 1 / math.sqrt(contrast + FAINT**2), histograms[y + 1, x + 1], cells[y, x]
            for d in range(DIRECTIONS):
                cell[d] = min(own[d] * gain, CEILING)
            for d in range(half):
                cell[DIRECTIONS + d] = min((own[d] + own[d + half]) * gain, CEILING)
            red, green, blue = float(colours[y, x, 0]), float(colours[y, x, 1]), float(colours[y, x, 2])
            cell[-3] = CHROMA * (light[y, x] - around) / (light[y, x] + around)
            cell[-2] = CHROMA * (red - green) / light[y, x]
            cell[-1] = CHROMA * ((red + green) / 2 - blue) / light[y, x]
    return cells
