import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as rle

from findling.shared.coco import Instance, TrueScene, locate, read_truth
from findling.shared.errors import InputError
from findling.shared.segmentations import Segmentation
from tests.cli.test_evaluation import TRUTH, write


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_truth_is_read_as_other_tools_save_it(encoding):
    truth = {
        "images": [{"id": "7", "file_name": "a.png", "width": 320.0, "height": "240"}],
        "categories": [{"id": 1, "name": 42}],
        "annotations": [{"image_id": 7, "category_id": "1", "bbox": ["1", 2, 3, 4.5], "iscrowd": None}],
    }
    expected = TrueScene("a.png", (320, 240), [Instance("42", (1, 2, 3, 4.5))])
    assert read_truth(write(truth, encoding)) == [expected]


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ([], "it needs images, categories and annotations"),
        (TRUTH | {"categories": []}, "annotations.0: no category has the id 1"),
        (TRUTH | {"images": [{"id": 0, "file_name": name} for name in "ab"]}, "two images have the id 0"),
        (TRUTH | {"annotations": [{"image_id": 0, "category_id": 1}]}, "annotations.0.bbox: field required"),
    ],
)
def test_bad_truth_is_refused_with_the_place(truth, message):
    with pytest.raises(InputError, match=f"^truth.json: .*{message}"):
        read_truth(write(truth))


def test_images_are_located_by_how_their_paths_end():
    files = [Path("s/mon/x.jpg"), Path("s/tue/x.jpg"), Path("s/y.jpg"), Path("s/tue/y.jpg")]
    names = [r"C:\Photos\tue\X.JPG", "y.jpg", "z.jpg"]
    assert locate([TrueScene(name, None) for name in names], files) == [files[1], files[2], None]
    with pytest.raises(InputError, match="could be"):
        locate([TrueScene("x.jpg", None)], files)


def test_a_file_from_windows_finds_its_pictures_on_any_machine():
    truth = TRUTH | {"images": [{"id": n, "file_name": f"C:\\new\\thé {n}.png"} for n in range(3)]}
    Path("truth.json").write_text(
        json.dumps(truth, indent=1, ensure_ascii=False), "utf-8-sig", newline="\r\n"
    )
    files = [Path(f"new/the\u0301 {n}.PNG") for n in range(3)]
    assert locate(read_truth(Path("truth.json")), files) == files


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "the file is empty"),
        ('{\n"name": "thé"}'.encode("cp1252"), "line 2: not UTF-8"),
        ("{\n“images”: []}".encode(), r"line 2, column 1: .* at '\\u201cimages"),
        (rb'{"file_name": "C:\Photos"}', "line 1, column 18: .*write a path with /"),
        (
            rb'{"images": [{"id": 1, "file_name": "photos\test.png"}]}',
            "images.0.file_name: .* lone backslash",
        ),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=["empty", "ANSI", "curly quotes", "bad escape", "unmeant escape", "deep"],
)
def test_a_mistyped_file_is_refused_with_the_place_and_the_cause(contents, message):
    Path("truth.json").write_bytes(contents)
    with pytest.raises(InputError, match=f"^truth.json: .*{message}"):
        read_truth(Path("truth.json"))


@given(arrays(np.bool_, array_shapes(min_dims=2, max_dims=2, max_side=60)))
def test_compressed_runs_give_the_mask_that_pycocotools_wrote(mask):
    written = rle.encode(np.asfortranarray(mask, np.uint8))
    outline = Segmentation(written | {"counts": written["counts"].decode()}, "here")
    np.testing.assert_array_equal(outline.mask(*mask.shape[::-1]), mask, strict=True)


@pytest.mark.parametrize("written", [[[1, 0, 3, 0, 3, 2, 1, 2]], {"size": [3, 4], "counts": [3, 2, 1, 2, 4]}])
def test_polygons_and_plain_runs_give_their_mask(written):
    (scene, *_) = read_truth(
        write(TRUTH | {"annotations": [TRUTH["annotations"][0] | {"segmentation": written}]})
    )
    assert scene.instances[0].segmentation.mask(4, 3).tolist() == [[0, 1, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"size": [3, 4], "counts": [3, 200]}, "do not add up"),
        ({"size": [4, 3], "counts": [12]}, "for a picture of 3x4, not 4x3"),
        ([[0, 0, 1e12, 0, 0, 1]], "far outside"),
        ([[0, 0, 1, 1]], "three corners"),
        ([[0, 0, 1]], "must be polygons"),
    ],
)
def test_a_wrong_outline_is_refused_with_the_place(written, message):
    with pytest.raises(InputError, match=f"^here.segmentation: .*{message}"):
        Segmentation(written, "here").mask(4, 3)
