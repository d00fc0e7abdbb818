"""Image primitives (MASCOT 2.2). A set is a matrix with a column of size * size values for each."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from findling.encoding.jets import derivatives, lattice
from findling.shared.arrays import Floats
from findling.shared.errors import InputError

KINDS = ("scale-space", "pca", "gpca", "pica", "gpica")
CORRELATION_LENGTH = 20.0  # Of the image model, in pixels.
LENS_BLUR = 1.2  # Keeps neighbouring pixels of the model as alike as a camera does.
STRETCH = 1.05  # A round model has pairs of equal eigenvalues, whose axes LAPACK may choose as it likes.
SUBIMAGES = 20_000  # Drawn from the pictures in all.
ICA_STEPS = 100


def primitives(kind: str, n: int, size: int, sigma: float, pictures: Sequence[Floats] = ()) -> Floats:
    """`n` primitives of unit length. Only the first sees the mean brightness.

    The principal components come from the grey `pictures`, or else from the image model.
    """
    if kind not in KINDS:
        raise InputError(f"primitives must be one of {', '.join(KINDS)}, not {kind!r}")
    if kind == "scale-space":
        found = _scale_space(n, size, sigma)
    else:
        x, y = lattice(size, size / 2)
        window = np.exp(-(x**2 + y**2) / (2 * sigma**2)) if kind.startswith("g") else np.ones_like(x)
        subimages = _subimages(pictures, size) if pictures else None
        found = _components(n, size, window, subimages, independent=kind.endswith("ica"))
    unit: Floats = found / np.linalg.norm(found, axis=0)
    return unit


def image_model(size: int) -> Floats:
    """The covariance of a subimage's pixels, which decays exponentially with their distance."""
    x, y = lattice(size, size / 2)
    distances = np.hypot(x[:, None] - x, STRETCH * (y[:, None] - y))
    covariance: Floats = np.exp(-np.hypot(distances, LENS_BLUR) / CORRELATION_LENGTH)
    return covariance


def whitened(columns: Floats, size: int, power: float) -> Floats:
    """Primitives whose responses to the image model are decorrelated: not at all at power 0, fully at 1.

    Left alone, the first derivatives make up most of every jet, and all edges look alike.
    """
    variances, axes = np.linalg.eigh(columns.T @ image_model(size) @ columns)
    relative = np.maximum(variances / variances.max(), 1e-9)
    mixed: Floats = columns @ (axes / relative ** (power / 2)) @ axes.T
    return mixed


def _scale_space(n: int, size: int, sigma: float) -> Floats:
    """The Gaussian and its derivatives, by order."""
    orders = next(count for count in itertools.count(1) if count * (count + 1) // 2 >= n)
    return derivatives(*lattice(size, size / 2), sigma, range(orders))[:, :n]


def _components(n: int, size: int, window: Floats, subimages: Floats | None, *, independent: bool) -> Floats:
    """The filters that give the principal, or principal independent, components of weighted subimages."""
    covariance = image_model(size) if subimages is None else np.cov(subimages, rowvar=False)
    axes = np.linalg.eigh(window[:, None] * covariance * window)[1][:, : -n - 1 : -1]
    # Any lopsided pattern settles the signs, which LAPACK leaves open.
    filters = window[:, None] * axes * np.sign(np.exp(np.sin(np.arange(size * size))) @ axes)
    first, rest = filters[:, :1], filters[:, 1:]
    rest = rest - first * rest.sum(axis=0) / first.sum()
    if independent:
        if subimages is None:
            raise InputError("independent components need pictures: the image model is Gaussian and has none")
        rest = rest @ _unmixing(subimages @ rest)
    return np.hstack([first, rest])


def _unmixing(samples: Floats) -> Floats:
    """The matrix that makes the columns of `samples` independent, by symmetric FastICA."""
    samples = samples - samples.mean(axis=0)
    sphering = _inverse_root(samples.T @ samples / len(samples))
    white, turn = samples @ sphering, np.eye(samples.shape[1])
    for _ in range(ICA_STEPS):
        squashed = np.tanh(white @ turn)
        turn = white.T @ squashed / len(white) - turn * (1 - squashed**2).mean(axis=0)
        turn = turn @ _inverse_root(turn.T @ turn)
    return sphering @ turn


def _inverse_root(matrix: Floats) -> Floats:
    values, axes = np.linalg.eigh(matrix)
    root: Floats = axes / np.sqrt(np.maximum(values, 1e-12)) @ axes.T
    return root


def _subimages(pictures: Sequence[Floats], size: int) -> Floats:
    random, parts = np.random.default_rng(0), []
    for picture in pictures:
        if min(picture.shape) < 2 * size or not np.ptp(picture):
            raise InputError(f"primitives need pictures of at least {2 * size} pixels a side, and not blank")
        windows = sliding_window_view(picture, (size, size))
        rows, columns = random.integers(windows.shape[:2], size=(-(-SUBIMAGES // len(pictures)), 2)).T
        parts.append(windows[rows, columns].reshape(-1, size * size))
    return np.concatenate(parts, dtype=np.float64)
