"""A pile of objects, taken apart."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from tests.pictures import background, flat, paste, save, textured_object

SIZE = (420, 260)
# From the bottom of the pile up. The last lies apart.
PILE = {
    "tea": ((110, 100), 1, 10),
    "soap": ((195, 135), 1, -25),
    "rice": ((270, 175), 1, 50),
    "salt": ((350, 55), 0.9, 0),
}


def test_a_pile_is_taken_apart(command):
    scene, truth = background(1, SIZE), np.zeros(SIZE[::-1], "U4")
    for seed, (name, pose) in enumerate(PILE.items(), 1):
        object = textured_object(seed)
        save(Path(f"objects/{name}.png"), object)
        scene = paste(scene, object, *pose)
        truth[paste(flat((0, 0, 0), SIZE), object[..., [3, 3, 3, 3]], *pose)[..., 0] > 127] = name
    outputs = "--json", "--labels", "labels", "--crops", "crops"
    found = json.loads(command("find", "objects", save(Path("pile.png"), scene), *outputs).stdout)[
        "detections"
    ]
    names = [detection["object"] for detection in found]
    hides = {detection["object"]: [names[index] for index in detection["hides"]] for detection in found}
    assert hides == {"tea": [], "soap": ["tea"], "rice": ["soap"], "salt": []}
    labelled = np.array(["", *names])[np.array(Image.open("labels/pile.png"))]
    for number, name in enumerate(names, 1):
        assert np.sum((labelled == name) & (truth == name)) > 0.9 * np.sum(
            (labelled == name) | (truth == name)
        )
        crop = np.array(Image.open(f"crops/pile/{number}-{name}.png"))
        assert np.array_equal(crop[crop[..., 3] > 0][:, :3], scene[labelled == name])
