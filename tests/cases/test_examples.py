"""Examples as users make them."""

import cv2
import numpy as np
import pytest
import skimage.data

from findling.client import InputError
from tests.pictures import background, filmed, flat, label, paste, pasted_box, plain_object, textured_object

PACKET, PART = textured_object(), plain_object()
SIZE = 400, 300
SCENE = paste(background(size=SIZE), PACKET, (200, 150), 1.2, 25)
RED, BLUE, ORANGE = (200, 40, 40), (40, 90, 200), (220, 120, 30)
PAIRS = {
    "colour": (label("Cola 330", RED), label("Cola 330", BLUE)),
    "near colour": (label("Cola 330", RED), label("Cola 330", ORANGE)),
    "plain colour": (PART, PART[..., [1, 2, 0, 3]]),
    "word": (label("Cola light"), label("Cola zero")),
    "digit": (label("Cola 330"), label("Cola 380")),
}


def found(lines):
    (line,) = lines
    return line["detections"]


def test_only_the_opaque_part_counts_whatever_lies_under_the_clear_pixels(find):
    noise = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    hidden = [
        np.where(PACKET[..., 3:] > 0, PACKET, np.dstack([under, 0 * PACKET[..., 3]]))
        for under in (noise, 0 * noise)
    ]
    first, second = (found(find(example, SCENE)) for example in hidden)
    assert first == second
    assert len(first) == 1


@pytest.mark.parametrize("backdrop", [(255, 255, 255), (20, 20, 20), (90, 160, 90)])
def test_a_plain_backdrop_is_no_part_of_the_object(find, backdrop):
    (one,) = found(find(paste(flat(backdrop, (260, 200)), PACKET, (120, 105)), SCENE))
    assert one["box"] == pytest.approx(pasted_box(PACKET, (200, 150), 1.2, 25), abs=3)


@pytest.mark.parametrize("thing", [PACKET, plain_object(4)], ids=["printed", "plain"])
def test_a_loose_crop_is_found_on_other_backgrounds_and_not_where_only_its_clutter_recurs(find, thing):
    clutter = skimage.data.coffee()[:300, :400]
    crop = paste(clutter, thing, (200, 150))[92:208, 128:272]
    elsewhere, bare = find(crop, paste(background(size=SIZE), thing, (150, 140), 1.1, 20), clutter)
    assert [one["center"] for one in elsewhere["detections"]] == [pytest.approx((150, 140), abs=6)]
    assert not bare["detections"]


def test_a_box_or_a_mask_on_a_whole_photo_gives_the_same_as_the_crop(find):
    photo, mask = skimage.data.astronaut(), np.zeros((512, 512), np.uint8)
    mask[60:200, 150:290] = 255
    scene = np.ascontiguousarray(np.rot90(photo[:300, :400]))
    (cropped,) = found(find(photo[60:200, 150:290], scene))
    for how in ({"box": (150, 60, 140, 140)}, {"mask": mask}):
        (one,) = found(find(photo, scene, **how))
        assert {**one, "transform": None} == {**cropped, "transform": None}


@pytest.mark.parametrize(
    ("example", "reason"),
    [(flat(size=(60, 60)), "blank"), (0 * PACKET, "transparent"), (PACKET[40:43, 40:43], "too small")],
)
def test_an_example_with_no_edge_is_refused_with_the_reason(find, example, reason):
    with pytest.raises(InputError, match=reason):
        find(example, SCENE)


def test_a_pack_shot_larger_than_the_scene_is_found_at_its_own_scale(find):
    shot = cv2.resize(PACKET, (3000, 2250), interpolation=cv2.INTER_NEAREST)
    (one,) = found(find(shot, filmed(paste(background(size=SIZE), PACKET, (200, 150), 80 / 120))))
    assert one["scale"] == pytest.approx(80 / 3000, rel=0.02)


def test_a_view_added_twice_and_several_views_give_one_detection_for_each_instance(find):
    back = textured_object(1)
    views = {"box/front": PACKET, "box/again": PACKET, "box/turned": np.rot90(PACKET), "box/back": back}
    scene = paste(paste(background(size=SIZE), PACKET, (90, 90), 1, 10), back, (280, 200), 1, -40)
    assert sorted(np.round([one["center"] for one in found(find(views, scene))]).tolist()) == [
        [90, 90],
        [280, 200],
    ]


@pytest.mark.parametrize("difference", PAIRS)
def test_two_objects_that_differ_little_each_get_their_own_name(find, difference):
    a, b = PAIRS[difference]
    scene = filmed(paste(paste(background(size=SIZE), a, (100, 80), 1, 5), b, (280, 200), 0.8, -30))
    names = {
        round(one["center"][0], -1): (one["object"], one["ambiguous"])
        for one in found(find({"a": a, "b": b}, scene))
    }
    assert names == {100: ("a", False), 280: ("b", False)}


def test_a_near_tie_is_marked_ambiguous(find):
    a, b = PAIRS["digit"]
    scene = paste(background(size=SIZE), a, (200, 150))
    scene[155:195, 185:245] = 90  # Over the number.
    (one,) = found(find({"a": a, "b": b}, filmed(scene)))
    assert one["ambiguous"]
    assert {one["object"], one["runner_up"]["object"]} == {"a", "b"}


@pytest.mark.parametrize("difference", PAIRS)
def test_the_other_of_such_a_pair_scores_clearly_lower_or_is_no_hit(find, difference):
    scenes = (
        filmed(paste(background(size=SIZE), thing, (200, 150), 0.9, -30)) for thing in PAIRS[difference]
    )
    true, other = (line["detections"] for line in find(PAIRS[difference][0], *scenes))
    assert true[0]["score"] > 0.9
    assert not other if "colour" in difference else other[0]["score"] < true[0]["score"] - 0.2
