import gc
import tracemalloc

import numpy as np
import pytest
import skimage.data

from findling.client import Example, Finder, InputError, Marked, Tracker
from findling.shared.geometry import project
from findling.shared.products import Scene
from tests.pictures import background, label, paste, pasted_box
from tests.tracking.films import SIZE, SOAP, TEA, overlap, shot


@pytest.fixture(scope="module")
def finder():
    return Finder([Example(TEA, "tea"), Example(SOAP, "soap")])


def run(target, frames, **settings):
    tracker = Tracker(target, **settings)
    return [tracker.update(frame) for frame in frames]


def test_the_pose_follows_an_object_that_moves_grows_and_turns(finder):
    path = [(TEA, (60 + 6 * n, 100), 1.01**n, 1.5 * n) for n in range(29)]
    for (found,), placed in zip(run(finder, map(shot, path)), path, strict=True):
        assert (found.track, found.object, found.state) == (1, "tea", "seen")
        assert overlap(found, *placed) > 0.8
        assert found.scale == pytest.approx(placed[2], rel=0.07)
        assert found.angle == pytest.approx(placed[3], abs=5)
        assert project(found.transform, np.array([[32, 24]]))[0] == pytest.approx(placed[1], abs=3)


def test_verification_alone_corrects_a_rough_pose(finder):
    (found,) = finder.verify(Scene(shot((TEA, (104, 97), 1, 6))), finder.find(shot((TEA, (100, 100)))))
    assert (*found.center, found.angle) == pytest.approx((104, 97, 6), abs=1)


def test_whole_frames_are_not_searched_while_all_is_in_sight(finder, monkeypatch):
    searched, find = [], finder.find
    monkeypatch.setattr(finder, "find", lambda scene, **wishes: searched.append(1) or find(scene, **wishes))
    run(finder, (shot((TEA, (60 + 4 * n, 100))) for n in range(20)))
    assert len(searched) == 1


def test_a_box_is_carried_behind_an_occluder_and_does_not_stay_on_it():
    path = [(TEA, (45 + 6 * n, 100)) for n in range(40)]
    frames = [shot(placed) for placed in path]
    for frame in frames:
        frame[:, 120:200] = background(7, SIZE)[:, 120:200] // (3, 1, 3)
    results = run(Marked(pasted_box(*path[0])), frames)
    hidden = [found for (found,) in results if found.state == "hidden"]
    assert hidden
    assert all(found.visible == 0 and found.score <= 0.5 for found in hidden)
    assert min(overlap(found, *placed) for (found,), placed in zip(results, path, strict=True)) > 0.4
    assert results[-1][0].state == "seen"


def test_an_object_that_leaves_is_lost_and_keeps_its_number_when_it_is_back(finder):
    places = [(230 + 10 * n, 60) for n in range(16)] + [(60, 140)] * 12
    results = run(finder, (shot((TEA, place)) for place in places))
    assert [result.lost for result in results if result.lost] == [(1,)]
    assert not results[15]
    (found,) = results[-1]
    assert found.track == 1
    assert overlap(found, TEA, places[-1]) > 0.8


def test_an_object_that_enters_gets_its_whole_box(finder):
    places = [(6 * n, 100) for n in range(24)]
    (found,) = run(finder, (shot((TEA, place)) for place in places))[-1]
    assert overlap(found, TEA, places[-1]) > 0.8


def test_new_looks_are_learned_and_found_again_anywhere():
    morphing = [(TEA * (1 - share) + SOAP * share).astype(np.uint8) for share in np.linspace(0, 1, 40)]
    frames = [shot((look, (60 + 2 * n, 60))) for n, look in enumerate(morphing + [SOAP] * 10)]
    frames += [shot()] * 3 + [shot((SOAP, (260, 150)))] * 8
    results = run(Marked(pasted_box(TEA, (60, 60))), frames)
    assert all(result[0].state == "seen" for result in results[:50])
    assert overlap(results[-1][0], SOAP, (260, 150)) > 0.6


def test_copies_keep_their_numbers_as_they_cross(finder):
    paths = [((TEA, (50 + 7 * n, 95)), (TEA, (270 - 7 * n, 105))) for n in range(32)]
    first, *_, last = run(finder, (shot(*both) for both in paths))
    rightwards = min(first, key=lambda found: found.center[0]).track
    assert len(last) == 2
    for found in last:
        assert overlap(found, *paths[-1][found.track != rightwards]) > 0.7


@pytest.mark.parametrize("pace", [7, 3])
def test_a_marked_object_is_not_taken_along_by_a_copy_that_passes_in_front(pace):
    paths = [((TEA, (90 + pace * n, 95)), (TEA, (230 - pace * n, 105))) for n in range(140 // pace)]
    (found,) = run(Marked(pasted_box(*paths[0][0])), (shot(*both) for both in paths))[-1]
    assert overlap(found, *paths[-1][0]) > 0.7


def test_a_small_object_is_followed_while_the_camera_shakes():
    world = paste(skimage.data.coffee(), TEA, (300, 200), 0.3)
    corners = np.array([140, 100]) + np.random.default_rng(0).integers(-18, 19, (12, 2))
    frames = [world[y : y + SIZE[1], x : x + SIZE[0]] for x, y in corners]
    results = run(Marked(pasted_box(TEA, (300, 200) - corners[0], 0.3)), frames)
    for (found,), corner in zip(results, corners, strict=True):
        assert overlap(found, TEA, (300, 200) - corner, 0.3) > 0.6


@pytest.mark.parametrize("gap", [0, 4], ids=["swapped", "after it left"])
@pytest.mark.parametrize(
    ("negative", "wishes"), [(True, {}), (True, {"most": 1}), (False, {"objects": "light"})]
)
def test_a_track_keeps_off_a_look_alike_that_the_catalog_knows(gap, negative, wishes):
    light, zero = label("Cola light"), label("Cola zero")
    finder = Finder([Example(light, "light"), Example(zero, "zero", negative=negative)])
    here, there = ((80, 60), 0.6), ((240, 140) if gap else (80, 60), 0.6)
    frames = [shot((light, *here))] * 3 + [shot()] * gap + [shot((zero, *there))] * 14
    results = run(finder, frames + [shot((zero, *there), (light, (80, 150), 0.6))] * 12, **wishes)
    assert not [d for result in results[3 if gap else 6 : len(frames)] for d in result if d.state == "seen"]
    (found,) = results[-1]
    assert (found.track, found.state) == (1, "seen")
    assert overlap(found, light, (80, 150), 0.6) > 0.8


def test_a_newcomer_gets_the_next_number_unless_there_is_no_room(finder):
    frames = [shot((TEA, (60, 60)))] * 2 + [shot((TEA, (60, 60)), (SOAP, (240, 140)))] * 4
    assert {(d.track, d.object) for d in run(finder, frames, search_every=4)[-1]} == {(1, "tea"), (2, "soap")}
    assert [d.object for d in run(finder, frames, search_every=4, most=1)[-1]] == ["tea"]


def test_motion_goes_by_timestamps_but_not_through_a_pause():
    times = np.cumsum([0, 1, 1, 1, 1, 1, 4, 1, 3]) / 30
    moments = [*((time, 40 + 480 * time) for time in times), (20, 40 + 480 * times[-1])]
    tracker = Tracker(Marked(pasted_box(TEA, (40, 100))))
    for time, x in moments:
        assert overlap(tracker.update(shot((TEA, (x, 100))), time)[0], TEA, (x, 100)) > 0.7


def test_memory_does_not_grow_with_the_video():
    frames = [shot((TEA, (160 + 30 * np.sin(n * np.pi / 10), 100))) for n in range(20)]
    tracker, held = Tracker(Marked(pasted_box(TEA, (160, 100)))), []
    tracker.update(frames[0])
    tracemalloc.start()
    for _ in range(3):
        for frame in frames:
            tracker.update(frame.copy())
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] - held[0] < frames[0].nbytes


@pytest.mark.parametrize("box", [(0, 0, *SIZE), (-20, -20, 80, 80), (70, 95, 9, 9), (0, 90, 320, 12)])
def test_awkward_boxes_are_followed(box):
    (found,) = run(Marked(box), [shot((TEA, (70, 100)))] * 7)[-1]
    assert found.box == pytest.approx(type(found.box)(*box).clipped(*SIZE), abs=4)


def test_frames_must_keep_their_size_and_order(finder):
    tracker = Tracker(finder)
    tracker.update(shot(), 1.0)
    with pytest.raises(InputError, match="before"):
        tracker.update(shot(), 0.5)
    with pytest.raises(InputError, match="320x200, not 320x100"):
        tracker.update(shot()[:100])
