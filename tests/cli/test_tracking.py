import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from findling.library.tracking.video import Video
from findling.pipeline.routes import DEFAULT_ROUTE
from tests.gateway.conftest import gateway_on_threads
from tests.pictures import pasted_box, save
from tests.tracking.films import TEA, shot, write_video

PATH = [(TEA, (60 + 8 * n, 100)) for n in range(7)]
TIMES = [0, 40, 80, 130, 160, 200, 250]
BOX = ",".join(map(str, pasted_box(*PATH[0])))


@pytest.fixture(autouse=True)
def video(pictures):
    """As a phone saves it: on its side, and with uneven times."""
    save(Path("tea.png"), TEA)
    save(Path("01.png"), TEA)
    write_video("v.mp4", [np.rot90(shot(placed), -1) for placed in PATH], TIMES, turn=90)


def assert_follows(outcome, object):
    lines = list(map(json.loads, outcome.stdout.splitlines()))
    assert [(line["frame"], round(1000 * line["time"])) for line in lines] == list(enumerate(TIMES))
    for line, placed in zip(lines, PATH, strict=True):
        (found,) = line["detections"]
        assert (line["width"], found["track"], found["object"], found["state"]) == (320, 1, object, "seen")
        assert found["box"] == pytest.approx(pasted_box(*placed), abs=3)


def test_the_target_is_an_example_a_catalog_or_a_box(findling):
    assert_follows(findling("track", "tea.png", "v.mp4", "--json"), "tea")
    assert_follows(findling("track", "tea.png", "v.mp4", "--json", "--object", "cup"), "cup")
    findling("add", "shop", "tea.png")
    assert_follows(findling("track", "shop", "v.mp4", "--json"), "tea")
    piped = Path("v.mp4").read_bytes()
    assert_follows(findling("track", "-", "--box", BOX, "--object", "cup", "--json", stdin=piped), "cup")


@pytest.mark.parametrize(("command", "scene"), [("track", "v.mp4"), ("inspect", "scenes/b.png")])
def test_a_bare_name_is_a_catalogs_before_it_is_a_folders(findling, command, scene):
    assert "tea" in findling(command, "objects", scene).stdout
    findling("add", "objects", "objects/tea.png", "tea.png", "--object", "tisane")
    outcome = findling(command, "objects", scene)
    assert "tisane" in outcome.stdout
    assert "Using the catalog objects" in outcome.stderr
    assert "tisane" not in findling(command, "./objects", scene).stdout


def test_a_server_finds_while_this_machine_follows(findling):
    with gateway_on_threads(DEFAULT_ROUTE) as address:
        assert_follows(findling("track", "tea.png", "v.mp4", "--json", "--server", address), "tea")
        assert_follows(findling("track", "v.mp4", "--box", BOX, "--json", "--server", address), "object")


def test_events_a_table_for_motchallenge_and_a_video_are_written(findling):
    said = findling("track", "v.mp4", "--box", BOX, "--mot", "out/t.txt", "--draw", "out/t.mp4").stdout
    assert said.startswith("frame 0 (0.00 s): object #1 found at 28,76,64,48\n1 track in 7 frames\n")
    rows = np.loadtxt("out/t.txt", delimiter=",")
    assert rows[0] == pytest.approx([1, 1, 29, 77, 64, 48, 1, -1, -1, -1], abs=0.01)
    assert rows[:, 0].tolist() == [1, 2, 3, 4, 5, 6, 7]
    with Video("out/t.mp4") as drawn:
        stills = list(drawn)
    assert [round(1000 * still.time) for still in stills] == TIMES
    changed = np.abs(stills[-1].pixels.astype(int) - shot(PATH[-1])).max(axis=2) > 60
    assert changed[:, 70:200].sum() > 300 > 10 * changed[:, 200:].sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("v.mp4", "or only a --box"),
        ("tea.png v.mp4 v.mp4", "one video"),
        ("tea.png absent.mp4", "absent.mp4: no such file"),
        ("absent.png v.mp4", "absent.png: no such file"),
        ("v.mp4 --box 400,0,20,20 --mot new.txt", "covers nothing"),
        ("tea.png v.mp4 --draw v.mp4", "one of the inputs"),
        ("tea.png v.mp4 --mot tea.png", "one of the inputs"),
        ("tea.png %02d.png --mot 01.png", "one of the inputs"),
        ("tea.png scenes", "a folder, not a video"),
        ("tea.png v.mp4 --draw folder", "writes a video"),
    ],
)
def test_mistakes_are_named_and_touch_no_file(findling, arguments, message):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert message in findling("track", *arguments.split(), status=2).stderr
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_a_file_that_comes_on_stdin_is_not_overwritten():
    command = [sys.executable, "-m", "findling.cli", "track", "tea.png", "-", "--draw", "v.mp4"]
    with Path("v.mp4").open("rb") as file:
        assert b"one of the inputs" in subprocess.run(command, stdin=file, capture_output=True).stderr
