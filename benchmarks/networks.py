"""Fitting a `Network`."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from findling.shared.networks import Network


def fit_network(evidence, right, importance, *, members: int, **settings) -> Network:
    """The mean of several, which is one wider network and depends less on chance."""
    bounds = np.quantile(evidence, [0.0002, 0.9998], axis=0)
    clipped = np.clip(evidence, *bounds)
    mean, spread = clipped.mean(axis=0), clipped.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    standard = ((clipped - mean) * scale).astype(np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping early is meant.
        fitted = [
            MLPClassifier(random_state=seed, **settings).fit(standard, right, importance / importance.mean())
            for seed in range(members)
        ]
    weights = scale[:, None] * np.hstack([one.coefs_[0] for one in fitted])
    biases = np.concatenate([one.intercepts_[0] for one in fitted]) - mean @ weights
    output = np.append([one.coefs_[1] for one in fitted], sum(one.intercepts_[1] for one in fitted)) / members
    return Network(*(part.astype(np.float32) for part in (bounds, np.vstack([weights, biases]), output)))
