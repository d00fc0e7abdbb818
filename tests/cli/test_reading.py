import json
from pathlib import Path

import pytest

from findling.pipeline.routes import DEFAULT_ROUTE
from tests.gateway.conftest import gateway_on_threads
from tests.pictures import save
from tests.reading.pages import page, write_font


@pytest.fixture(autouse=True)
def label(pictures):
    write_font(Path("font.ttf"))
    save(Path("label.png"), page("A4/a\n4A A4"))


def test_a_font_gives_the_text_alone_or_after_each_scenes_name(findling):
    assert findling("read", "--font", "font.ttf", "label.png").stdout == "A4/a\n4A A4\n"
    outcome = findling("read", "--font", "font.ttf", "label.png", "absent.png", "--draw", "out", status=3)
    assert outcome.stdout == "label.png: A4/a\nlabel.png: 4A A4\n"
    assert Path("out/label.png").exists()


def test_the_fonts_other_characters_are_told_from_those_that_are_asked_for(findling):
    save(Path("code.png"), page("8B5 S!"))
    outcome = findling("read", "--font", "font.ttf", "--characters", "0-9!", "code.png")
    assert outcome.stdout == "8\ufffd5 \ufffd!\n"


def test_a_folder_of_glyphs_names_awkward_ones_by_their_codes(findling):
    for name, letter in {"A": "A", "4": "4", "U+002F": "/", "U+0061": "a"}.items():
        save(Path(f"glyphs/{name}.png"), page(letter, 64))
    line = json.loads(findling("read", "glyphs", "label.png", "--json").stdout)
    assert line["text"] == "A4/a\n4A A4"
    (slash,) = (found for found in line["detections"] if found["offset"] == 2)
    assert (slash["object"], slash["character"], slash["line"]) == ("U+002F", "/", 0)


def test_a_catalog_keeps_a_fonts_glyphs_here_or_on_a_server(findling):
    findling("read", "codes", "label.png", "--font", "font.ttf", "--characters", "A4/a")
    Path("codes").mkdir()  # A bare name is a catalog's first.
    assert findling("read", "codes", "label.png").stdout == "A4/a\n4A A4\n"
    with gateway_on_threads(DEFAULT_ROUTE) as address:
        assert findling("read", "codes", "label.png", "--server", address).stdout == "A4/a\n4A A4\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("label.png", "give a catalog"),
        ("absent label.png", "no catalog"),
        ("--font absent.ttf label.png", "absent.ttf: no such file"),
        ("--font font.ttf label.png --csv font.ttf", "one of the inputs"),
    ],
)
def test_mistakes_are_named(findling, arguments, message):
    assert message in findling("read", *arguments.split(), status=2).stderr
