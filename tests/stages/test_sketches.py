"""Line drawings as examples."""

import cv2
import numpy as np
import pytest

from findling.pipeline.recogniser import Recogniser
from findling.pipeline.route_file import preset_route
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.geometry import Box, box_overlaps, project
from findling.shared.pictures import read_picture
from findling.shared.products import Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.sketches import lines_of, sketch_view
from findling.shared.views import View
from tests.pictures import background, paste, pasted_box, textured_object

HOUSE = np.array([(20, 90), (75, 15), (130, 90), (110, 90), (110, 165), (40, 165), (40, 90), (20, 90)])


def drawn(corners=HOUSE, shake=3.0, width=3):
    """Black on white, 300 by 360, by a hand that wavers."""
    steps = np.linspace(0, len(corners) - 1, 60)
    line = np.column_stack(
        [np.interp(steps, range(len(corners)), side) for side in 2 * np.transpose(corners)]
    )
    line += cv2.blur(np.random.default_rng(0).normal(0, shake * 2, line.shape), (1, 5))
    return cv2.polylines(np.full((360, 300), 255, np.uint8), [line.round().astype(np.int32)], False, 0, width)


def view_of(picture, object="house", **part):
    return sketch_view(object, "sketch", read_picture(picture), **part)


def house(colour):
    alpha = cv2.fillPoly(np.zeros((180, 150), np.uint8), [HOUSE.astype(np.int32)], 255)
    return np.dstack([np.full((180, 150, 3), colour, np.uint8), alpha])


def detect(scene, *views, recogniser=None, **wishes):
    recogniser = recogniser or Recogniser()
    models = recogniser.compile([recogniser.enrol(view, Context()) for view in views], Context())
    return recogniser.detect(Scene(scene), models, Context(Query(**wishes)))


def overlap(a, b):
    return box_overlaps(np.array([a]), np.array([b]))[0, 0]


SAVED = {
    "chalk": lambda ink: 255 - ink,
    "clear": lambda ink: np.dstack([*3 * [np.zeros_like(ink)], 255 - ink]),
    "yellow": lambda ink: np.dstack([*2 * [np.full_like(ink, 255)], ink]),
    "photographed": lambda ink: ((100 + 0.55 * ink) * np.linspace(0.5, 1, 300)).astype(np.uint8),
    "marker": lambda ink: cv2.erode(ink, np.ones((11, 11), np.uint8)),
    "dusty": lambda ink: cv2.circle(ink.copy(), (280, 20), 2, 0, -1),
    "filled": lambda ink: 255 * (cv2.floodFill(ink.copy(), None, (0, 0), 9)[1] == 9).astype(np.uint8),
}


@pytest.mark.parametrize("way", SAVED)
def test_any_ink_on_any_paper_gives_the_same_lines(way):
    ink = drawn(shake=0)
    views = view_of(ink), view_of(SAVED[way](ink))
    plain, other = (project(np.linalg.inv(view.placement), lines_of(view).points) for view in views)
    gaps = np.linalg.norm(plain[:, None] - other, axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 9
    assert views[1].mask.mean() == pytest.approx(views[0].mask.mean(), abs=0.06)


def test_a_box_takes_one_drawing_of_several():
    alone, boxed = view_of(drawn()), view_of(np.hstack([drawn()[::-1], drawn()]), box=(300, 0, 300, 360))
    assert np.array_equal(alone.pixels, boxed.pixels)
    assert project(boxed.placement, np.array([[300, 0]])) == pytest.approx(
        project(alone.placement, np.zeros((1, 2)))
    )


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (drawn([(10, 10), (140, 160)]), "unspecific"),
        (drawn([(20, 10), (20, 160), (140, 160)]), "unspecific"),
        (drawn([(75 + 60 * np.cos(t), 90 + 60 * np.sin(t)) for t in np.linspace(0, 2, 9)]), "unspecific"),
        (drawn(np.random.default_rng(1).integers(5, 145, (60, 2)), width=1), "unspecific"),
        (np.full((90, 90), 255, np.uint8), "blank"),
        (np.pad(np.zeros((4, 4), np.uint8), 20, constant_values=255), "too small"),
    ],
)
def test_a_sketch_that_would_match_anything_is_refused(picture, reason):
    with pytest.raises(InputError, match=reason):
        view_of(picture)


def test_an_outline_finds_dark_and_light_things_and_not_the_clutter():
    things = (house(20), (110, 150), 1.1, 0), (house(240), (330, 130), 0.7, 40)
    clutter = paste(background(size=(480, 360)), textured_object(size=(200, 90)), (330, 300))
    found = detect(paste(paste(clutter, *things[0]), *things[1]), view_of(drawn()))
    assert len(found) == 2
    for one, thing in zip(sorted(found, key=lambda one: one.box.x), things, strict=True):
        assert overlap(one.box, pasted_box(*thing)) > 0.85
        assert (one.scale, one.angle) == (
            pytest.approx(thing[2] / 2, rel=0.08),
            pytest.approx(thing[3], abs=5),
        )
        assert one.mask.patch.sum() == pytest.approx((thing[0][..., 3] > 0).sum() * thing[2] ** 2, rel=0.15)
    assert detect(clutter, view_of(drawn())) == ()


def test_a_fixed_pose_allows_for_the_hand():
    scene = paste(background(size=(300, 260)), house(20), (150, 130), 1.1, 6)
    (one,) = detect(scene, view_of(drawn()), scale=(0.5, 0.5), angle=(0, 0))
    assert (one.scale, one.angle) == pytest.approx((0.5, 0), abs=1e-6)


def test_a_box_alone_is_hypothesis_enough():
    recogniser, view = Recogniser(), view_of(drawn())
    models = recogniser.compile([recogniser.enrol(view, Context())], Context())
    scene, box = paste(background(size=(300, 260)), house(20), (150, 130)), Box(90, 52, 118, 150)
    (one,) = recogniser.verify(Scene(scene), (Hypothesis("house", box, 0.5),), models, Context())
    assert overlap(one.box, pasted_box(house(20), (150, 130))) > 0.9


def test_sketches_and_photos_share_a_catalog():
    things = {"packet": textured_object(), "house": house((200, 30, 30))}
    packet, photo = (View.cut(name, "front", one[..., :3], one[..., 3] > 127) for name, one in things.items())
    scene = paste(
        paste(background(size=(480, 260)), things["packet"], (110, 130)), things["house"], (340, 130)
    )
    sketch, mascot = view_of(drawn()), Recogniser(preset_route("mascot"))

    def names(*views, **how):
        return sorted((one.object, one.view) for one in detect(scene, *views, **how))

    assert names(packet, sketch) == [("house", "sketch"), ("packet", "front")]
    assert names(photo, sketch) == [("house", "front")]
    assert set(names(packet, sketch, recogniser=mascot)) == {("packet", "front")}
    with pytest.raises(InputError, match="none of these examples"):
        names(sketch, recogniser=mascot)
