"""Scenes as users bring them."""

import cv2
import numpy as np
import pytest
import skimage.data

from findling.shared.geometry import Box, project
from tests.pictures import background, filmed, flat, label, paste, pasted_box, plain_object, textured_object

PACKET, PART, LABEL, PHOTO = textured_object(), plain_object(), label("Cola 330"), skimage.data.astronaut()
THINGS = {"packet": PACKET, "part": PART, "label": LABEL}
GROUND = background(size=(400, 300))
PYTHON = ["python"]  # For the further variants of a case that has been through every interface.


def found(lines):
    (line,) = lines
    return line["detections"]


def grey(picture):
    brightness = cv2.cvtColor(np.ascontiguousarray(picture[..., :3]), cv2.COLOR_RGB2GRAY)
    return np.dstack([brightness, brightness, brightness, picture[..., 3:]])


def flower(petals):
    turns = np.radians(np.arange(0, 360, 0.5))
    rim = (38 + 10 * np.cos(petals * turns))[:, None] * np.column_stack([np.cos(turns), np.sin(turns)]) + 49.5
    pixels, alpha = flat((30, 90, 200), (100, 100)), np.zeros((100, 100), np.uint8)
    cv2.fillPoly(alpha, [np.int32(16 * rim)], 255, cv2.LINE_AA, 4)
    return np.dstack([cv2.circle(pixels, (792, 792), 200, (240, 240, 60), -1, cv2.LINE_AA, 4), alpha])


def plate():
    """The same after a half turn, but for one small notch."""
    alpha = cv2.rectangle(np.zeros((480, 800), np.uint8), (40, 40), (759, 439), 255, -1)
    for x in (160, 639):
        cv2.circle(alpha, (x, 240), 60, 0, -1)
    cv2.rectangle(alpha, (250, 40), (290, 72), 0, -1)
    return np.dstack(
        [flat((190, 190, 190), (200, 120)), cv2.resize(alpha, (200, 120), interpolation=cv2.INTER_AREA)]
    )


def test_nothing_is_found_where_the_objects_are_absent(find):
    grid, products = flat(), paste(paste(GROUND, textured_object(5), (90, 90)), plain_object(1), (280, 180))
    grid[::16] = grid[:, ::16] = 0
    noise = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
    photos = [
        getattr(skimage.data, name)() for name in ("grass", "page", "coffee", "chelsea", "rocket", "gravel")
    ]
    assert [line["detections"] for line in find(THINGS, grid, products, noise, *photos)] == 9 * [[]]


def test_large_black_white_and_clear_areas_give_nothing(find):
    scene = np.dstack([paste(background(), PACKET, (480, 360)), flat()[..., 0]])
    scene[:240, :320, :3], scene[:240, 320:, :3], scene[240:, :320, 3] = 0, 255, 0
    assert [one["object"] for one in found(find(THINGS, scene))] == ["packet"]
    assert all(
        np.isfinite([one["score"], *one["box"]]).all() for one in found(find(THINGS, scene, min_score=0))
    )


def test_120_touching_copies_are_each_counted_once(find):
    tile = PHOTO[330:400, 130:200]
    centres = [one["center"] for one in found(find(tile, np.tile(tile, (10, 12, 1))))]
    assert sorted(np.round(centres).tolist()) == [
        [35 + 70 * x, 35 + 70 * y] for x in range(12) for y in range(10)
    ]


@pytest.mark.parametrize("name", ["packet", "part"])
def test_copies_that_overlap_a_little_are_each_counted_once(find, name):
    scene, centres = background(), [[x, y] for x in range(70, 600, 100) for y in range(60, 420, 80)]
    for centre in centres:
        scene = paste(scene, THINGS[name], centre)
    assert (
        sorted(np.round([one["center"] for one in found(find(THINGS[name], scene))], -1).tolist()) == centres
    )


@pytest.mark.parametrize(
    ("size", "through"), [((4000, 3000), ["python", "server"]), ((8000, 6000), ["command"])]
)
def test_a_100_pixel_object_is_found_in_a_large_photo(find, tmp_path, size, through):
    scene = np.tile(background(size=(1000, 1000)), (size[1] // 1000, size[0] // 1000, 1))
    scene[2000:2200, 3000:3200] = paste(scene[2000:2200, 3000:3200], PACKET, (100, 100), 100 / 120, 30)
    cv2.imwrite(str(tmp_path / "large.jpg"), scene[..., ::-1])
    (one,) = found(find(PACKET, tmp_path / "large.jpg", through=through))
    assert one["center"] == pytest.approx((3100, 2100), abs=1)


@pytest.mark.parametrize(
    "box",
    [
        (0, 0, 100, 80),
        (432, 0, 80, 90),
        (0, 412, 70, 100),
        (412, 432, 100, 80),
        (150, 60, 140, 140),
        (280, 330, 48, 48),
    ],
)
def test_an_exact_copy_is_placed_to_a_tenth_of_a_pixel(find, box):
    (one,) = found(find(PHOTO, PHOTO, box=box))
    assert one["center"] == pytest.approx(Box(*box).center, abs=0.1)
    assert one["angle"] == pytest.approx(0, abs=0.1)
    assert one["scale"] == pytest.approx(1, abs=0.002)
    assert one["visible"] > 0.98


def test_noisy_blurred_frames_are_placed_to_a_tenth_of_a_pixel_and_a_notch_settles_the_half_turn(find):
    random = np.random.default_rng(0)
    centres, angles = random.uniform(140, 160, (5, 2)), random.uniform(-180, 180, 5)
    frames = [
        filmed(paste(flat((40, 40, 40), (300, 300)), plate(), centre, 1, angle), blur=1.2, noise=5)
        for centre, angle in zip(centres, angles, strict=True)
    ]
    for line, centre, angle in zip(find(plate(), *frames, scale=(1, 1)), centres, angles, strict=True):
        (one,) = line["detections"]
        assert project(np.array(one["transform"]), np.array([[100.0, 60]]))[0] == pytest.approx(
            centre, abs=0.1
        )
        assert one["angle"] == pytest.approx(angle, abs=0.1)


@pytest.mark.parametrize("name", THINGS)
def test_a_third_hidden_or_cut_by_the_border_is_found_with_visible_to_match(find, name):
    scene = paste(GROUND, THINGS[name], (200, 150), 1.3)
    columns = (scene != GROUND).any(axis=2).sum(axis=0).cumsum()
    edge = np.searchsorted(columns, columns[-1] * 2 / 3)
    hidden = np.hstack([scene[:, :edge], background(5, (400 - edge, 300)) // 3])
    for line in find(THINGS[name], scene[:, :edge], hidden):
        (one,) = line["detections"]
        assert one["visible"] == pytest.approx(2 / 3, abs=0.07)
        assert one["scale"] == pytest.approx(1.3, rel=0.05)


@pytest.mark.parametrize(
    "thing", [plain_object(2), plain_object(3), plate()], ids=["blue", "yellow", "plate"]
)
def test_a_plain_part_is_not_shrunk_into_what_is_left_of_it_nor_a_tilted_one_taken_as_hidden(find, thing):
    dark, scenes = GROUND // 2, []
    for turn in (30, 150, 260):
        scene = paste(dark, thing, (200, 150), 1.2, 40)
        along = np.add.outer(
            np.arange(300) * np.sin(np.radians(turn)), np.arange(400) * np.cos(np.radians(turn))
        )
        scene[along > np.quantile(along[(scene != dark).any(axis=2)], 2 / 3)] = 90, 60, 40
        scenes.append(filmed(scene))
    tilted = filmed(paste(dark, cv2.resize(thing, None, fx=0.75, fy=1), (200, 150), 1.2, 40))
    *hidden, whole = find(thing, *scenes, tilted, through=PYTHON)
    for line in hidden:
        (one,) = line["detections"]
        assert one["visible"] == pytest.approx(2 / 3, abs=0.07)
        assert one["box"] == pytest.approx(pasted_box(thing, (200, 150), 1.2, 40), abs=5)
    assert found([whole])[0]["visible"] > 0.95


@pytest.mark.parametrize("petals", [2, 3, 4, 6, 0])
def test_a_symmetric_object_is_found_once_at_the_smallest_turn(find, petals):
    angles = 10, 100, -160
    scenes = [filmed(paste(GROUND, flower(petals), (200, 150), 1.2, angle)) for angle in angles]
    for line, angle in zip(find(flower(petals), *scenes), angles, strict=True):
        (one,) = line["detections"]
        smallest = (angle + 180 / petals) % (360 / petals) - 180 / petals if petals else 0
        assert one["angle"] == pytest.approx(smallest, abs=3)


@pytest.mark.parametrize("name", THINGS)
def test_a_mirror_image_is_found_only_when_asked_for_and_is_then_marked(find, name):
    thing = THINGS[name]
    scene = filmed(
        paste(paste(background(), thing[:, ::-1], (150, 200), 1.2, 20), thing, (450, 250), 1.2, 20)
    )
    assert [round(one["center"][0]) for one in found(find(thing, scene, through=PYTHON))] == [450]
    left, right = sorted(found(find(thing, scene, mirror=True)), key=lambda one: one["center"])
    assert (left["mirrored"], right["mirrored"]) == (True, False)
    assert (*left["center"], left["angle"]) == pytest.approx((150, 200, 20), abs=1)
    assert np.linalg.det(left["transform"]) < 0


def test_a_symmetric_object_is_no_mirror_image(find):
    (one,) = found(find(flower(4), paste(GROUND, flower(4), (200, 150), 1.2, 10), mirror=True))
    assert not one["mirrored"]


@pytest.mark.parametrize("name", THINGS)
def test_a_grey_scene_and_a_colour_example_and_the_reverse(find, name):
    scene = filmed(paste(255 - GROUND // 2, THINGS[name], (200, 150), 1.2, 20))
    for example, shown in ((THINGS[name], grey(scene)), (grey(THINGS[name]), scene)):
        (one,) = found(find(example, shown))
        assert (*one["center"], one["angle"]) == pytest.approx((200, 150, 20), abs=2)
        assert one["visible"] > 0.9


def test_ignoring_colour_finds_another_theme_and_other_light(find):
    scene = paste(GROUND, LABEL, (200, 150), 1.2, 20)
    changed = 255 - scene, scene[..., [1, 2, 0]], (scene * [0.2, 1, 0.3]).astype(np.uint8)
    assert not found(find(LABEL, changed[1], through=PYTHON))
    for line in find(LABEL, *changed, ignore_colour=True):
        assert [one["center"] for one in line["detections"]] == [pytest.approx((200, 150), abs=1)]


def test_scenes_of_odd_sizes_give_a_normal_result(find):
    sizes = [(1, 1), (5000, 1), (1, 5000), (2, 700), (3, 3), (211, 167)]
    lines = find(PACKET, *(paste(background(size=size), PACKET, (105, 83)) for size in sizes))
    assert [(line["width"], line["height"]) for line in lines] == sizes
    assert [len(line["detections"]) for line in lines] == [0, 0, 0, 0, 0, 1]
