"""A transparent film over a scene, which is drawn on in the scene's coordinates."""

import io
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image

from findling.library.labels import INK, Colour, place_label, plate
from findling.shared.arrays import Array, Bools, Bytes, Floats
from findling.shared.geometry import Box
from findling.shared.products import Scene

SIDES = 1280, 2000  # The least and the most pixels along a layer, which keep lines fine and files small.
LINE, TEXT = 1 / 900, 1 / 70  # Of that side: a thin line's width, and the size of text.
MOST_LABELS = 40  # More would hide what they name.
VEIL = 0.35  # How much the scene is dimmed under fine marks that cover all of it.
WHITE, CYAN, AMBER, GREY = (255, 255, 255), (90, 225, 255), (255, 200, 70), (205, 205, 215)
_BITS = 4  # Of a coordinate's fraction.


class Canvas:
    """It covers all that the stages `searched`, and gives only the scene at its top left."""

    def __init__(self, scene_size: tuple[int, int], searched: tuple[int, int]) -> None:
        self._shown = layer_size(scene_size)
        self.zoom: Floats = np.divide(self._shown, scene_size)
        self.size = round(searched[0] * self.zoom[0]), round(searched[1] * self.zoom[1])
        self._line = LINE * max(self._shown)
        # Premultiplied by alpha, so that OpenCV's smooth edges blend as they should.
        self._pixels: Bytes = np.zeros((*self.size[::-1], 4), np.uint8)
        self._taken: list[Box] = []

    def wash(self, colours: Array, opacity: Array) -> None:
        """Begin with a picture of the whole scene, at any resolution. `opacity` is from 0 to 1."""
        layer = np.dstack([colours.astype(np.uint8), cv2.convertScaleAbs(opacity, alpha=255)])
        self._pixels = resized(cv2.cvtColor(layer, cv2.COLOR_RGBA2mRGBA), self.size)

    def lines(self, paths: Iterable[Floats], colour: Colour, width: float = 1, *, rim: bool = False) -> None:
        """Each path is (n, 2) points. A dark `rim` keeps it visible on its own colour."""
        placed, thickness = list(map(self._placed, paths)), max(1, round(width * self._line))
        for ink, extra in [(INK, 2)] * rim + [(colour, 0)]:
            cv2.polylines(self._pixels, placed, False, _paint(ink), thickness + extra, cv2.LINE_AA, _BITS)

    def dots(self, points: Floats, colour: Colour, radius: float) -> None:
        for ink, extra in (INK, 1), (colour, 0):
            self._circles(points, np.full(len(points), radius * self._line + extra), ink, cv2.FILLED)

    def rings(self, points: Floats, radii: Floats, colour: Colour) -> None:
        self._circles(points, radii * self.zoom[0], colour, 1)

    def outline(
        self, paths: Sequence[Floats], colour: Colour, width: float = 1.5, *, rim: bool = True
    ) -> None:
        """As `lines`, but closed."""
        self.lines((np.vstack([path, path[:1]]) for path in paths), colour, width, rim=rim)

    def fill(self, paths: Sequence[Floats], colour: Colour) -> None:
        cv2.fillPoly(self._pixels, list(map(self._placed, paths)), _paint(colour), shift=_BITS)

    def label(self, box: Box, name: str, remark: str, colour: Colour) -> None:
        """Write beside a box, if a place there is free and the labels are not yet a crowd."""
        if len(self._taken) >= MOST_LABELS:
            return
        label = plate(name, remark, colour, round(TEXT * max(self._shown)), self._shown[0])
        if place := place_label(
            label.size, Box.around(box.corners * self.zoom), self._shown, self._taken, []
        ):
            left, top, width, height = map(int, place)
            self._pixels[top : top + height, left : left + width] = np.asarray(label.convert("RGBA"))
            self._taken.append(place)

    def png(self) -> bytes:
        shown = self._pixels[: self._shown[1], : self._shown[0]]
        return encoded(Image.frombytes("RGBa", self._shown, shown.tobytes()).convert("RGBA"))

    def _circles(self, points: Floats, radii: Floats, colour: Colour, thickness: int) -> None:
        for centre, radius in zip(self._placed(points).tolist(), (radii * 2**_BITS).tolist(), strict=True):
            cv2.circle(self._pixels, centre, round(radius), _paint(colour), thickness, cv2.LINE_AA, _BITS)

    def _placed(self, points: Floats) -> Array:
        return np.asarray(np.rint((points * self.zoom - 0.5) * 2**_BITS), np.int32)


def layer_size(scene_size: tuple[int, int]) -> tuple[int, int]:
    zoom = float(np.clip(max(scene_size), *SIDES)) / max(scene_size)
    width, height = (max(1, round(side * zoom)) for side in scene_size)
    return width, height


def backdrop(scene: Scene) -> bytes:
    """The scene as a JPEG of its layers' size."""
    file = io.BytesIO()
    Image.fromarray(resized(scene.pixels, layer_size(scene.size))).save(file, "JPEG", quality=90)
    return file.getvalue()


def resized(picture: Array, size: tuple[int, int]) -> Array:
    shrinks = size[0] < picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def outlines_of(mask: Bools) -> list[Floats]:
    """Through the centres of the pixels along its edges."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] + 0.5 for contour in contours]


def encoded(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=2)
    return file.getvalue()


def _paint(colour: Colour) -> Colour:
    """RGB or RGBA, premultiplied."""
    red, green, blue, alpha = (*colour, 255)[:4]
    return *(channel * alpha // 255 for channel in (red, green, blue)), alpha
