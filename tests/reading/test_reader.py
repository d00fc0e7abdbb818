from dataclasses import replace

import numpy as np
import pytest
from benchmarks.texts import SEGMENTS, segments

from findling.client import Example, InputError, Reader, font_examples
from findling.library.reading.glyphs import text_of
from findling.shared.geometry import project
from tests.pictures import background, flat
from tests.reading.pages import page, write_font

TEXT = "LOT 69N0Z\nO1A-4.5"


@pytest.fixture(scope="module")
def font(tmp_path_factory):
    return write_font(tmp_path_factory.mktemp("font") / "font.ttf")


@pytest.fixture(scope="module")
def reader(font):
    return Reader(font_examples(font))


@pytest.mark.parametrize(
    "looks",
    [
        {},
        {"size": 20},
        {"size": 130},
        {"angle": 33},
        {"angle": -90},
        {"angle": 172},
        {"shear": 0.25},
        {"tracking": -0.08},
        {"ink": "white", "paper": "navy"},
        {"ink": (200, 60, 60), "paper": (40, 142, 60)},
    ],
    ids=str,
)
def test_lines_come_in_order_with_their_spaces(reader, looks):
    reading = reader.read(page(TEXT, **looks))
    assert reading.text == TEXT
    assert (np.cos(np.radians(reading.angles - looks.get("angle", 0))) > 0.98).all()


def test_small_letters_and_marks_are_read_in_noise_and_uneven_light(reader):
    picture = page("Keep dry, use by 12/2031")
    lit = picture * np.linspace(0.3, 0.9, picture.shape[1])[:, None]
    noisy = lit + np.random.default_rng(0).normal(0, 6, picture.shape)
    assert reader.read(noisy.clip(0, 255).astype(np.uint8)).text == "Keep dry, use by 12/2031"


def test_a_column_of_single_characters_is_read_from_the_top(reader):
    assert reader.read(page("4\n7\n2\n9")).text == "4\n7\n2\n9"


def test_each_character_has_its_place_in_the_text_and_in_the_scene(reader, font):
    picture = page("K7\nW")
    reading = reader.read(picture)
    assert sorted((d.offset, d.line, d.character) for d in reading) == [(0, 0, "K"), (1, 0, "7"), (3, 1, "W")]
    inked, masked = picture[..., 0] < 128, reading.masks.any(axis=0)
    assert (inked & masked).sum() > 0.7 * (inked | masked).sum()
    (found,) = reading.filter(object="W")
    rows, columns = np.nonzero(font_examples(font, "W")[0].picture[..., 3])
    middle = np.array([[columns.min() + columns.max() + 1, rows.min() + rows.max() + 1]]) / 2
    assert project(found.transform, middle)[0] == pytest.approx(found.box.center, abs=1)
    assert found.scale == pytest.approx(40 / 128, rel=0.05)


def test_a_character_with_no_glyph_scores_low(font):
    reader = Reader(font_examples(font, "0123456789"))
    assert reader.read(page("20486B73519"), min_score=0.5).text == "20486\ufffd73519"


def test_a_character_that_is_ruled_out_is_not_taken_for_one_that_is_allowed(font):
    reading = Reader(font_examples(font), characters="0123456789").read(page("BOSS\nLOT 8B50 S12"))
    assert reading.text == "8\ufffd50 \ufffd12"
    assert sorted((d.offset, d.line) for d in reading) == [(offset, 0) for offset in (0, 2, 3, 6, 7)]


def test_negatives_and_sketches_are_never_read(font):
    seven, eight, *digits = font_examples(font, "780123")
    reader = Reader([*digits, replace(seven, negative=True), replace(eight, sketch=True)])
    assert reader.objects == tuple(sorted(digit.object for digit in digits))


def test_a_region_is_read_alone_in_the_scenes_pixels(reader):
    reading = reader.read(page("AB\nCD"), region=(20, 75, 150, 70))
    assert reading.text == "CD"
    assert (reading.boxes[:, 1] > 75).all()


def test_an_angle_settles_text_that_reads_both_ways(reader):
    assert reader.read(page("6689")).text == "6689"
    assert reader.read(page("6689"), angle=(170, 190)).text == "6899"


@pytest.mark.parametrize("scene", [flat(), background(1, (320, 240)), flat(size=(1, 1)), flat(size=(900, 3))])
def test_nothing_is_read_where_there_is_no_text(reader, scene):
    assert reader.read(scene).text == ""


@pytest.mark.parametrize("light", [False, True])
def test_a_display_is_read_from_pictures_of_its_digits(light):
    reader = Reader([Example(segments(c) if light else ~segments(c), c) for c in [*SEGMENTS, "."]])
    cells = [segments(digit) for digit in "-41708"]
    cells[2] |= segments(".")
    assert reader.read(np.pad(np.hstack(cells), 30)).text == "-41.708"


def test_a_scene_that_fails_costs_no_other(reader):
    failed, read = reader.read_all([b"no picture", page("A2")])
    assert "error" in failed.to_json()
    assert (failed.text, read.text) == ("", "A2")


@pytest.mark.parametrize(("name", "text"), [("U+002F", "/"), ("u+0061", "a"), ("U", "U"), ("FF", "FF")])
def test_a_name_can_be_a_code(name, text):
    assert text_of(name) == text


def test_what_a_font_cannot_give_is_named(font, tmp_path):
    with pytest.raises(InputError, match="no glyph for '語'"):
        font_examples(font, "A語")
    (tmp_path / "bad.ttf").write_text("no font")
    with pytest.raises(InputError, match="not a font"):
        font_examples(tmp_path / "bad.ttf")
