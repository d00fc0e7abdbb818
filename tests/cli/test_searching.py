import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from pycocotools.coco import COCO

from findling.cli.run import describe
from findling.client import Result
from findling.shared.products import RunnerUp
from tests.library.toys import detection
from tests.pictures import flat, save

TEA = "objects/tea.png"


def lines(outcome):
    return [json.loads(line) for line in outcome.stdout.splitlines()]


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_json_has_a_line_for_each_scene_in_order(findling):
    a, b, c = lines(findling("find", TEA, "scenes", "--json"))
    assert [(line["image"], len(line["detections"])) for line in (a, b, c)] == [
        ("scenes/a.png", 2),
        ("scenes/b.png", 1),
        ("scenes/c.png", 0),
    ]
    assert (b["width"], b["height"], b["detections"][0]["object"]) == (320, 240, "tea")
    assert b["detections"][0]["box"] == pytest.approx([20, 25, 120, 90], abs=2)


def test_the_table_counts_each_scene_and_all(findling):
    table = findling("find", "objects", "scenes").stdout
    assert [line for line in table.splitlines() if line[:1].strip()] == [
        "scenes/a.png: 2 x tea",
        "scenes/b.png: 1 x soap, 1 x tea",
        "scenes/c.png: nothing found",
        "4 detections in 3 scenes",
    ]


def test_a_scene_comes_from_stdin(findling):
    (line,) = lines(
        findling("find", TEA, "-", "--json", "--draw", "out", stdin=Path("scenes/a.png").read_bytes())
    )
    assert (line["image"], len(line["detections"])) == ("-", 2)
    assert Path("out/stdin.png").exists()


@pytest.mark.parametrize("marking", [("--box", "20,25,120,90"), ("--mask", "mask.png")])
def test_an_example_is_marked_in_a_whole_photo(findling, marking):
    save(Path("mask.png"), np.pad(np.ones((90, 120), bool), ((25, 125), (20, 180))))
    (line,) = lines(findling("find", "scenes/b.png", "scenes/a.png", *marking, "--object", "box", "--json"))
    found = sorted((d["center"], d["object"]) for d in line["detections"])
    assert found == [(pytest.approx([80, 70], abs=2), "box"), (pytest.approx([230, 160], abs=2), "box")]


@pytest.mark.parametrize(("expected", "status"), [("2", 0), ("1:3", 0), ("2:", 0), (":1", 4), ("3", 4)])
def test_a_count_is_expected(findling, expected, status):
    outcome = findling("find", TEA, "scenes/a.png", "--expect", expected, status=status)
    assert ("scenes/a.png: found 2, expected" in outcome.stderr) == bool(status)


def test_bad_files_cost_only_themselves(findling):
    Path("scenes/b.png").write_bytes(b"")
    Path("scenes/notes.txt").touch()
    Path("empty").mkdir()
    outcome = findling("find", TEA, "scenes", "gone.jpg", "empty", "--json", "--expect", "0:2", status=3)
    assert ["error" in line for line in lines(outcome)] == [False, True, False, True]
    assert outcome.stderr.splitlines()[-4:] == [
        "findling: empty: no pictures in this folder",
        "Skipped 1 other file: 1 .txt",
        "findling: scenes/b.png: the file is empty",
        "findling: gone.jpg: no such file or directory",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.png", "scenes"], "gone.png: no such file"),
        ([TEA, "gone.png"], "gone.png: no such file"),
        (["blank.png", "scenes"], "blank.png: the example is blank"),
        (["objects", "scenes", "--box", "0,0,9,9"], "mark one picture, not 2"),
        ([TEA, "scenes", "--box", "1,2,3"], "such as 40,25,120,80"),
        ([TEA, "scenes", "--expect", "5:2"], "smaller count first"),
        ([TEA, "scenes", "--min-score", "50"], "--min-score"),
        ([TEA, "scenes", "--counts", "counts.ods"], "writes .csv or .xlsx"),
        ([TEA, "scenes", "--draw", "scenes"], "scenes/a.png: this output is one of the inputs"),
        ([TEA, "scenes", "--csv", "scenes/../objects/tea.png"], "this output is one of the inputs"),
        ([TEA, "scenes", "--csv", "x.csv", "--counts", "x.csv"], "two outputs would share this file"),
        ([TEA, "scenes", "--csv", "objects"], "objects: a folder, not a file"),
        ([TEA, "scenes", "--draw", "blank.png"], "blank.png: a file, not a folder"),
    ],
)
def test_bad_input_is_refused_and_changes_no_file(findling, arguments, message):
    save(Path("blank.png"), flat())
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert message in findling("find", *arguments, status=2).stderr
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_an_unforeseen_fault_is_one_line(findling, monkeypatch):
    monkeypatch.setattr("findling.cli.run.describe", lambda _: 1 / 0)
    assert "findling: unexpected ZeroDivisionError" in findling("find", TEA, "scenes", status=1).stderr


def test_csv_and_coco_hold_every_detection(findling):
    findling("find", "objects", "scenes", "--csv", "new/hits.csv", "--coco", "new/hits.json")
    header, *hits = rows("new/hits.csv")
    assert header[:8] == ["image", "object", "view", "score", "x", "y", "width", "height"]
    assert sorted((hit[0][-5:], hit[1]) for hit in hits) == [
        ("a.png", "tea"),
        ("a.png", "tea"),
        ("b.png", "soap"),
        ("b.png", "tea"),
    ]
    coco = COCO("new/hits.json")
    (soap,) = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["soap"])))
    assert (len(coco.imgs), len(coco.anns), coco.imgs[soap["image_id"]]["file_name"]) == (
        3,
        4,
        "scenes/b.png",
    )
    assert soap["area"] == pytest.approx(120 * 90, rel=0.15)


def test_counts_keep_names_as_text_and_failures_blank(findling):
    Path("objects/tea.png").rename("objects/0042.png")
    Path("objects/soap").rename("objects/=1+1")
    Path("scenes/c.png").write_bytes(b"")
    for file in ("counts.csv", "counts.xlsx"):
        findling("find", "objects", "scenes", "--counts", file, status=3)
    sheet = openpyxl.load_workbook("counts.xlsx").active
    assert list(sheet.values) == [
        ("image", "status", "0042", "=1+1"),
        ("scenes/a.png", "ok", 2, 0),
        ("scenes/b.png", "ok", 1, 1),
        ("scenes/c.png", "failed: the file is empty", None, None),
    ]
    assert {cell.data_type for cell in sheet[1]} == {"s"}
    assert rows("counts.csv")[::3] == [
        ["image", "status", "0042", "'=1+1"],
        ["scenes/c.png", "failed: the file is empty", "", ""],
    ]


def test_the_table_remarks_on_mirror_images_and_near_ties():
    plain = detection("tea", (10, 20, 30, 40))
    tie = replace(plain, mirrored=True, ambiguous=True, runner_up=RunnerUp("decaf", 0.4))
    lines = describe(Result("a.png", 200, 100, detections=(plain, tie, replace(plain, ambiguous=True))))
    assert [line.partition("%")[2].strip() for line in lines[2:]] == [
        "",
        "mirrored, may be decaf",
        "may be a look-alike",
    ]
