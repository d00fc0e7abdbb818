import numpy as np
import pytest

from findling.shared.errors import InputError
from findling.shared.layout import Layout, indices, numbers, placements, raw, starts, texts

LAYOUT = Layout(
    {
        "names": texts("objects"),
        "owners": indices("views", into="objects"),
        "frames": placements("views"),
        "starts": starts("views", into="points", shortest=0),
        "points": numbers(np.complex64, "points", most=9),
        "flags": raw(np.bool_, "points", 2),
    },
    may_be_empty={"points"},
)
SOUND = {
    "names": np.array(["mug"]),
    "owners": np.array([0, 0]),
    "frames": np.array([np.eye(3), np.eye(3)]),
    "starts": np.array([0, 3, 3]),
    "points": np.ones(3, np.complex64),
    "flags": np.ones((3, 2), bool),
}


def test_a_sound_model_passes_with_more_arrays_or_no_points():
    bare = {"starts": np.zeros(3, int), "points": SOUND["points"][:0], "flags": SOUND["flags"][:0]}
    for arrays in (SOUND, SOUND | {"other": np.array(np.nan)}, SOUND | bare):
        assert LAYOUT.checked(arrays) is arrays


@pytest.mark.parametrize(
    ("name", "array", "complaint"),
    [
        ("names", None, "it lacks 'names'"),
        ("names", np.array([], str), "it has no objects"),
        ("names", np.array([1]), "'names' must be str, not int64"),
        ("owners", np.array([0, 0], ">i8"), "'owners' must be int64, not >i8"),
        ("owners", np.array([0, 1]), "'owners' must point to objects that exist"),
        ("owners", np.array([0, -1]), "'owners' must point to objects that exist"),
        ("frames", np.zeros((2, 3, 3)), "'frames' must be affine"),
        ("starts", np.array([0, 3]), "'starts' must divide the points among the views"),
        ("starts", np.array([0, 4, 3]), "'starts' must divide the points among the views"),
        ("points", np.array([1, 1, 10j], np.complex64), "'points' must be from -1e.15 to 9"),
        ("points", np.array([1, np.nan, 1], np.complex64), "'points' must be from"),
        ("flags", np.ones(3, bool), "'flags' must have 2 axes, not 1"),
        ("flags", np.ones((4, 2), bool), "with 4 in place of 3"),
    ],
)
def test_an_unsound_model_is_refused_with_the_reason(name, array, complaint):
    arrays = {key: value for key, value in (SOUND | {name: array}).items() if value is not None}
    with pytest.raises(InputError, match=complaint):
        LAYOUT.checked(arrays)
