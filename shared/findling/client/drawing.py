"""Detections drawn on their scene."""

import colorsys
import math
import zlib
from typing import TypeAlias

import cv2
import numpy as np
from PIL import Image, ImageDraw

from findling.client.fonts import typeset
from findling.shared.arrays import Bytes, Floats
from findling.shared.geometry import Box, box_overlaps
from findling.shared.products import Detection, Detections, Mask

Colour: TypeAlias = tuple[int, ...]

INK = (16, 16, 16)
HUES = 12
SMALLEST_TEXT = 11  # In pixels.
TEXT_SHARE = 1 / 38  # Of the scene's mean side, so that text reads the same once a picture fits a screen.
TINT = 0.12  # How much of its colour an object takes on.


def draw(pixels: Bytes, detections: Detections) -> Image.Image:
    """A copy of the scene with each visible part outlined, and labelled with its name and score."""
    canvas = pixels.copy()
    colours = _colours(detections)
    size = _text_size(pixels, detections)
    for detection in reversed(detections):
        _outline(canvas, detection.mask, colours[detection.object], max(1, round(size / 7)))
    picture = Image.fromarray(canvas)
    taken: list[Box] = []
    boxes = [_visible_box(detection) for detection in detections]
    for index, detection in enumerate(detections):
        label = _label(detection, colours[detection.object], size, picture.width)
        others = boxes[:index] + boxes[index + 1 :]
        if place := place_label(label.size, boxes[index], picture.size, taken, others):
            picture.paste(label, (int(place.x), int(place.y)))
            taken.append(place)
    return picture


def place_label(
    size: tuple[int, int], target: Box, frame: tuple[int, int], taken: list[Box], others: list[Box]
) -> Box | None:
    """A free place in the frame, at the target, that covers the least of the `others`.

    Of equals, the first wins: above the target, then down its inside, then below it, then at its sides.
    """
    width, height = size
    if width > frame[0] or height > frame[1]:
        return None
    tops = np.arange(target.y - height, target.y + target.height + height, height / 2)
    lefts = target.x, target.x + target.width - width, target.x + target.width, target.x - width
    corners = np.array([(left, top) for left in lefts for top in tops]).round()
    corners = corners.clip(0, (frame[0] - width, frame[1] - height))
    places = np.column_stack([corners, np.tile(size, (len(corners), 1))])
    free = places[_overlap(places, taken) == 0]
    return Box(*free[_overlap(free, others).round(1).argmin()].tolist()) if len(free) else None


def _overlap(places: Floats, boxes: list[Box]) -> Floats:
    total: Floats = box_overlaps(places, np.array(boxes).reshape(-1, 4)).sum(axis=1)
    return total


def _colours(detections: Detections) -> dict[str, Colour]:
    """A light colour for each name: the same in every picture, unless another name there has it."""
    hues: dict[str, int] = {}
    for name in sorted({detection.object for detection in detections}):
        own = zlib.crc32(ascii(name).encode()) % HUES
        others = ((own + 5 * step) % HUES for step in range(HUES))
        hues[name] = next((hue for hue in others if hue not in hues.values()), own)
    return {name: tuple(map(round, colorsys.hsv_to_rgb(hue / HUES, 0.55, 255))) for name, hue in hues.items()}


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


def _label(detection: Detection, colour: Colour, size: int, widest: int) -> Image.Image:
    """The name and the score on a plate. A name that is too wide loses its middle."""
    name, margin = detection.object, round(size / 4)
    shown, kept = name, len(name) // 2
    while True:
        runs = typeset(f"{shown} {detection.score:.2f}", size)
        width = math.ceil(sum(font.getlength(text) for text, font in runs)) + 2 * margin
        if width <= widest or not kept:
            break
        kept = kept * 3 // 4
        shown = f"{name[:kept]}..{name[len(name) - kept :]}"
    plate = Image.new("RGB", (width, round(size * 1.35)), colour)
    pen, x = ImageDraw.Draw(plate), float(margin)
    for text, font in runs:
        pen.text((x, size), text, INK, font, anchor="ls")
        x += font.getlength(text)
    return plate
