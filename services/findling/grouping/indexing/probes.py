"""What the index is asked for: an object's colours under many lights, its forms and its signatures."""

from collections.abc import Sequence

import numpy as np

from findling.grouping.growth import shape_of
from findling.grouping.indexing.codes import codes
from findling.grouping.looks import relit
from findling.shared import polar
from findling.shared.arrays import Floats
from findling.shared.context import Context
from findling.shared.figure import Figure
from findling.shared.model import Model
from findling.shared.views import View

GAINS, CAST = (1.0, 0.8, 0.62, 1.2), 0.07  # Views are also seen in these lights, white and tinted six ways.
TINTED = np.vstack([np.ones(3), 1 + CAST * np.cos(np.pi / 3 * (np.arange(6)[:, None] + [0, 2, 4]))])
LIGHTS = np.concatenate([gain * TINTED for gain in GAINS])


def probe_of(views: Sequence[View], share: float, context: Context) -> Model:
    """The views show this `share` of the object."""
    histograms, shapes, signatures, to_disc = map(np.array, zip(*context.spread(_look, views), strict=True))
    dim = LIGHTS.mean(axis=1) < 0.9
    means = np.array([histograms[:, lights].mean(axis=(0, 1)) for lights in (dim, ~dim)])
    turned = np.stack([np.roll(signatures, ray, axis=1) for ray in range(polar.RAYS)], axis=1)
    return Model(
        {
            "means": codes().roots(means),
            "roots": codes().roots(np.concatenate(histograms)),
            "shapes": np.array([shapes.min(axis=0), shapes.max(axis=0)]),
            "signatures": codes().signatures.turned(turned.reshape(len(views) * polar.RAYS, -1)),
            "to_disc": to_disc,
            "share": np.array([share]),
        }
    )


def _look(view: View) -> tuple[Floats, tuple[float, float], Floats, Floats]:
    figure = Figure.of(view)
    histograms, moments = relit(view, figure, LIGHTS)
    signature = polar.signature(view.pixels, figure.mask, figure.frame)
    return histograms, shape_of(moments), signature, np.linalg.inv(figure.frame)
