import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from findling.shared.errors import InputError
from findling.shared.extent import object_mask
from findling.shared.pictures import encode_png, read_picture
from tests.pictures import background, flat, paste, plain_object, textured_object

SIZE = (200, 160)


def mask_of(source, **options):
    return object_mask(read_picture(source), **options)


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def silhouette(object, *pose, size=SIZE):
    white = np.dstack([np.full_like(object[..., :3], 255), object[..., 3]])
    return paste(flat(0, size), white, *pose)[..., 0] > 127


def test_alpha_is_the_extent_however_faint():
    packet = textured_object()
    np.testing.assert_array_equal(mask_of(packet), packet[..., 3] > 0)
    np.testing.assert_array_equal(mask_of(packet // np.uint8([1, 1, 1, 4])), packet[..., 3] > 0)


@pytest.mark.parametrize(
    "form",
    [lambda mask: mask, lambda mask: mask.astype(np.uint8), encode_png, lambda _: textured_object()],
    ids=["booleans", "0 and 1", "a file", "a cut-out"],
)
def test_a_mask_is_the_extent(form):
    mask = textured_object()[..., 3] > 0
    np.testing.assert_array_equal(mask_of(background(size=(120, 90)), mask=form(mask)), mask)


@given(seed=st.integers(0, 99), angle=st.integers(0, 359), level=st.sampled_from([0, 128, 255]))
def test_a_plain_backdrop_is_cut_away(seed, angle, level):
    part = plain_object(seed)
    photo = paste(flat(level, SIZE), part, (100, 80), 1, angle)
    assert overlap(mask_of(photo), silhouette(part, (100, 80), 1, angle)) > 0.95


def test_a_backdrop_may_be_large_shaded_noisy_and_compressed():
    size, pose = (1600, 1200), ((800, 600), 7, 20)
    sweep = flat(200, size) + np.linspace(0, 40, size[1])[:, None, None]
    noisy = paste(sweep + np.random.default_rng(0).normal(0, 2, sweep.shape), plain_object(), *pose)
    Image.fromarray(noisy).save(file := io.BytesIO(), "JPEG", quality=70)
    assert overlap(mask_of(file.getvalue()), silhouette(plain_object(), *pose, size=size)) > 0.97


def test_holes_and_separate_pieces_stay_object():
    logo = flat((20, 90, 200), (64, 32))
    cv2.rectangle(logo, (4, 4), (27, 27), (255, 255, 255), 1)
    logo[10:20, 40:50] = 255
    expected = np.zeros((32, 64), bool)
    expected[4:28, 4:28] = expected[10:20, 40:50] = True
    np.testing.assert_array_equal(mask_of(logo), expected)
    np.testing.assert_array_equal(mask_of(Image.fromarray(logo).convert("RGBA")), expected)


def test_clutter_and_tight_crops_count_whole():
    assert mask_of(paste(background(size=SIZE), plain_object(), (100, 80))).all()
    assert mask_of(paste(flat(size=(120, 90)), textured_object(), (60, 45))).all()


@pytest.mark.parametrize("backdrop", [flat(size=SIZE), background(size=SIZE)], ids=["plain", "clutter"])
def test_a_box_gives_the_same_as_the_crop(backdrop):
    photo = paste(backdrop, plain_object(), (100, 80))
    boxed, cropped = mask_of(photo, box=(30, 20, 140, 120)), mask_of(photo[20:140, 30:170])
    np.testing.assert_array_equal(boxed, np.pad(cropped, ((20, 20), (30, 30))))


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        (flat(90), {}, "blank"),
        (flat(90), {"box": (10, 10, 50, 50)}, "blank"),
        (np.zeros((50, 50, 4), np.uint8), {}, "fully transparent"),
        (background(size=(3, 3)), {}, "too small: 9 pixels"),
        (paste(flat(), plain_object(size=(4, 4)), (50, 50)), {}, "too small"),
        (background(), {"box": (700, 0, 50, 50)}, "box 700,0,50,50 covers nothing of the 640x480"),
        (background(), {"box": (0, 0, np.nan, 50)}, "a box must be"),
        (background(), {"mask": np.ones((9, 8), bool)}, "the mask is 8x9 pixels, but its picture is 640x480"),
        (background(), {"mask": np.zeros((480, 640), bool)}, "the mask is empty"),
    ],
)
def test_an_example_that_would_match_anything_is_refused(source, options, reason):
    with pytest.raises(InputError, match=reason):
        mask_of(source, **options)
