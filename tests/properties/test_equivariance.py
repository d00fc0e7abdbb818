"""What is done to a scene is done to its detections, and no order matters."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from findling.client import Example, Finder
from findling.shared.context import Context
from findling.shared.geometry import Box, project, rotation, scaling, translation, warp
from tests.pictures import background, paste, save, textured_object
from tests.pipeline.rig import same
from tests.properties.conftest import THINGS, shown_to

SCENE = paste(background(size=(260, 150)), THINGS["packet"], (70, 75), 1.2, 15)
SCENE = paste(SCENE, THINGS["part"], (195, 80), 1.1, -40)
UPRIGHT = paste(paste(background(size=(200, 100)), THINGS["packet"], (50, 50)), THINGS["part"], (150, 50))


def by_object(detections):
    assert len({one.object for one in detections}) == len(detections) > 0
    return {one.object: one for one in detections}


@pytest.mark.parametrize("name", ["packet", "part"])
@settings(max_examples=12, phases=[Phase.generate])  # Shrinking would take minutes.
@given(st.floats(0, 40), st.floats(0, 40), st.floats(-180, 180), st.floats(0.7, 1.8))
def test_moving_turning_and_scaling_a_scene_moves_its_detections_to_match(name, x, y, angle, scale):
    shape = rotation(angle) @ scaling(scale, scale)
    box = Box.around(project(shape, Box(0, 0, 260, 150).corners))
    change = translation(x - box.x, y - box.y) @ shape
    moved = warp(SCENE, change, (round(box.width + x), round(box.height + y)))
    before, after = (by_object(shown_to(None).detect(scene)) for scene in (SCENE, moved))
    assert after.keys() == before.keys() == THINGS.keys()
    found, corners = after[name], Box(0, 0, *THINGS[name].shape[1::-1]).corners
    expected = project(change @ before[name].transform, corners)
    assert project(found.transform, corners) == pytest.approx(expected, abs=2 * scale)
    assert found.center == pytest.approx(project(change, np.array([before[name].center]))[0], abs=1)
    assert found.scale == pytest.approx(scale * before[name].scale, rel=0.02)
    assert abs((found.angle - before[name].angle - angle + 180) % 360 - 180) < 1.5


@settings(max_examples=5)
@given(st.integers(0, 30), st.integers(0, 30))
def test_every_method_follows_a_shift(shown, x, y):
    scenes = (np.pad(UPRIGHT, ((v, 30 - v), (u, 30 - u), (0, 0)), "edge") for u, v in ((0, 0), (x, y)))
    before, after = (by_object(shown.detect(scene)) for scene in scenes)
    assert after.keys() == before.keys()
    for name, found in after.items():
        assert found.center == pytest.approx(np.add(before[name].center, (x, y)), abs=4)


def test_the_order_of_views_changes_no_model(shown):
    for key, model in shown.recogniser.compile(shown.enrolled[::-1], Context()).items():
        np.testing.assert_equal(dict(model.arrays), dict(shown.models[key].arrays))


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """Some examples, and the detections in each of some files."""
    examples = [Example(thing, name, "front") for name, thing in THINGS.items()]
    examples += [Example(textured_object(seed, (80, 60)), "packet", f"side {seed}") for seed in (1, 2)]
    folder, finder = tmp_path_factory.mktemp("scenes"), Finder(examples)
    paths = [save(folder / f"{n}.png", scene) for n, scene in enumerate([SCENE, UPRIGHT, SCENE[::-1, ::-1]])]
    return examples, {str(path): finder.find(path, min_score=0).detections for path in paths}


@settings(max_examples=3)
@given(st.data())
def test_the_order_of_examples_and_of_files_changes_no_result(searched, data):
    examples, paths = (data.draw(st.permutations(list(things))) for things in searched)
    results = list(Finder(examples).find_all(paths, min_score=0))
    assert [result.image for result in results] == paths
    assert all(result and same(result.detections, searched[1][result.image]) for result in results)
