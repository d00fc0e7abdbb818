"""What users who know more can ask for."""

import numpy as np
import pytest

from findling.pipeline.recogniser import Recogniser
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.views import View
from tests.pictures import background, paste, plain_object, textured_object

THINGS = {"packet": textured_object(), "part": plain_object()}
PLACED = [
    ("packet", (120, 120), 1, 0),
    ("packet", (450, 130), 1.5, 175),
    ("part", (140, 360), 1, 60),
    ("part", (480, 370), 0.7, 0),
]


@pytest.fixture(scope="module")
def detect():
    recogniser, scene = Recogniser(), background()
    views = [View.cut(name, "front", thing[..., :3], thing[..., 3] > 127) for name, thing in THINGS.items()]
    models = recogniser.compile([recogniser.enrol(view, Context()) for view in views], Context())
    for name, *pose in PLACED:
        scene = paste(scene, THINGS[name], *pose)
    return lambda **query: recogniser.detect(Scene(scene), models, Context(Query(**query)))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"region": Box(300, 0, 340, 480)}, [1, 3]),
        ({"region": Box(110, 110, 20, 20)}, [0]),
        ({"region": Box(900, 900, 5, 5)}, []),
        ({"scale": (1.2, 2)}, [1]),
        ({"scale": (1, 1)}, [0, 2]),
        ({"angle": (0, 0)}, [0, 3]),
        ({"angle": (170, -170)}, [1]),
        ({"angle": (-180, 180)}, [0, 1, 2, 3]),
        ({"objects": ("part",)}, [2, 3]),
    ],
)
def test_only_what_is_asked_for_is_found(detect, query, expected):
    centres = np.array([centre for _, centre, _, _ in PLACED])
    assert sorted(np.hypot(*(centres - found.center).T).argmin() for found in detect(**query)) == expected


def test_the_most_keeps_the_best(detect):
    assert [found.box for found in detect(most=2)] == [found.box for found in detect()[:2]]


def test_a_fixed_scale_gives_a_rigid_fit(detect):
    (found,) = detect(scale=(1.5, 1.5))
    linear = found.transform[:2, :2]
    assert linear @ linear.T == pytest.approx(1.5**2 * np.eye(2), abs=2e-3)
    assert (*found.center, found.angle) == pytest.approx((450, 130, 175), abs=0.1)


@pytest.mark.parametrize(
    "query", [{"scale": (2, 1)}, {"scale": (0, 1)}, {"most": 0}, {"region": Box(0, 0, 0, 5)}]
)
def test_an_impossible_query_is_refused(query):
    with pytest.raises(InputError, match="must"):
        Query(**query)
