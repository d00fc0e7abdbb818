"""An annotation's outline in any of COCO's three forms: polygons, runs, or runs compressed as text."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as rle

from findling.shared.arrays import Bools
from findling.shared.errors import InputError
from findling.shared.limits import check_pixels


@dataclass(frozen=True, eq=False)
class Segmentation:
    written: Any
    """As the file has it."""
    place: str
    """Where that is, for messages."""

    def mask(self, width: int, height: int) -> Bools:
        """(height, width), over a picture of this size."""
        check_pixels(width, height)
        try:
            if isinstance(self.written, dict):
                return _of_runs(self.written, width, height)
            return _of_polygons(self.written, width, height)
        except InputError as error:
            raise InputError(f"{self.place}.segmentation: {error}") from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            forms = "polygons as lists of x, y, x, y, or run lengths with a size and counts"
            raise InputError(f"{self.place}.segmentation: must be {forms}") from error


def _of_polygons(written: list[Any], width: int, height: int) -> Bools:
    polygons = [np.array(one, np.float64).reshape(-1, 2) for one in written if one]
    # pycocotools walks along every edge, and allocates by its length.
    if not all((np.abs(polygon) <= 2 * (width + height)).all() for polygon in polygons):
        raise InputError(f"a corner lies far outside the picture, which is {width}x{height}")
    if not (areas := [polygon.ravel().tolist() for polygon in polygons if len(polygon) >= 3]):
        raise InputError("a polygon needs three corners")
    union = rle.merge(rle.frPyObjects(areas, height, width))
    return _of_runs(union | {"counts": union["counts"].decode()}, width, height)


def _of_runs(written: dict[str, Any], width: int, height: int) -> Bools:
    """Runs go down the columns, outside and inside by turns. pycocotools would trust them to add up."""
    (rows, columns), counts = written["size"], written["counts"]
    if (columns, rows) != (width, height):
        raise InputError(f"it is for a picture of {columns}x{rows}, not {width}x{height}")
    runs = _expanded(counts) if isinstance(counts, str) else [int(run) for run in counts]
    if min(runs) < 0 or sum(runs) != width * height:
        raise InputError(f"its runs do not add up to {width}x{height} pixels")
    return np.ascontiguousarray((np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(width, height).T)


def _expanded(text: str) -> list[int]:
    """A letter holds five bits of a signed number. From the fourth on, that adds to the run before last."""
    runs: list[int] = []
    number = shift = 0
    for letter in text:
        bits = ord(letter) - ord("0")
        number, shift = number | (bits & 0x1F) << shift, shift + 5
        if not bits & 0x20 or shift > 60:
            number -= 1 << shift if bits & 0x10 else 0
            runs.append(number + runs[-2] if len(runs) > 2 else number)
            number = shift = 0
    return runs
