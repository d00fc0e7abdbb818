"""The arrays of verification's model, and how they must fit together."""

from collections.abc import Mapping

import numpy as np

from findling.shared.arrays import Array
from findling.shared.layout import Entry, Layout, indices, numbers, placements, raw, require, starts, texts
from findling.verification.competition import CONTEST
from findling.verification.judges import ROUNDS
from findling.verification.palettes import BINS
from findling.verification.rounds import JUDGED
from findling.verification.strangers import LONE
from findling.verification.templates import CELLS, HULL_POINTS, MARGIN, OUTLINE_POINTS, PLANES

FAR = 1e6  # In radii of a figure.


def _grids(level: int) -> dict[str, Entry]:
    return {
        f"cells{level}": raw(np.uint8, PLANES, f"cells{level}"),
        f"layout{level}": numbers(np.int64, "views", 3, least=0, most=2**31),
        f"flat{level}": raw(np.bool_, "views"),
        f"lattice{level}": numbers(np.float64, "views", 3, least=-FAR, most=FAR),
        f"outline{level}": numbers(np.float32, "views", 8, OUTLINE_POINTS, least=-FAR, most=FAR),
    }


def _judge(name: str) -> dict[str, Entry]:
    trees, splits = f"{name} trees", f"{name} splits"
    return {
        f"{name}.columns": numbers(np.uint8, trees, splits, least=0, most=len(JUDGED) - 1),
        f"{name}.thresholds": numbers(np.float32, trees, splits),
        f"{name}.leaves": numbers(np.float32, trees, f"{name} leaves"),
    }


LAYOUT = Layout(
    {
        "names": texts("objects"),
        "objects": indices("views", into="objects"),
        "keys": texts("views"),
        "view_names": texts("views"),
        "placements": placements("views"),
        "sizes": numbers(np.int64, "views", 2, least=1, most=2**30),
        "cropped": raw(np.bool_, "views"),
        "masks": raw(np.uint8, "mask bytes"),
        "mask_starts": starts("views", into="mask bytes"),
        "frames": placements("views"),
        "hulls": numbers(np.float32, "views", 2, HULL_POINTS, 2, least=-FAR, most=FAR),
        "neighbours": indices("views", "neighbours", into="views", least=-1),
        "turns": placements("views", "neighbours"),
        "marks": raw(np.int16, "views", 6, "marks"),
        "intricacies": numbers(np.float64, "views"),
        "palettes": numbers(np.float32, "objects", BINS, least=0, most=1),
        "contest": numbers(np.float64, len(CONTEST) + 1),
        "lone.bounds": numbers(np.float32, 2, len(LONE)),
        "lone.hidden": numbers(np.float32, len(LONE) + 1, "units"),
        "lone.output": numbers(np.float32, "units and bias"),
    }
    | {name: entry for level in range(len(CELLS)) for name, entry in _grids(level).items()}
    | {name: entry for round in ROUNDS for name, entry in _judge(round).items()}
)


def check_model(arrays: Mapping[str, Array]) -> None:
    LAYOUT.checked(arrays)
    require(len(np.unique(arrays["objects"])) == len(arrays["names"]), "an object has no view")
    mask_bytes = -(-arrays["sizes"].prod(axis=1) // 8)
    require((np.diff(arrays["mask_starts"]) == mask_bytes).all(), "a mask is not of its view's size")
    for level in range(len(CELLS)):
        (first, columns, rows), spacings = arrays[f"layout{level}"].T, arrays[f"lattice{level}"][:, 2]
        require((first + columns * rows).max() <= arrays[f"cells{level}"].shape[1], "a grid lacks cells")
        require(np.minimum(columns, rows).min() > 2 * MARGIN, "a grid is all margin")
        require(spacings.min() > 1 / FAR, "a grid has no spacing")
    for name in ROUNDS:
        splits, leaves = arrays[f"{name}.columns"].shape[1], arrays[f"{name}.leaves"].shape[1]
        require(leaves == splits + 1, "a judge's trees are not complete")
    require(len(arrays["lone.output"]) == arrays["lone.hidden"].shape[1] + 1, "a network's layers do not fit")
