import json
from pathlib import Path

import pytest

from tests.cli.conftest import findling  # noqa: F401 - A fixture.
from tests.collections.album import TIN, make_album
from tests.pictures import save


@pytest.fixture
def run(findling, digests, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "tin.png", TIN.picture)
    make_album(tmp_path / "album/a", [2, 3])
    make_album(tmp_path / "album/b", [4, 17])
    assert findling("index", "photos", "album").stdout == "photos: 4 files indexed\n"
    return findling


def parsed(outcome):
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def test_search_prints_only_the_hits_and_writes_the_usual_outputs(run):
    outcome = run(
        "search", "photos", "tin.png", "--json", "--draw", "out", "--csv", "hits.csv", "--expect", "2"
    )
    assert sorted(Path(line["image"]).name for line in parsed(outcome)) == ["17.jpg", "3.jpg"]
    assert sorted(file.name for file in Path("out").rglob("*.jpg")) == [
        "17.jpg",
        "3.jpg",
        "contact-sheet.jpg",
    ]
    assert len(Path("hits.csv").read_text().splitlines()) == 3
    assert "stopped early" not in outcome.stderr
    run("search", "photos", "tin.png", "--expect", "3", status=4)


def test_counts_name_the_object_even_with_no_hit(run):
    run("add", "shop", "tin.png")
    for target in ["tin.png"], ["--catalog", "shop"]:
        run("search", "photos", *target, "--region", "0,0,1,1", "--counts", "counts.csv")
        assert Path("counts.csv").read_text("utf-8-sig") == "image,status,tin\n"


def test_search_takes_a_box_or_a_catalog(run):
    assert len(parsed(run("search", "photos", "album/a/3.jpg", "--box", "30,35,120,90", "--json"))) == 2
    run("add", "shop", "tin.png")
    outcome = run("search", "photos", "--catalog", "shop", "--object", "tin", "--top", "1", "--json")
    assert (len(parsed(outcome)), "stopped early" in outcome.stderr) == (1, True)
    run("search", "photos", status=2)


def test_files_out_of_reach_are_listed_as_unverified(run):
    Path("album/b").rename("gone")
    hit, *others = parsed(run("search", "photos", "tin.png", "--json", status=3))
    assert Path(hit["image"]).name == "3.jpg"
    assert [line["unverified"] and "unverified" in line["error"] for line in others] == [True, True]


def test_no_output_replaces_a_picture_of_the_collection(run):
    save(Path("album/a/contact-sheet.jpg"), TIN.picture[:9, :9, :3])
    run("index", "photos", "album")
    for output in ["--draw", "album"], ["--draw", "album/a"], ["--csv", "album/b/4.jpg"]:
        assert "one of the inputs" in run("search", "photos", "tin.png", *output, status=2).stderr


def test_collections_are_listed_and_forgotten(run):
    Path("album/a/5.jpg").write_text("no picture")
    assert "5.jpg" in run("index", "photos", "album", status=3).stderr
    assert run("forget", "photos", "album/b").stdout == "photos: 2 files forgotten\n"
    assert [(line["name"], line["pictures"]) for line in parsed(run("collections", "--json"))] == [
        ("photos", 2)
    ]
    run("forget", "photos", "album")
    assert run("search", "photos", "tin.png").stdout == ""
    run("forget", "photos")
    run("search", "photos", "tin.png", status=2)
