"""A correlation filter that tells an object from its surroundings in all the views that it has learned.

The filter is no larger than the object, so every shift of the window around it is a true negative
(Galoogahi et al., "Learning Background-Aware Correlation Filters", 2017). It is fitted by conjugate
gradients to a fixed number of weighted views (Danelljan et al., "ECO", 2017).
"""

import math

import numpy as np

from findling.library.tracking.cells import CHANNELS
from findling.shared.arrays import Array, Floats
from findling.shared.jit import kernel

WINDOW = 36  # Cells a side, of what is learned from and searched.
VIEWS = 16
ALIKE = 0.85  # A view that correlates this well with a known one is merged with it.
FIRST_SHARE = 0.1  # The first view is the only sure one, so its weight never falls below this.
SIGMA = 0.8  # In cells, of the wanted response. Narrower is more exact, and less tolerant of change.
RIDGE, RIM_RIDGE = 1.0, 8.0  # The cost of a weight, and what is added at the rim, which is often backdrop.
FIRST_STEPS, STEPS = 20, 3

_FREQUENCIES = WINDOW // 2 + 1  # Across. The others mirror these.


class CorrelationFilter:
    def __init__(self, window: Floats, shape: tuple[int, int]) -> None:
        """Learn the even (rows, columns) of cells in the middle of `window`."""
        self._middle = tuple(slice((WINDOW - side) // 2, (WINDOW + side) // 2) for side in shape)
        self._own, self._whole = _Fourier(shape), _Fourier((WINDOW, WINDOW))
        down, across = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
        self._ridge = (RIDGE + RIM_RIDGE * (down[:, None] ** 2 + across**2) ** 2)[..., None]
        bell = np.exp(-((np.arange(WINDOW) - (WINDOW - np.array(shape)[:, None]) / 2) ** 2) / (2 * SIGMA**2))
        self._wanted = self._whole.forward(np.outer(*bell)[..., None].astype(np.float32)).conj()
        self._spectra = np.zeros((VIEWS, WINDOW * _FREQUENCIES, CHANNELS), np.complex64)
        self._looks = np.zeros((VIEWS, math.prod(shape) * CHANNELS), np.float32)
        self._weights = np.zeros(VIEWS, np.float32)
        self._filter = np.zeros((*shape, CHANNELS), np.float32)
        self.learn(window, 1.0, FIRST_STEPS)

    def respond(self, window: Floats) -> Floats:
        """The response wherever the filter fits in `window`. Its middle is for the window's middle."""
        return _correlated(window, self._filter)

    def learn(self, window: Floats, share: float, steps: int = STEPS) -> None:
        """Give this view `share` of the weight of all."""
        look = window[self._middle] - window[self._middle].mean(axis=(0, 1))
        look = look.ravel() / (np.linalg.norm(look) + 1e-6)
        likeness = self._looks @ look / (np.linalg.norm(self._looks, axis=1) + 1e-6)
        self._weights *= 1 - share
        slot = int(likeness.argmax())
        if likeness[slot] < ALIKE and share < 1:
            slot = 1 + int(self._weights[1:].argmin())
            self._weights[slot] = 0
        self._weights[slot] += share
        blend = share / self._weights[slot]
        self._spectra[slot] += blend * (self._whole.forward(window) - self._spectra[slot])
        self._looks[slot] += blend * (look - self._looks[slot])
        self._weights[0] = max(self._weights[0], FIRST_SHARE)
        self._weights /= self._weights.sum()
        self._fit(steps)

    def _fit(self, steps: int) -> None:
        """Preconditioned conjugate gradients on the normal equations, from the filter as it is."""
        mean, power = _moments(self._spectra, self._weights)
        ease = 1 / (power + power.mean(axis=1, keepdims=True) + np.float32(RIDGE + RIM_RIDGE))
        residual = self._own.back(mean * self._wanted) - self._normal(self._filter)
        direction, last = np.zeros_like(residual), 1.0
        for _ in range(steps):
            eased = self._own.back(ease * self._own.forward(residual))
            progress = float(np.vdot(residual, eased))
            if progress < 1e-12:
                break
            direction = eased + progress / last * direction
            bent = self._normal(direction)
            length = progress / float(np.vdot(direction, bent))
            self._filter += length * direction
            residual, last = residual - length * bent, progress

    def _normal(self, filter: Floats) -> Floats:
        spectrum = _through_views(self._spectra, self._weights, self._own.forward(filter))
        return self._own.back(spectrum) + self._ridge * filter


class _Fourier:
    """The transform of a window that is empty but for its first (rows, columns), as two small products."""

    def __init__(self, shape: tuple[int, int]) -> None:
        turns = np.exp(-2j * np.pi / WINDOW * np.outer(np.arange(WINDOW), np.arange(WINDOW)))
        self._down = turns[:, : shape[0]].astype(np.complex64)
        self._across = turns[:_FREQUENCIES, : shape[1]].astype(np.complex64)
        mirrored = np.r_[1, np.full(_FREQUENCIES - 2, 2), 1] / WINDOW**2
        self._up = np.ascontiguousarray(self._down.conj().T)
        self._home = np.ascontiguousarray(self._across.conj().T * mirrored, np.complex64)

    def forward(self, cells: Floats) -> Array:
        """(frequencies, channels)."""
        rows = (self._across @ cells.astype(np.complex64)).reshape(len(cells), -1)
        spectrum: Array = (self._down @ rows).reshape(WINDOW * _FREQUENCIES, -1)
        return spectrum

    def back(self, spectrum: Array) -> Floats:
        rows = (self._up @ spectrum.reshape(WINDOW, -1)).reshape(len(self._up), _FREQUENCIES, -1)
        return np.ascontiguousarray((self._home @ rows).real)


@kernel
def _moments(spectra: Array, weights: Floats) -> tuple[Array, Floats]:
    """The weighted mean of the views, and of their power."""
    mean, power = np.zeros(spectra.shape[1:], np.complex64), np.zeros(spectra.shape[1:], np.float32)
    means, powers = mean.ravel(), power.ravel()
    for view in np.flatnonzero(weights):
        values, weight = spectra[view].ravel(), weights[view]
        for i in range(len(values)):
            means[i] += weight * values[i]
            powers[i] += weight * (values[i].real ** 2 + values[i].imag ** 2)
    return mean, power


@kernel
def _through_views(spectra: Array, weights: Floats, filter: Array) -> Array:
    """At each frequency, the weighted covariance of the views times the filter."""
    out = np.zeros_like(filter)
    for view in np.flatnonzero(weights):
        for frequency in range(len(filter)):
            response = np.complex64(0)
            for channel in range(CHANNELS):
                response += spectra[view, frequency, channel].conjugate() * filter[frequency, channel]
            response *= weights[view]
            for channel in range(CHANNELS):
                out[frequency, channel] += spectra[view, frequency, channel] * response
    return out


@kernel
def _correlated(window: Floats, filter: Floats) -> Floats:
    rows, columns = window.shape[0] - filter.shape[0] + 1, window.shape[1] - filter.shape[1] + 1
    lines, weights = window.reshape(len(window), -1), filter.reshape(len(filter), -1)
    response = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for v in range(len(weights)):
            weight = weights[v]
            for x in range(columns):
                under, total = lines[y + v, x * CHANNELS :], np.float32(0)
                for i in range(len(weight)):
                    total += under[i] * weight[i]
                response[y, x] += total
    return response
