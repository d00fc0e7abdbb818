"""The five stages together, on drawn scenes whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from findling.client import Example, Finder
from findling.encoding import JetEncoder
from findling.pipeline.recogniser import Recogniser
from findling.pipeline.routes import DEFAULT_ROUTE
from findling.shared.context import Context
from findling.shared.errors import CancelledError, InputError
from findling.shared.geometry import Box, box_overlaps, project
from findling.shared.products import Hypothesis, Scene
from findling.shared.query import Query
from findling.shared.views import EnrolledView, View
from findling.verification import DenseVerifier
from tests.pictures import background, flat, paste, pasted_box, plain_object, pose, textured_object

PACKET, PART = textured_object(), plain_object()


@pytest.fixture(scope="module")
def finder():
    others = [Example(textured_object(seed), f"packet {seed}") for seed in (1, 2)]
    return Finder([Example(PACKET, "packet"), Example(PART, "part"), *others])


def without(*stages):
    return tuple(step for step in DEFAULT_ROUTE if step.stage not in stages)


def overlap(box, other):
    return box_overlaps(np.array([box]), np.array([other]))[0, 0]


@settings(max_examples=15)
@given(st.floats(0.5, 2.5), st.floats(-180, 180), st.sampled_from(["packet", "part"]))
def test_an_object_is_found_once_at_any_scale_and_angle(finder, scale, angle, name):
    thing = PACKET if name == "packet" else PART
    (found,) = finder.find(paste(background(), thing, (300, 250), scale, angle))
    assert found.object == name
    assert overlap(found.box, pasted_box(thing, (300, 250), scale, angle)) > 0.93
    assert found.scale == pytest.approx(scale, rel=0.02)
    assert abs((found.angle - angle + 180) % 360 - 180) < 1.5


def test_the_transform_takes_points_of_the_example_as_it_was_given():
    large = np.pad(PACKET, ((10, 0), (30, 0), (0, 0))).repeat(8, axis=0).repeat(8, axis=1)
    (found,) = Finder(large).find(paste(background(), PACKET, (300, 250), 1.2, 40))
    corners = Box(0, 0, 120, 90).corners
    assert found.scale == pytest.approx(1.2 / 8, rel=0.01)
    expected = project(pose(PACKET, (300, 250), 1.2, 40), corners)
    assert project(found.transform, (corners + np.array([30, 10])) * 8) == pytest.approx(expected, abs=1)


def test_many_objects_get_their_own_names(finder):
    scene, places = (
        background(),
        {"packet": (120, 120), "part": (480, 130), "packet 1": (150, 350), "packet 2": (450, 350)},
    )
    for name, thing in zip(places, [PACKET, PART, textured_object(1), textured_object(2)], strict=True):
        scene = paste(scene, thing, places[name], 1.1, 25)
    assert {found.object: tuple(np.round(found.center, -1)) for found in finder.find(scene)} == places


def test_two_sure_copies_lead_to_those_that_no_engine_proposed():
    scene, centres = background(), [(x, y) for x in (100, 250, 400, 550) for y in (100, 240, 380)]
    for centre in centres:
        scene = paste(scene, PACKET, centre)
    view = View.cut("packet", "front", PACKET[..., :3], PACKET[..., 3] > 127)
    model = DenseVerifier().compile([EnrolledView(view)], Context())
    given = [
        Hypothesis("packet", Box(*pasted_box(PACKET, c)), 0.9, view.key, pose(view.pixels, c))
        for c in centres[:2]
    ]
    found = DenseVerifier().verify(Scene(scene), tuple(given), model, Context())
    assert sorted(tuple(np.round(one.center)) for one in found) == centres


def test_a_hidden_third_is_left_out_of_the_mask_but_not_of_the_box(finder):
    scene = paste(background(), PACKET, (300, 250), 1.5)
    scene[150:350, 330:420] = background(5)[:200, :90] // 3
    (found,) = finder.find(scene)
    assert overlap(found.box, pasted_box(PACKET, (300, 250), 1.5)) > 0.95
    assert found.visible == pytest.approx(0.68, abs=0.08)
    assert found.mask.to_array()[250, [250, 360]].tolist() == [True, False]


def test_an_object_cut_by_the_border_has_a_clipped_box_and_its_own_centre(finder):
    (found,) = finder.find(paste(background(), PACKET, (25, 250), 1.5))
    assert found.box.x == 0
    assert found.center == pytest.approx((25, 250), abs=1)
    assert found.visible == pytest.approx(0.64, abs=0.06)


def test_dim_warm_light_changes_nothing(finder):
    scene = paste(paste(background(), PACKET, (200, 250), 1.2, 70), PART, (450, 250), 1.2, 70)
    assert finder.find((scene * [0.7, 0.62, 0.55]).astype(np.uint8)).counts() == {"packet": 1, "part": 1}


def test_a_card_of_one_colour_is_found_by_its_outline():
    card = np.pad(np.full((60, 100, 4), (30, 90, 220, 255), np.uint8), ((5, 5), (5, 5), (0, 0)))
    (found,) = Finder(card).find(paste(background(), card, (300, 250), 1.2, 20))
    assert overlap(found.box, pasted_box(card, (300, 250), 1.2, 20)) > 0.9
    assert found.angle == pytest.approx(20, abs=2)  # Not -160, which looks the same.


def test_the_view_that_fits_is_named():
    views = [Example(textured_object(seed), "box", f"side {seed}") for seed in range(12)]
    (found,) = Finder(views).find(paste(background(), textured_object(7), (300, 250), 0.9, -100))
    assert found.view == "side 7"


def test_grouping_alone_finds_a_plain_object_and_matching_alone_a_printed_one():
    for thing, route in [
        (PART, without("encoding", "matching")),
        (PACKET, without("segmentation", "grouping")),
    ]:
        (found,) = Finder(thing, route=route).find(paste(background(), thing, (300, 250), 1.3, 130))
        assert found.angle == pytest.approx(130, abs=1)


@pytest.mark.parametrize("size", [(1, 1), (5000, 1), (2, 700), (640, 480)])
def test_a_blank_scene_of_any_shape_is_empty(finder, size):
    assert not finder.find(flat((0, 0, 0), size), min_score=0.1)


def test_a_long_strip_is_enrolled_on_small_canvases_and_still_found(monkeypatch):
    areas, encode = [], JetEncoder.encode

    def measured(self, scene, context):
        areas.append(np.prod(scene.size))
        return encode(self, scene, context)

    monkeypatch.setattr(JetEncoder, "encode", measured)
    scene = background(size=(6040, 60))
    scene[20:40, 20:6020] = strip = np.hstack([textured_object(n)[35:55, 30:90, :3] for n in range(100)])
    (found,) = Finder(Example(strip, "strip")).find(scene)
    assert found.box == pytest.approx((20, 20, 6000, 20), abs=3)
    assert max(areas) < 2e6


class TestThroughTheStages:
    VIEW = View.cut("packet", "front", PACKET[..., :3], PACKET[..., 3] > 127)
    SCENE = Scene(paste(background(), PACKET, (300, 250), 1.2, 90))

    def verify(self, hypothesis):
        model = DenseVerifier().compile([EnrolledView(self.VIEW)], Context())
        return DenseVerifier().verify(self.SCENE, (hypothesis,), model, Context())

    def detect(self, context):
        recogniser = Recogniser()
        models = recogniser.compile([recogniser.enrol(self.VIEW, Context())], Context())
        return [(d.score, d.box) for d in recogniser.detect(self.SCENE, models, context)]

    def test_an_object_and_a_box_are_enough_of_a_hypothesis(self):
        (found,) = self.verify(Hypothesis("packet", Box(*pasted_box(PACKET, (303, 247), 1.25, 90)), 0.8))
        assert found.angle == pytest.approx(90, abs=0.5)

    @pytest.mark.parametrize(
        "transform", [np.zeros((3, 3)), np.full((3, 3), np.nan), np.diag([1e30, 1e30, 1])]
    )
    def test_an_impossible_pose_is_passed_over(self, transform):
        assert self.verify(Hypothesis("packet", Box(0, 0, 9, 9), 1, self.VIEW.key, transform)) == ()

    def test_an_unknown_object_is_refused(self):
        with pytest.raises(InputError, match="'mug', which the model does not have"):
            self.verify(Hypothesis("mug", Box(0, 0, 9, 9), 1))

    def test_the_number_of_threads_changes_nothing(self):
        context = Context(Query(min_score=0))
        assert self.detect(replace(context, threads=1)) == self.detect(replace(context, threads=4)) != []

    def test_the_minimum_score_only_filters(self):
        assert self.detect(Context()) == [
            found for found in self.detect(Context(Query(0))) if found[0] >= 0.5
        ]

    def test_cancelling_stops_the_work(self):
        with pytest.raises(CancelledError):
            self.detect(Context(cancelled=lambda: True))
