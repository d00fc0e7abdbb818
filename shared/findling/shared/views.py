"""Example pictures of objects, as the stages see them."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from findling.shared.arrays import Bools, Bytes, Floats, expect
from findling.shared.errors import InputError
from findling.shared.geometry import scaling, translation
from findling.shared.products import Features, Regions

# A larger example is shrunk to this many pixels: finer detail costs memory and finds nothing more.
WORKING_AREA = 360 * 360
# And a strip to this length: what stages spend on one grows with its square, and OpenCV ends at 32,767.
WORKING_LENGTH = 6000


@dataclass(frozen=True, eq=False)
class View:
    """One example picture of an object, cut to the object and no larger than `WORKING_AREA`."""

    object: str
    name: str
    pixels: Bytes
    """(height, width, 3) sRGB. Outside the mask they are black."""
    mask: Bools
    """(height, width), true on the object."""
    placement: Floats
    """3x3, from the picture that the user gave to `pixels`."""
    sketch: bool = False
    """Whether it is a line drawing of the object, of which only the lines count."""

    def __post_init__(self) -> None:
        expect("a view's pixels", self.pixels, np.uint8, (None, None, 3))
        expect("a view's mask", self.mask, np.bool_, self.pixels.shape[:2])
        expect("a view's placement", self.placement, np.floating, (3, 3))
        if not self.mask.any():
            raise InputError("a view's mask must cover some pixels")

    @classmethod
    def cut(cls, object: str, name: str, pixels: Bytes, mask: Bools) -> "View":
        """The view of what `mask` covers in a picture of any size."""
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        if not width:
            raise InputError("a view's mask must cover some pixels")
        window = np.s_[top : top + height, left : left + width]
        pixels, mask = pixels[window] * mask[window][..., None], mask[window].copy()
        shrink = min(math.sqrt(WORKING_AREA / mask.size), WORKING_LENGTH / max(width, height))
        if shrink < 1:
            pixels, mask = _shrunk(pixels, mask, (math.ceil(width * shrink), math.ceil(height * shrink)))
        placement = scaling(mask.shape[1] / width, mask.shape[0] / height) @ translation(-left, -top)
        return cls(object, name, pixels, mask, placement)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.mask.shape[1], self.mask.shape[0]

    @cached_property
    def key(self) -> str:
        """A hash of all that the view holds."""
        digest = hashlib.sha256(json.dumps([self.object, self.name, self.size]).encode())
        for array in (self.pixels, self.mask, self.placement.astype("<f8")):
            digest.update(array.tobytes())
        digest.update(b"sketch" * self.sketch)
        return digest.hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class EnrolledView:
    """A view, with those products of enrolment that the route's stages learn from."""

    view: View
    features: Features | None = None
    """The points of all its variants, in the view's own pixels. The most typical come first."""
    regions: Regions | None = None
    """Its segmentation, on black."""


def _shrunk(pixels: Bytes, mask: Bools, size: tuple[int, int]) -> tuple[Bytes, Bools]:
    """Average the object's own pixels, so that the black around it does not darken its rim."""
    cover = cv2.resize(mask.view(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    colour = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) * (255 / np.maximum(cover, 1))[..., None]
    kept = cover >= cover.max() / 2
    return (np.clip(colour.round(), 0, 255) * kept[..., None]).astype(np.uint8), kept
