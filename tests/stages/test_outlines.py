"""The outline matcher alone."""

import numpy as np
import pytest
from benchmarks.icons import GLYPHS, icon, page, put, shown, stamp
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from findling.matching.outlines import OutlineMatcher
from findling.matching.outlines.plan import plan
from findling.matching.outlines.stencils import Stencils
from findling.shared.context import Context
from findling.shared.geometry import Box, project
from findling.shared.products import Scene
from findling.shared.query import Query
from findling.shared.stages import is_idle
from findling.shared.views import EnrolledView, View
from tests.pictures import background, flat, paste, plain_object, pose, textured_object

FLAG = np.array(shown(icon("flag", 32, "bold")))


def view_of(thing, name="thing"):
    return View.cut(name, "front", thing[..., :3], thing[..., 3] > 127)


def model_of(*views):
    return OutlineMatcher().compile([EnrolledView(view) for view in views], Context())


def proposals(scene, *views, **wishes):
    found = OutlineMatcher().match(Scene(np.array(scene)), model_of(*views), Context(Query(**wishes)))
    return sorted(found, key=lambda one: -one.score)


def test_it_takes_small_thin_and_plain_views_and_no_others():
    wire = textured_object(size=(200, 200))
    wire[..., 3] = 255 * (np.abs(np.subtract(*np.indices((200, 200)))) < 5)
    for thing in textured_object(size=(30, 30)), wire, plain_object():
        assert not is_idle(model_of(view_of(thing)))
    assert is_idle(model_of(view_of(textured_object())))


@settings(max_examples=20)
@given(st.floats(0.7, 3), st.floats(-180, 180), st.booleans())
def test_the_best_proposal_has_the_pose_in_either_polarity(scale, angle, negative):
    view, scene = view_of(FLAG), paste(background(size=(200, 160)), FLAG, (90.3, 75.6), scale, angle)
    best = proposals(255 - scene if negative else scene, view)[0]
    corners = Box(6, 4, 20, 26).corners
    errors = project(best.transform @ view.placement, corners) - project(
        pose(FLAG, (90.3, 75.6), scale, angle), corners
    )
    assert np.abs(errors).max() < 1.5 * max(scale, 1)


def test_every_one_of_600_copies_is_proposed():
    scene = np.tile(paste(flat(size=(30, 32)), FLAG, (15, 16)), (20, 30, 1))
    cells = {
        (one.box.center[0] // 30, one.box.center[1] // 32)
        for one in proposals(scene, view_of(FLAG))
        if one.score > 0.6
    }
    assert len(cells) == 600


@pytest.mark.parametrize("seed", range(3))
def test_a_faded_stamp_is_proposed_through_text(seed):
    rng = np.random.default_rng(seed)
    thing, ink = stamp(rng), Image.new("RGB", (480, 400), "white")
    box = put(ink, shown(thing, angle=20, opacity=0.4), (90, 40))
    scene = (np.array(page(rng, ink.size)) * (np.array(ink) / 255)).astype(np.uint8)
    centres = np.array([one.box.center for one in proposals(scene, view_of(np.array(shown(thing))))])
    assert np.abs(centres - Box(*box).center).max(axis=1).min() < 3


def test_a_query_narrows_the_search():
    scene = paste(paste(flat(size=(600, 120)), FLAG, (50, 60)), FLAG, (520, 60), 2, 90)
    for wishes, x in (
        ({"scale": (2, 2)}, 520),
        ({"angle": (0, 0)}, 50),
        ({"region": Box(480, 0, 90, 120)}, 520),
    ):
        sure = [one for one in proposals(scene, view_of(FLAG), **wishes) if one.score > 0.6]
        assert {abs(one.box.center[0] - x) < 6 for one in sure} == {True}


def test_an_unwanted_object_is_proposed_only_where_it_rivals_a_wanted_one():
    twin, other = FLAG // [2, 2, 2, 1], np.array(shown(icon("clock", 32, "bold")))
    scene = paste(paste(flat(size=(200, 80)), FLAG, (50, 40)), other, (150, 40))
    views = view_of(FLAG, "flag"), view_of(twin.astype(np.uint8), "twin"), view_of(other, "clock")
    sure = [one for one in proposals(scene, *views, objects=("flag",)) if one.score > 0.7]
    assert {one.object for one in sure} == {"flag", "twin"}


def test_a_small_budget_goes_to_every_view_upright_at_its_own_size():
    views = [view_of(np.array(shown(icon(glyph, 24))), glyph) for glyph in GLYPHS]
    stencils = model_of(*views).opened(Stencils.of)
    sweeps = plan(stencils, range(len(stencils.views)), (1000, 1000), Query(), budget=3e9)
    work = sum(1e6 / 2**sweep.level * sweep.probes * len(sweep.turns) for sweep in sweeps)
    own_size = [s for s in sweeps if s.side * 2 ** (s.level / 2) == pytest.approx(stencils.sides[s.shape])]
    assert work <= 3e9
    assert {stencils.views[sweep.shape] for sweep in own_size} == set(range(len(views)))


@given(
    st.sampled_from([(1, 300), (8, 3), (300, 2), (40, 40)]),
    st.sampled_from([(1, 1), (4, 4), (5, 900), (900, 4), (61, 47)]),
    st.sampled_from([None, (1e-4, 1e-3), (1e-3, 1e5), (50, 50)]),
    st.booleans(),
)
def test_odd_sizes_give_a_normal_result(view_size, scene_size, scale, blank):
    noise = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    pixels = noise[: view_size[1], : view_size[0]] * (not blank)
    view = View.cut("odd", "front", pixels, np.ones(pixels.shape[:2], np.bool_))
    found = proposals(noise[: scene_size[1], : scene_size[0]], view, scale=scale)
    assert all(np.isfinite(one.transform).all() for one in found)
