"""`--explain` and `inspect`, on this machine and through a server alike."""

import json
from pathlib import Path

import pytest
from PIL import Image

from findling.client import Finder
from tests.pictures import background, paste, save, textured_object

TEA = textured_object(1)


@pytest.fixture(autouse=True)
def pictures(working_folder):
    save(Path("tea.png"), TEA)
    save(Path("scene.png"), paste(background(1, (320, 240)), TEA, (100, 90)))


def test_every_interface_gives_the_same_explanation(findling, server):
    expected = Finder("tea.png").find("scene.png", explain=True, min_score=1).explanation
    for where in ([], ["--server", server]):
        options = "--json", "--explain-to", "why", "--min-score", 1
        told = json.loads(findling("find", "tea.png", "scene.png", *options, *where).stdout)["explanation"]
        assert [Path(one.pop("picture")).read_bytes() for one in told["candidates"]] == list(
            expected.pictures
        )
        assert told == json.loads(json.dumps(expected.to_json()))


def test_the_text_has_the_evidence_and_a_name_stays_in_the_folder(command):
    command("add", "explained", "tea.png", "--object", "../../x")
    text = command("detect", "explained", "scene.png", "--explain-to", "why").stdout
    command("remove", "explained")
    picture = Path("why/scene.png.explained/01-x.png")
    assert all(
        words in text for words in ("1. ../../x at ", ": reported", "threshold", "for  ", str(picture))
    )
    assert Image.open(picture).width > 2 * Image.open(picture).height  # It has the view beside the scene.
    assert {file.parent for file in Path().rglob("*x.png")} == {picture.parent}


def test_pictures_go_to_a_new_folder_unless_one_is_named(findling, monkeypatch, tmp_path_factory):
    monkeypatch.setattr("tempfile.tempdir", str(temporary := tmp_path_factory.mktemp("temporary")))
    line = json.loads(findling("find", "tea.png", "scene.png", "--explain", "--json").stdout)
    assert Path(line["explanation"]["candidates"][0]["picture"]) in temporary.rglob("*.png")


def test_no_picture_overwrites_an_input(findling):
    example = save(Path("why/scene.png.explained/01-tea.png"), TEA)
    before = example.read_bytes()
    refusal = findling("find", example, "scene.png", "--object", "tea", "--explain-to", "why", status=2)
    assert "one of the inputs" in refusal.stderr
    assert example.read_bytes() == before


def test_a_scene_that_fails_costs_no_other_its_explanation(command):
    Path("bad.png").write_bytes(b"no picture")
    outcome = command("find", "tea.png", "bad.png", "scene.png", "--explain-to", "why", "--json", status=3)
    bad, good = map(json.loads, outcome.stdout.splitlines())
    assert bad["error"].startswith("bad.png: not a picture")
    assert good["explanation"]["candidates"][0]["verdict"] == "reported"


def test_inspect_runs_any_preset_and_writes_its_layers(command):
    outcome = command("inspect", "tea.png", "scene.png", "--preset", "mascot", "--to", "seen", "--json")
    line = json.loads(outcome.stdout)
    assert [timing["implementation"] for timing in line["timings"]] == ["mascot", "mascot", "none"]
    assert [Image.open(layer["picture"]).size for layer in line["layers"]] == [(1280, 960)] * 5
