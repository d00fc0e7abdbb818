"""Drawn pictures under the names that the manual uses."""

import json
import shutil

import numpy as np
import pytest

from tests.cases.conftest import findling, server  # noqa: F401 - Fixtures.
from tests.pictures import background, flat, paste, pasted_box, save, textured_object
from tests.reading.pages import page, write_font
from tests.stages.test_sketches import drawn, house
from tests.tracking.films import write_video
from tests.web.conftest import http, serve  # noqa: F401 - Fixtures.

MUG, TEA, COFFEE, DECAF = (textured_object(seed) for seed in range(1, 5))
MUG_AT, TEA_AT = (457, 170), (100, 65)  # Where the manual's boxes are.


def on_white(object):
    return paste(flat(size=(200, 130)), object, TEA_AT)


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    empty = paste(background(1, (560, 280)), textured_object(5, (48, 80)), (321, 199))
    scene = paste(paste(empty, MUG, MUG_AT), TEA, TEA_AT)
    for picture, names in (
        (MUG, "mug.png logo.png can.png clip.png objects/clip.png products/mug/front.png"),
        (TEA, "objects/tea.png products/tea/front.png"),
        (on_white(COFFEE), "objects/coffee/front.png"),
        (on_white(MUG), "mug.jpg"),
        (on_white(DECAF), "decaf.jpg"),
        (scene, "shelf.jpg desk.jpg photo.jpg scene.jpg bin.jpg line.png a.jpg b.jpg"),
        (scene, "photos/shelf.jpg scenes/shelf.jpg shelves/aisle-3.jpg holiday/1.jpg archive/2.jpg"),
        (empty, "photos/empty.jpg"),
        (page("A4 2027"), "label.png sheet.jpg"),
        (drawn(), "bottle-drawing.png"),
        (paste(empty, house((30, 60, 160)), (280, 140)), "table.jpg photos/table.jpg"),
    ):
        for name in names.split():
            save(folder / name, picture)
    truth = {
        "images": [{"id": 1, "file_name": "scenes/shelf.jpg", "width": 560, "height": 280}],
        "categories": [{"id": 1, "name": "tea"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": pasted_box(TEA, TEA_AT)}],
    }
    for name in "truth.json", "labels.json":
        (folder / name).write_text(json.dumps(truth))
    write_video(folder / "shelf.mp4", [np.roll(scene, 2 * step, axis=1) for step in range(4)])
    write_font(folder / "font.ttf")
    return folder


@pytest.fixture
def folder(stock, tmp_path, monkeypatch):
    shutil.copytree(stock, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
