"""Detections drawn on their scene."""

import math

import cv2
import numpy as np
from PIL import Image

from findling.library.labels import INK, Colour, colours_of, place_label, plate
from findling.shared.arrays import Bytes
from findling.shared.geometry import Box
from findling.shared.products import Detection, Detections, Mask

SMALLEST_TEXT = 11  # In pixels.
TEXT_SHARE = 1 / 38  # Of the scene's mean side, so that text reads the same once a picture fits a screen.
TINT = 0.12  # How much of its colour an object takes on.


def draw(pixels: Bytes, detections: Detections) -> Image.Image:
    """A copy of the scene with each visible part outlined, and labelled with its name and score."""
    canvas = pixels.copy()
    colours = colours_of(detection.object for detection in detections)
    size = _text_size(pixels, detections)
    for detection in reversed(detections):
        _outline(canvas, detection.mask, colours[detection.object], max(1, round(size / 7)))
    picture = Image.fromarray(canvas)
    taken: list[Box] = []
    boxes = [_visible_box(detection) for detection in detections]
    for index, detection in enumerate(detections):
        name = detection.object
        label = plate(name, f"{detection.score:.2f}", colours[name], size, picture.width)
        others = boxes[:index] + boxes[index + 1 :]
        if place := place_label(label.size, boxes[index], picture.size, taken, others):
            picture.paste(label, (int(place.x), int(place.y)))
            taken.append(place)
    return picture


def close_up(scene: Image.Image, detection: Detection, window: Box, side: int) -> Image.Image:
    """That part of the scene, `side` pixels long, with an outline that is thin at any zoom."""
    corners = window.x, window.y, window.x + window.width, window.y + window.height
    zoom = side / max(window.width, window.height)
    size = max(1, round(window.width * zoom)), max(1, round(window.height * zoom))
    canvas = np.array(scene.resize(size, box=corners))
    cover = Image.fromarray(detection.mask.to_array() * np.uint8(255)).resize(size, box=corners)
    colour = colours_of([detection.object])[detection.object]
    _outline(canvas, Mask(0, 0, np.array(cover) > 127, size), colour, 2)
    return Image.fromarray(canvas)


def _text_size(pixels: Bytes, detections: Detections) -> int:
    """Smaller in a crowd, whose labels would otherwise hide it."""
    side = math.sqrt(pixels.shape[0] * pixels.shape[1])
    return max(SMALLEST_TEXT, round(side * min(TEXT_SHARE, 0.14 / math.sqrt(len(detections) or 1))))


def _visible_box(detection: Detection) -> Box:
    mask = detection.mask
    x, y, width, height = cv2.boundingRect(mask.patch.astype(np.uint8))
    return Box(mask.left + x, mask.top + y, width, height) if width else detection.box


def _outline(canvas: Bytes, mask: Mask, colour: Colour, width: int) -> None:
    if not mask.patch.any():
        return
    rows, columns = mask.patch.shape
    under = canvas[mask.top : mask.top + rows, mask.left : mask.left + columns]
    tinted = cv2.addWeighted(under, 1 - TINT, np.full_like(under, colour), TINT, 0)
    np.copyto(under, tinted, where=mask.patch[..., None])
    contours, _ = cv2.findContours(
        mask.patch.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(mask.left, mask.top)
    )
    # A dark rim keeps the line visible on a background of its own colour.
    cv2.polylines(canvas, contours, True, INK, width + 2, cv2.LINE_AA)
    cv2.polylines(canvas, contours, True, colour, width, cv2.LINE_AA)
