"""Module 1: the most relevant views of each object (MEMORI III-A)."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from findling.calibration.memori.tables import Columns, joined
from findling.shared.arrays import Array, Bools, Floats, Ints
from findling.shared.jit import kernel
from findling.shared.memori.recogniser import Descriptors, ObjectRecogniser

FARTHEST = 1.0  # Stands for the distance to another view, or to another object, where there is none.
LLOYD_STEPS = 10


def select(objects: Array, model: Mapping[str, Array], tau_a: float, h: int) -> Columns:
    """A row for each view of these objects, in the model's order."""
    database, parts = Descriptors(model["looks"], model["shapes"]), []
    vectors = database.vectors
    for name in objects:
        own = model["objects"] == name
        distances = _distances(vectors[own], vectors)
        within, distances[:, own] = distances[:, own], np.inf
        d_w, d_ok = distances.min(axis=1), (within + np.diag(np.full(len(within), np.inf))).min(axis=1)
        # An only view cannot be left out, and counts as recognised.
        alone = (d_ok < d_w) | (len(within) == 1)
        relevant = _algorithm_1(vectors[own], d_ok, d_w, alone.mean() - tau_a, h)
        columns = {
            "object": model["objects"][own],
            "left_out": alone,
            "relevant": relevant,
            "replaced": within[:, relevant].min(axis=1) < d_w,
            "rival": model["objects"][distances.argmin(axis=1)],
            "d_w": np.minimum(d_w, FARTHEST),
        }
        parts.append(columns | {key: model[key][own] for key in ("looks", "shapes", "areas", "axes")})
    return joined(parts)


def recognised_by_reduced(views: Columns) -> Bools:
    """Which views the reduced database recognises."""
    reduced = {key: views[key][views["relevant"]] for key in ("looks", "shapes", "object")}
    nearest = ObjectRecogniser(reduced).D(Descriptors(views["looks"], views["shapes"]))
    right: Bools = reduced["object"][nearest.views] == views["object"]
    return right


def _algorithm_1(vectors: Floats, d_ok: Floats, d_w: Floats, least_accuracy: float, h: int) -> Bools:
    """Cluster ever more finely, until the views at the clusters' centres recognise enough of the rest."""
    d_s, d_e = sorted(min(float(distances.min()), FARTHEST) for distances in (d_ok, d_w))
    clustering = cache(lambda c: _k_means(vectors, c))
    for Delta_O in np.linspace(d_e, d_s, h + 1):
        c = next((c for c in range(1, len(vectors)) if clustering(c)[1] <= Delta_O), len(vectors))
        chosen = clustering(c)[0]
        if (_distances(vectors, vectors[chosen]).min(axis=1) < d_w).mean() >= least_accuracy:
            break
    return np.isin(np.arange(len(vectors)), chosen)


def _k_means(vectors: Floats, count: int) -> tuple[Ints, float]:
    """The view nearest to each centre, and the greatest distortion of a cluster."""
    centres = vectors.mean(axis=0, keepdims=True)
    for seeds in range(count):  # Each seed is the view farthest from those before: nothing is random.
        farthest = vectors[_distances(vectors, centres).min(axis=1).argmax()]
        centres = np.vstack([centres[:seeds], farthest])
    for _ in range(LLOYD_STEPS):
        members = (_distances(vectors, centres).argmin(axis=1) == np.arange(count)[:, None]).astype(
            np.float32
        )
        members = members[members.any(axis=1)]
        centres, before = members @ vectors / members.sum(axis=1, keepdims=True), centres
        if np.array_equal(centres, before):
            break
    distances = _distances(vectors, centres)
    return distances.argmin(axis=0), float(distances.min(axis=1).max())


@kernel
def _distances(first: Floats, second: Floats) -> Floats:
    """L1, from each row of the first to each of the second."""
    distances = np.empty((len(first), len(second)), np.float32)
    for j in range(len(second)):
        for i in range(len(first)):
            total = np.float32(0)
            for value in range(first.shape[1]):
                total += abs(first[i, value] - second[j, value])
            distances[i, j] = total
    return distances
