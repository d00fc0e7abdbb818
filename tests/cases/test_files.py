"""The files that users bring. Each test is named for a situation, and runs through every interface."""

from pathlib import Path

import pytest
from PIL import Image

from tests.pictures import background, paste, pasted_box, textured_object

SIZE = (240, 180)
TEA = textured_object(1)
PLACES = (80, 70), (160, 115)
HERE, THERE = (paste(background(1, SIZE), TEA, place) for place in PLACES)
EMPTY = background(2, SIZE)


def boxes(line):
    return [detection["box"] for detection in line["detections"]]


def at(*places, within=1.5):
    return [pytest.approx(list(pasted_box(TEA, place)), abs=within) for place in places]


def document(path, pages=(HERE, EMPTY, THERE), **options):
    first, *rest = map(Image.fromarray, pages)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


@pytest.mark.parametrize("name", ["scan.tif", "scan.pdf"])
def test_a_multi_page_file_gives_every_page(find, name):
    lines = find(TEA, document(name, resolution=150))
    assert [(line["image"], line["page"], boxes(line)) for line in lines] == [
        (name, 1, at(PLACES[0])),
        (name, 2, []),
        (name, 3, at(PLACES[1])),
    ]
