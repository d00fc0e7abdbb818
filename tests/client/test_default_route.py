"""The API with the real stages."""

import pytest

from findling.client import Example, Finder, open_library
from tests import pictures


def test_a_catalog_finds_what_its_examples_find():
    tin, box = pictures.textured_object(1), pictures.textured_object(2)
    scene = pictures.paste(pictures.background(size=(400, 240)), tin, (100, 120), angle=30)
    scene = pictures.paste(scene, box, (290, 110), scale=1.2)
    examples = [Example(tin, "tin", "front"), Example(box, "box", "front")]
    direct = Finder(examples).find(scene)
    assert direct.counts() == {"tin": 1, "box": 1}
    assert direct.filter(object="tin").centers[0] == pytest.approx((100, 120), abs=1)
    with open_library() as library:
        for example in examples:
            library.add("shop", example)
    with open_library() as library:
        for stored in library.finder("shop").find_all([scene, scene]):
            assert stored.to_json()["detections"] == direct.to_json()["detections"]
