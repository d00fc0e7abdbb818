import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from findling.client import Box, InputError, Result
from findling.client.drawing import close_up
from findling.library.fonts import typeset
from findling.library.labels import place_label
from findling.shared.geometry import box_overlaps
from tests import pictures
from tests.library.toys import detection

WHITE = pictures.flat(size=(200, 100))


def drawn(*detections, scene=WHITE):
    return np.array(Result("desk", *scene.shape[1::-1], 0, detections).draw(scene))


def test_an_outline_and_a_label_are_drawn_on_a_copy():
    picture = drawn(detection("mug", (60, 40, 50, 40)))
    changed = (picture != WHITE).any(axis=2)
    assert np.ptp(picture[60, 60]) > 100  # The outline is in colour.
    assert picture[26:37, 62:108].max(axis=2).min() < 80  # The label is in ink.
    assert not changed[:20].any()
    assert not changed[:, :55].any()
    assert WHITE.min() == 255


def test_nothing_found_draws_the_scene():
    assert np.array_equal(drawn(), WHITE)


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (500, 1), (90, 30)])
def test_any_size_of_scene_and_name_is_drawn(size):
    hit = detection("茶碗 é\n" * 30, (0, 0, *size), scene_size=size)
    assert drawn(hit, scene=pictures.flat(size=size)).shape == (size[1], size[0], 3)


@given(st.lists(st.tuples(st.integers(0, 199), st.integers(0, 99), st.integers(1, 90)), min_size=1))
def test_labels_stay_in_the_frame_and_off_each_other(targets):
    taken = []
    for x, y, width in targets:
        if place := place_label((width, 15), Box(x, y, 20, 20), (200, 100), taken, []):
            assert place == place.clipped(200, 100)
            taken.append(place)
    assert np.array_equal(box_overlaps(np.array(taken), np.array(taken)), np.eye(len(taken)))


def test_a_label_keeps_off_the_object_above():
    target, above = Box(50, 50, 40, 40), Box(50, 10, 40, 40)
    assert place_label((40, 16), target, (200, 100), [], []) == (50, 34, 40, 16)
    assert place_label((40, 16), target, (200, 100), [], [above]) == (50, 50, 40, 16)


def test_a_letter_that_no_font_has_is_written_as_its_code():
    assert "".join(text for text, _ in typeset("a\n\U000f0001", 12)) == "a\\n\\U000f0001"


def test_an_accent_is_written_alike_however_it_is_spelt():
    assert [text for text, _ in typeset("the\u0301\ufe0f", 12)] == ["th\u00e9"]


def test_the_wrong_scene_is_refused():
    with pytest.raises(InputError, match="must be 640x480, not 200x100"):
        Result("desk", 640, 480).draw(WHITE)


def test_a_close_up_has_a_thin_outline_and_no_label():
    found, window = detection("mug", (60, 40, 10, 10)), Box(55, 35, 20, 20)
    picture = np.array(close_up(Image.fromarray(WHITE), found, window, 200))
    assert picture.shape == (200, 200, 3)
    outline = np.flatnonzero(picture[100].min(axis=1) < 200)
    assert 4 <= len(outline) <= 14
    assert np.abs(np.abs(outline - 99.5) - 50).max() < 5
    assert (picture[:40] == 255).all()
