"""COCO files as examples."""

import json
import shutil

import numpy as np
import pytest
from pycocotools import mask as rle

from findling.client import InputError
from findling.client.remote.messages import pack_examples
from findling.library.examples import gather
from findling.library.labelled import examples_of_coco
from findling.shared import pictures as reading
from tests.files import blank_tiff
from tests.library.toys import shelf, tile
from tests.pictures import save

TRIANGLE = [40, 20, 64, 20, 40, 38]


def box(place, category=1, image=1, **more):
    return {"image_id": image, "category_id": category, "bbox": [10 + 30 * place, 20, 24, 18], **more}


def write(path, annotations, *images):
    path.parent.mkdir(exist_ok=True)
    coco = {
        "images": [{"id": id, **image} for id, image in enumerate(images or [{"file_name": "a.png"}], 1)],
        "categories": [{"id": 1, "name": "mug"}, {"id": 2, "name": "thé"}],
        "annotations": annotations,
    }
    path.write_text(json.dumps(coco, ensure_ascii=False), encoding="utf-8-sig")
    return path


def test_boxes_polygons_and_runs_become_views(either, tmp_path):
    save(tmp_path / "images/day 1/a.png", shelf(0, 1, 2, 3))
    upper = np.zeros((60, 160), np.uint8, order="F")
    upper[20:38, 70:94] = np.tri(18, 24)
    runs = {"size": [60, 160], "counts": rle.encode(upper)["counts"].decode()}
    drawn = [box(0), box(1, segmentation=[TRIANGLE]), box(2, 2, segmentation=runs), box(3, iscrowd=1)]
    file = write(tmp_path / "annotations/train.json", drawn, {"file_name": "day 1\\a.png"})
    report = either.add("shop", examples_of_coco(file))
    assert report.added == (("mug", "day 1/a"), ("mug", "day 1/a (2)"), ("thé", "day 1/a"))
    whole, triangle, lower = either.views("shop")
    assert (whole.pixels == tile(0)).all()
    assert triangle.mask[2, 2]
    assert triangle.mask.mean() == pytest.approx(0.5, abs=0.06)
    assert (lower.pixels == (tile(2) * np.tri(18, 24, dtype=np.uint8)[..., None])[:, :18]).all()
    assert len(either.add("shop", examples_of_coco(file, [tmp_path / "images"])).unchanged) == 3


def test_a_photo_with_many_boxes_is_stored_sent_and_decoded_once(
    either, tmp_path, monkeypatch, folder_of_blobs
):
    photo = save(tmp_path / "a.png", shelf(*range(70)))
    examples, decoded = examples_of_coco(write(tmp_path / "a.json", list(map(box, range(70))))), []
    decode = reading.decode_file
    monkeypatch.setattr(reading, "decode_file", lambda *file: decoded.append(1) or decode(*file))
    assert len(either.add("shop", examples).added) == 70
    assert len(decoded) == len(list(folder_of_blobs.glob("files/*"))) == 1
    sent = [one.picture for batch in pack_examples(gather(examples), print) for one in batch]
    assert b"".join(sent) == photo.read_bytes()
    for derived in "enrolled", "models":
        shutil.rmtree(folder_of_blobs / derived)
    either.finder("shop")
    assert len(decoded) == 2


def test_a_missing_picture_or_a_useless_box_fails_alone(either, tmp_path):
    save(tmp_path / "a.png", shelf(0))
    drawn = [box(0), box(9), box(0, image=2), box(1, image=2)]
    file = write(tmp_path / "a.json", drawn, {"file_name": "a.png"}, {"file_name": "C:\\photos\\b.png"})
    report = either.add("shop", examples_of_coco(file))
    assert len(report.added) == 1
    assert [failure.reason.removeprefix(f"{tmp_path}/")[:46] for failure in report.failed] == [
        "a.png, the box 280,20,24,18: the box 280,20,24",
        "b.png: no such file or directory",
    ]


@pytest.mark.parametrize(
    ("drawn", "image", "message"),
    [
        ([], {"file_name": "a.png"}, "no box"),
        ([box(0)], {"file_name": "../b.png"}, "not found; give their folder"),
        (
            [box(0)],
            {"file_name": "a.png", "width": 60, "height": 70},
            "is 70x60 as displayed, but was labelled",
        ),
        ([box(0, segmentation=[[1, 2]])], {"file_name": "a.png"}, "annotations.0.segmentation"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, drawn, image, message):
    for name in "set/a.png", "b.png":
        save(tmp_path / name, shelf(0))
    with pytest.raises(InputError, match=message):
        examples_of_coco(write(tmp_path / "set/a.json", drawn, image))


def test_boxes_in_a_file_of_several_pages_must_say_which(tmp_path):
    (tmp_path / "a.tif").write_bytes(blank_tiff(2))
    with pytest.raises(InputError, match=r"a\.tif has several pages"):
        examples_of_coco(write(tmp_path / "labels.json", [box(0)], {"file_name": "a.tif"}))
    file = write(tmp_path / "labels.json", [box(0)], {"file_name": "a.tif", "page": 2})
    assert [example.picture.number for example in examples_of_coco(file)] == [2]
