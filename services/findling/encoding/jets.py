"""Jets: what a bank of Gaussian derivatives sees in a patch.

The brightness jet follows Larsen et al., "Jet-Based Local Image Descriptors" (ECCV 2012): orders 1 to 4
on a 2x2 grid, whitened. Lengths here are in units of the point's sigma.
"""

from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import HermiteE

from findling.shared.arrays import Floats

SIDE, REACH = 16, 5.5
CHROMA_SIDE, CHROMA_REACH = 6, 4.5
GRID, JET_SIGMA = 2.0, 1.3
CHROMA_SIGMA = 1.8
CORRELATION_LENGTH = 20.0  # Of the image model, in which covariance decays exponentially with distance.
PATCH_BLUR = 0.8
NOISE = 0.004  # Whitening stops short of directions with less than this share of the mean variance.
VIVID = 0.22  # Chroma jets are compressed from this length on, since light changes them in proportion.


def brightness_jets(patches: Floats) -> Floats:
    """(n, 56) of unit length, so that neither gain nor offset changes them."""
    jets = patches @ _brightness_kernels()
    unit: Floats = jets / np.sqrt(np.einsum("ij,ij->i", jets, jets) + 1e-6)[:, None]
    return unit


def chroma_jets(red_green: Floats, yellow_blue: Floats) -> Floats:
    """(n, 12), shorter than 1."""
    jets = np.hstack([red_green @ _chroma_kernels(), yellow_blue @ _chroma_kernels()])
    compressed: Floats = jets / np.sqrt(np.einsum("ij,ij->i", jets, jets) + VIVID**2)[:, None]
    return compressed


@cache
def _brightness_kernels() -> Floats:
    x, y = lattice(SIDE, REACH)
    places = [(dx, dy) for dy in (-GRID, GRID) for dx in (-GRID, GRID)]
    kernels = np.hstack([derivatives(x - dx, y - dy, JET_SIGMA, range(1, 5)) for dx, dy in places])
    distances = np.hypot(x[:, None] - x, y[:, None] - y)
    model = np.exp(-np.hypot(distances, 1.5 * PATCH_BLUR) / CORRELATION_LENGTH)
    variances, axes = np.linalg.eigh(kernels.T @ model @ kernels)
    # The symmetric square root is the same whichever signs and order LAPACK gives the axes.
    whitening = axes / np.sqrt(variances + NOISE * variances.mean()) @ axes.T
    return np.ascontiguousarray(kernels @ whitening, np.float32)


@cache
def _chroma_kernels() -> Floats:
    kernels = derivatives(*lattice(CHROMA_SIDE, CHROMA_REACH), CHROMA_SIGMA, range(3))
    # The mean colour moves most with the light, and so counts least.
    return np.ascontiguousarray(kernels * [0.7, 2, 2, 1.4, 2, 1.4], np.float32)


def lattice(side: int, reach: float) -> tuple[Floats, Floats]:
    x, y = np.meshgrid(*2 * [((2 * np.arange(side) + 1) / side - 1) * reach])
    return x.ravel(), y.ravel()


def derivatives(x: Floats, y: Floats, sigma: float, orders: range) -> Floats:
    """A column for each scale-normalised derivative of a Gaussian. Only order 0 sees a constant."""
    gaussian = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    gaussian /= gaussian.sum()
    columns = []
    for order in orders:
        for down in range(order + 1):
            column = HermiteE.basis(order - down)(x / sigma) * HermiteE.basis(down)(y / sigma) * gaussian
            columns.append(column - column.sum() * gaussian if order else column)
    return np.column_stack(columns)
