"""Orientation fields: which way the edges run at each pixel, and how clearly.

A field holds twice the gradient's angle as a complex number (Granlund, 1978), summed over the colour
channels (Di Zenzo, 1986). So polarity is ignored, the two sides of a thin line add up when the field is
shrunk, and in clutter the directions cancel.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import cv2
import numpy as np

from findling.shared.arrays import Array, Bytes
from findling.shared.context import Context
from findling.shared.jit import kernel

UNIT = 127  # A field's greatest length.
CHROMA_GAIN = 2.0
KNEE = 40.0  # A step of this many grey levels has half the strength of the strongest.
NOISE = 6.0  # Strengths, out of `UNIT`, below which a field fades.
# Faint chroma is multiplied until its strongest reaches the first level, or its grain the second.
RAISED, RAISED_GRAIN = 120.0, 10.0
LEAST_RAISED, MOST_RAISED = 1.5, 8.0
FAINTEST_INK = 4.0  # In grains. Less is no colour at all.

f32 = np.float32


class Field(NamedTuple):
    values: Array
    """(2, rows, columns) int8, the real and the imaginary parts."""
    zoom: float
    origin: complex
    """Column x and row y lie at `origin + (x + iy) / zoom` in the scene."""


def zoom_of(level: int) -> float:
    return math.pow(2, -level / 2)


def scene_fields(
    pixels: Bytes, levels: Collection[int], corner: complex, context: Context
) -> dict[int, Field]:
    """The fields at these half octaves, of the part of a scene that starts at `corner`."""
    pictures = [_with_faint_colours_raised(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))]
    pictures.append(cv2.resize(pictures[0], None, fx=zoom_of(1), fy=zoom_of(1)))
    while len(pictures) < max(levels) - 1:
        pictures.append(cv2.pyrDown(pictures[-2]))

    def from_picture(source: int) -> dict[int, Field]:
        tensors = edge_tensors(pictures[source])
        origin = corner + (1 + 1j) * (0.5 / zoom_of(source % 2) + 0.5 / zoom_of(source))
        return {
            level: Field(field_of(tensors, halved=level > source), zoom_of(level), origin)
            for level in levels
            if _source(level) == source
        }

    parts = context.spread(from_picture, sorted(set(map(_source, levels))))
    return {level: field for part in parts for level, field in part.items()}


def _with_faint_colours_raised(picture: Array) -> Array:
    """On a page of black print, a faded stamp is all the colour that there is, and its edges are outdone."""
    few = cv2.pyrDown(picture)[::2, ::2, 1:].reshape(-1, 2).astype(np.float32)
    paper = np.median(few, axis=0)
    grain, strongest = np.quantile(np.abs(few - paper).max(axis=1), (0.5, 0.998))
    gain = min(RAISED / (strongest + 1), RAISED_GRAIN / (grain + 0.5), MOST_RAISED)
    if gain < LEAST_RAISED or strongest < FAINTEST_INK * (grain + 0.5):
        return picture
    luma, *chroma = cv2.split(picture)
    for number, zero in enumerate(paper.tolist()):
        smooth = cv2.GaussianBlur(chroma[number], (3, 3), 0)
        chroma[number] = cv2.addWeighted(smooth, gain, smooth, 0, 128 - gain * zero)
    return cv2.merge([luma, *chroma])


def _source(level: int) -> int:
    """The level of the picture whose edges a field has: an octave finer, if there is one."""
    return level - 2 if level >= 2 else level


def edge_tensors(picture: Array) -> Bytes:
    """(3, rows, columns) the doubled direction about 128, and the strength, at each pixel's far corner."""
    return _tensors(*cv2.split(cv2.copyMakeBorder(picture, 0, 1, 0, 1, cv2.BORDER_REPLICATE)))


def field_of(tensors: Bytes, halved: bool) -> Array:
    """Smoothed, and divided by the greatest strength nearby, so that contrast matters little."""
    real, imaginary, strength = (
        cv2.GaussianBlur(cv2.pyrDown(t) if halved else t, (3, 3), 0) for t in tensors
    )
    return _normalised(real, imaginary, cv2.dilate(strength, np.ones((5, 5), np.uint8)))


@kernel
def _tensors(luma: Array, red: Array, blue: Array) -> Bytes:
    out = np.empty((3, luma.shape[0] - 1, luma.shape[1] - 1), np.uint8)
    for y in range(out.shape[1]):
        for x in range(out.shape[2]):
            (a, b), (c, d), (e, f) = _diagonals(luma, x, y), _diagonals(red, x, y), _diagonals(blue, x, y)
            falling = a * a + f32(CHROMA_GAIN**2) * (c * c + e * e)
            rising = b * b + f32(CHROMA_GAIN**2) * (d * d + f * f)
            mixed = a * b + f32(CHROMA_GAIN**2) * (c * d + e * f)
            step = np.sqrt(f32(0.5) * (falling + rising) + f32(1e-3))
            weight = f32(UNIT / 2) / (step * (step + f32(KNEE)))
            out[0, y, x] = np.int32(f32(128.5) + f32(2) * mixed * weight)
            out[1, y, x] = np.int32(f32(128.5) + (falling - rising) * weight)
            out[2, y, x] = np.int32(f32(0.5) + (falling + rising) * weight)
    return out


@kernel
def _diagonals(plane: Array, x: int, y: int) -> tuple[np.float32, np.float32]:
    """Roberts' cross, which unlike wider filters sees lines that are a pixel apart."""
    return f32(plane[y + 1, x + 1]) - f32(plane[y, x]), f32(plane[y, x + 1]) - f32(plane[y + 1, x])


@kernel
def _normalised(real: Array, imaginary: Array, strongest: Array) -> Array:
    out = np.empty((2, *real.shape), np.int8)
    for y in range(real.shape[0]):
        for x in range(real.shape[1]):
            gain = f32(UNIT) / (f32(strongest[y, x]) + f32(NOISE))
            out[0, y, x] = np.int32((f32(real[y, x]) - f32(128)) * gain)
            out[1, y, x] = np.int32((f32(imaginary[y, x]) - f32(128)) * gain)
    return out
