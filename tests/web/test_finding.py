"""Searches over HTTP, beside the command's."""

import io
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from findling.shared.pictures import encode_png
from tests.tools import program
from tests.web.forms import lines, post, shelf, tile

TEA, SOAP = Path("objects/tea.png"), Path("objects/soap/front.png")


def picture(response):
    return Image.open(io.BytesIO(response.content))


def test_curl_gets_the_line_that_the_command_prints(http, findling, monkeypatch):
    findling("add", "shop", "objects")
    monkeypatch.chdir("scenes")
    command = [program("curl"), "--noproxy", "*", "-F", "catalog=shop", "-F", "scene=@b.png"]
    answer = subprocess.run([*command, str(http.base_url.join("/v1/detect"))], capture_output=True, text=True)
    (line,) = lines(answer.stdout)
    assert [line] == lines(findling("detect", "shop", "b.png", "--json").stdout)
    assert sorted(found["object"] for found in line["detections"]) == ["soap", "tea"]


def test_pages_a_broken_file_and_options_give_what_the_command_does(http, findling):
    first, second = (Image.open(f"scenes/{name}.png") for name in "ac")
    first.save("scan.tif", save_all=True, append_images=[second])
    Path("broken.png").write_text("no picture")
    options = ["--angle", "80:100", "--region", "160,0,160,240", "--json"]
    expected = lines(findling("find", TEA, "scan.tif", "broken.png", *options, status=3).stdout)
    fields = {"example": TEA, "angle": "80:100", "region": "160,0,160,240"}
    assert lines(post(http, "find", scene=[Path("scan.tif"), Path("broken.png")], **fields).text) == expected
    assert [(line.get("page"), len(line.get("detections", "?"))) for line in expected[:2]] == [(1, 1), (2, 0)]
    assert lines(post(http, "find", scene=Path("scan.tif"), page=2, **fields).text) == expected[1:2]


def test_only_some_examples_need_a_mask(toy):
    left = np.zeros((18, 24), bool)
    left[:, :12] = True
    masks = [("none", b""), ("left.png", encode_png(left))]
    found = post(toy, "find", scene=shelf(1, 2), example=[tile(1), tile(2)], mask=masks).json()["detections"]
    assert [one["box"][2] for one in found] == [24, 12]


def test_each_example_has_its_own_name_and_box(toy):
    fields = {"example": [tile(1), shelf(3, 2)], "object": ["one", "two"], "box": ["", "40,20,24,18"]}
    found = post(toy, "find", scene=shelf(2, 3, 1), **fields).json()["detections"]
    assert [(one["object"], one["box"][0]) for one in found] == [("two", 10), ("one", 70)]


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"example": []}, 400, "give either a catalog or some examples"),
        ({"example": [], "catalog": "absent"}, 404, "there is no catalog named 'absent'"),
        ({"scene": "shelf.png"}, 400, "scene must be a file, which curl sends with -F scene=@FILE"),
        ({"scene": []}, 400, "scene: field required"),
        ({"scene": ("a.png", b"")}, 400, "a.png: the file is empty"),
        ({"example": ("b.png", b"text")}, 400, "b.png: not a picture"),
        ({"minscore": 0.2}, 400, "there is no field named 'minscore'"),
        ({"min_score": "nan"}, 400, "the minimum score must be from 0 to 1"),
        ({"scale": "1-2"}, 400, "scale must be a number, or a range"),
        ({"box": "1,2,3"}, 400, "'1,2,3' must be x, y, width and height"),
        ({"object": ["a", "b"]}, 400, "give object once, or for each"),
        ({"objects": "tile"}, 404, "the nearest names: 'tile1'"),
        ({"mask": ("mask.png", b"")}, 400, "the file is empty"),
        ({"page": 2}, 400, "shelf.png: the file has no page 2"),
    ],
)
def test_a_bad_request_is_told_its_cause(toy, fields, status, message):
    response = post(toy, "find", status, **{"example": tile(1), "scene": shelf(1)} | fields)
    assert message in response.json()["error"]


def test_a_collection_of_this_machine_is_searched_whatever_its_files_are_called(http, findling):
    Path("scenes/b.png").rename(odd := Path(os.fsdecode(b"scenes/caf\xe9.png")))
    findling("index", "photos", "scenes")
    (hit,) = post(http, "search", collection="photos", example=SOAP).json()["hits"]
    id = hit.pop("id")
    assert [hit | {"elapsed_ms": 0}] == lines(findling("search", "photos", SOAP, "--json").stdout)
    fetch = partial(http.get, "/v1/collections/picture")
    assert fetch(params={"collection": "photos", "id": id}).content == odd.read_bytes()
    for other, status in (bytes(TEA.absolute()).hex(), 404), ("tea", 400):
        assert fetch(params={"collection": "photos", "id": other}).status_code == status


def test_a_preview_is_upright_and_tells_its_own_size(toy):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (5000, 100)).save("turned.jpg", exif=exif)
    response = post(toy, "preview", picture=Path("turned.jpg"))
    assert (response.headers["Findling-Size"], picture(response).size) == ("100x5000", (82, 4096))


def test_a_mask_shows_what_is_taken_for_the_object(toy):
    opaque = np.array(Image.open(TEA))[..., 3] > 0
    assert np.array_equal(picture(post(toy, "mask", example=TEA)), opaque)
    scene = {"example": Path("scenes/b.png"), "box": "10,15,140,110"}
    assert np.count_nonzero(picture(post(toy, "mask", **scene))) == 140 * 110
    assert np.count_nonzero(picture(post(toy, "mask", grabcut=True, **scene))) == pytest.approx(
        opaque.sum(), 0.2
    )


@pytest.mark.parametrize(("preset", "layer"), [("", "graph"), ("memori", "region-graph")])
def test_an_inspection_has_layers_candidates_and_times(http, preset, layer):
    found = post(http, "inspect", example=[TEA, SOAP], scene=Path("scenes/b.png"), preset=preset).json()
    assert layer in [one["name"] for one in found["layers"]]
    assert all(one["picture"].startswith("data:image/png;base64,iVBOR") for one in found["layers"])
    assert len(found["candidates"]) >= len(found["detections"]) >= (0 if preset else 2)
    assert found["timings"][-1]["stage"] == "verification"
