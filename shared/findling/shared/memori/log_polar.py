"""Scale and orientation from log-polar transforms, in which both are shifts (MEMORI II and III-C)."""

import math

import cv2
import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats
from findling.shared.figure import disc_frame
from findling.shared.geometry import rotation, scaling, translation
from findling.shared.products import Mask, Scene

RAYS, RINGS = 64, 20
INNERMOST, OUTERMOST = 0.2, 2.2  # In radii of the disc with the shape's area.
STEP = math.log(OUTERMOST / INNERMOST) / (RINGS - 1)
SLACK = 2  # The rings by which the scale may shift from what the areas suggest.
BLUR = 0.05  # In radii: about half the gap between two samples.

# Brightness, two chromas and the cover, as they count in a comparison.
_CHANNELS = np.array(
    [[0.33, 0.34, 0.33, 0], [0.7, -0.7, 0, 0], [0.4, 0.4, -0.8, 0], [0, 0, 0, 0.3]], np.float32
)
_WEIGHTS = np.exp(STEP * np.arange(RINGS), dtype=np.float32)[
    :, None, None
]  # Outer rings stand for more pixels.


def log_polar(pixels: Bytes, mask: Bools, slack: int = 0) -> Bytes:
    """(rings, 4, RAYS) RGB on black, and cover, about the centroid. `slack` adds rings at both ends."""
    layer, frame = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA) * mask[..., None], disc_frame(mask)
    margin = math.ceil(3 * BLUR * frame[0, 0])
    layer = cv2.copyMakeBorder(layer, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    centre, radius = complex(*frame[:2, 2] + margin - 0.5), frame[0, 0]
    while radius > 48:
        layer, centre, radius = cv2.pyrDown(layer), centre / 2, radius / 2
    rings, rays = np.arange(-slack, RINGS + slack)[:, None], np.arange(RAYS)
    places = centre + radius * INNERMOST * np.exp(STEP * rings + 2j * math.pi * rays / RAYS)
    smooth = cv2.GaussianBlur(layer, (0, 0), BLUR * radius)
    samples = cv2.remap(
        smooth, places.astype(np.complex64)[..., None].view(np.float32), None, cv2.INTER_LINEAR
    )
    return np.ascontiguousarray(samples.swapaxes(1, 2), np.uint8)


def align(scene: Scene, mask: Mask, view: Bytes) -> Floats:
    """The 3x3 from a view's disc frame into the scene, by the shifts that match the two transforms best."""
    height, width = mask.patch.shape
    pixels = scene.pixels[mask.top : mask.top + height, mask.left : mask.left + width]
    costs = _costs(_CHANNELS @ log_polar(pixels, mask.patch, SLACK), _CHANNELS @ view)
    ring, ray = divmod(int(costs[1:-1].argmin()) + RAYS, RAYS)
    s_v = ring - SLACK + _vertex(costs[ring - 1 : ring + 2, ray])
    s_h = ray + _vertex(costs[ring].take(range(ray - 1, ray + 2), mode="wrap"))
    zoom = math.exp(STEP * s_v)
    frame = translation(mask.left, mask.top) @ disc_frame(mask.patch)
    return frame @ rotation(-360 * s_h / RAYS) @ scaling(zoom, zoom)


def _costs(shape: Floats, view: Floats) -> Floats:
    """(vertical shifts, RAYS) weighted squared differences, less a constant. An FFT tries all turns."""
    shifted = np.stack([shape[ring : ring + RINGS] for ring in range(2 * SLACK + 1)])
    spectra = (np.fft.rfft(shifted) * np.fft.rfft(view * _WEIGHTS).conj()).sum(axis=(1, 2))
    costs: Floats = (shifted**2 * _WEIGHTS).sum(axis=(1, 2, 3))[:, None] - 2 * np.fft.irfft(spectra)
    return costs


def _vertex(costs: Floats) -> float:
    """Where the parabola through three costs is least, in steps from the middle one."""
    before, middle, after = costs.tolist()
    return float(np.clip((before - after) / max(2 * (before + after - 2 * middle), 1e-6), -1, 1))
