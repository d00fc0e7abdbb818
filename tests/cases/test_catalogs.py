"""Keeping catalogs with the default recogniser, on this machine and through a server."""

import json
import uuid
from pathlib import Path

import cv2
import pytest

from tests.pictures import background, paste, save, textured_object


@pytest.fixture
def shop():
    """A name of its own, since the server is shared."""
    return uuid.uuid4().hex


def packet(word):
    picture = textured_object(5, (150, 110))
    cv2.rectangle(picture, (45, 40), (105, 70), (255, 255, 255, 255), -1)
    return cv2.putText(picture, word, (52, 64), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0, 255), 2)


def hits(command, catalog, *scenes):
    lines = map(json.loads, command("detect", catalog, *scenes, "--json").stdout.splitlines())
    return [[(one["object"], round(one["center"][0], -1)) for one in line["detections"]] for line in lines]


def test_a_negative_takes_the_look_alikes_hit_and_leaves_the_true_one(command, shop):
    true, fake, behind = packet("250"), packet("750"), background(1, (420, 200))
    alone = save(Path("alone.png"), paste(behind, fake, (300, 100), 0.9, 20))
    both = save(Path("both.png"), paste(paste(behind, fake, (300, 100), 0.9, 20), true, (100, 100), 1.1, -10))
    command("add", shop, save(Path("true/front.png"), true), "--object", "tea")
    assert hits(command, shop, alone, "--min-score=0.05", "--max=1") == [[("tea", 300)]]
    added = command("add", shop, save(Path("fake/front.png"), fake), "--object", "tea", "--negative")
    assert (added.stdout, added.stderr) == (f"{shop}: 1 negative added\n", "")
    assert hits(command, shop, alone, both) == [[], [("tea", 100)]]
    assert [json.loads(line) for line in command("list", shop, "--json").stdout.splitlines()] == [
        {"name": "tea", "views": ["front"]},
        {"name": "tea", "views": ["front"], "negative": True},
    ]
    command("remove", shop, "tea", "--negative")
    assert hits(command, shop, alone, "--min-score=0.05", "--max=1") == [[("tea", 300)]]


def test_labelled_boxes_are_added_exported_and_imported(command, shop):
    scene = save(Path("a.png"), paste(background(2, (300, 200)), textured_object(1), (100, 100)))
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "tea"}, {"id": 2, "name": "crumb"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [40, 55, 120, 90]},
            {"image_id": 1, "category_id": 2, "bbox": [250, 20, 12, 10]},
        ],
    }
    Path("labels.json").write_text(json.dumps(coco))
    assert command("add", shop, "labels.json").stderr.startswith("Warning: crumb/a is tiny")
    command("remove", shop, "crumb", "--view", "a")
    command("export", shop, "a.png", status=2)
    command("export", shop, "shop.findling")
    command("remove", shop)
    assert command("import", "shop.findling").stdout == f"{shop}: imported 1 object with 1 view\n"
    command("import", f"{shop}-2", "shop.findling")
    assert hits(command, f"{shop}-2", scene) == [[("tea", 100)]]
