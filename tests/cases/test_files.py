"""The files that users bring. Each test is named for a situation, and runs through every interface."""

import csv
import json
import os
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
from PIL import Image

from findling.client import InputError, Page, open_library
from findling.shared.pictures import encode_png
from tests import files
from tests.cli.processes import FINDLING
from tests.pictures import background, paste, pasted_box, save, textured_object

SIZE = (240, 180)
TEA = textured_object(1)
PLACES = (80, 70), (160, 115)
HERE, THERE = (paste(background(1, SIZE), TEA, place) for place in PLACES)
EMPTY = background(2, SIZE)


@pytest.fixture(autouse=True)
def tea(working_folder):
    return save(Path("tea.png"), TEA)


def boxes(line):
    return [detection["box"] for detection in line["detections"]]


def at(*places):
    return [pytest.approx(list(pasted_box(TEA, place)), abs=1.5) for place in places]


def by_image(lines):
    return {Path(line["image"]).as_posix(): line.get("error") or boxes(line) for line in lines}


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def put(name, contents=b""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(contents)
    return name


def test_any_orientation_gives_coordinates_as_displayed(find, tea):
    for orientation in range(1, 9):
        put(f"turned/{orientation}.jpg", files.oriented(HERE, orientation, "JPEG"))
    for orientation in (2, 6):
        put(f"turned/{orientation}.avif", files.oriented(HERE, orientation, "AVIF"))
        put(f"turned/{orientation}.heic", files.heic(HERE, turns=orientation // 2))
    lines = find(put("turned.png", files.oriented(TEA, 6, "PNG")), "turned")
    assert [(line["width"], line["height"], boxes(line)) for line in lines] == [(*SIZE, at(PLACES[0]))] * 12
    assert [line["detections"][0]["angle"] for line in lines] == pytest.approx([0] * 12, abs=1)


def test_any_format_depth_and_colour_space_gives_the_same_detections(find, tea):
    image, bgr = Image.fromarray(HERE), HERE[..., ::-1] / 255
    copies = {
        f"plain.{s}": files.encoded(image, s)
        for s in ("jpg", "jp2", "png", "webp", "tif", "bmp", "gif", "avif")
    }
    copies |= {
        "plain.heic": files.heic(HERE),
        "cmyk.jpg": files.encoded(image.convert("CMYK"), "jpg"),
        "lab.tif": files.encoded(image.convert("LAB"), "tif"),
        "palette.png": files.encoded(image.quantize(), "png"),
        "16.png": cv2.imencode(".png", (bgr * 65535).astype(np.uint16))[1],
        "12 in 16.tif": cv2.imencode(".tif", (bgr * 4095).astype(np.uint16))[1],
        "float.tif": cv2.imencode(".tif", bgr.astype(np.float32))[1],
        "profile.png": files.with_profile(HERE),
    }
    lines = find(tea, *(put(name, contents) for name, contents in copies.items()))
    assert by_image(lines) == dict.fromkeys(copies, at(PLACES[0]))
    assert min(line["detections"][0]["score"] for line in lines) > 0.9


def test_one_bit_gives_the_same_detections(find):
    ink = HERE.mean(axis=2) > 128
    fax = files.encoded(Image.fromarray(ink), "tif", compression="group4")
    grey = ink * np.uint8(255)
    plain, one_bit = find(grey[25:115, 20:140], grey, put("fax.tif", fax))
    assert one_bit["detections"] == plain["detections"] != []


@pytest.mark.parametrize("suffix", ["tif", "pdf"])
def test_a_multi_page_file_gives_every_page(find, tea, suffix):
    name = put(f"scans/scan.{suffix}", files.paged([HERE, EMPTY, THERE], suffix, resolution=150))
    assert [(Path(line["image"]), line["page"], boxes(line)) for line in find(tea, "scans")] == [
        (Path(name), 1, at(PLACES[0])),
        (Path(name), 2, []),
        (Path(name), 3, at(PLACES[1])),
    ]


def test_a_pages_name_can_be_given_back_as_a_scene_or_an_example(command, tea):
    def found(*arguments):
        lines = map(json.loads, command(*arguments, "--json").stdout.splitlines())
        return [(line["image"], line.get("page"), boxes(line)) for line in lines]

    put("a.pdf", files.paged([EMPTY, THERE], "pdf"))
    save(Path("b#page=2"), HERE, format="PNG")
    there, here = ("a.pdf", 2, at(PLACES[1])), ("b#page=2", None, at(PLACES[0]))
    assert found("find", tea, "a.pdf#page=2", "b#page=2") == [there, here]
    assert found("find", tea, "a.pdf", "a.pdf#page=2") == [("a.pdf", 1, []), there]
    box = "--box", ",".join(map(str, found("find", tea, "a.pdf#page=2")[0][2][0]))
    assert found("find", "a.pdf#page=2", "b#page=2", *box) == [here]
    command("add", "page", "a.pdf#page=2", *box)
    assert found("detect", "page", "b#page=2") == [here]
    assert "a.pdf#page=3: there is no page 3" in command("find", tea, "a.pdf#page=3", status=2).stderr
    assert "one of the inputs" in command("find", "a.pdf#page=2", tea, "--csv", "a.pdf", status=2).stderr


def test_an_animation_gives_its_first_frame(find, tea):
    lines = find(tea, *(put(f"a.{s}", files.paged([HERE, THERE], s)) for s in ("gif", "png", "webp", "avif")))
    assert [("page" in line, boxes(line)) for line in lines] == [(False, at(PLACES[0]))] * 4


def test_pages_reach_every_output_and_come_back_as_truth(command, tea):
    scenes = put("in/a.pdf", files.paged([EMPTY, THERE], "pdf")), save(Path("in/b.png"), HERE)
    outputs = "--csv hits.csv --counts counts.csv --coco hits.json --draw drawn --labels labels --crops crops"
    command("add", "paged", tea)
    assert "a.pdf#page=2: 1 x tea" in command("detect", "paged", *scenes, *outputs.split()).stdout
    assert [(row[0][-5:], row[-1]) for row in rows("hits.csv")] == [
        ("image", "page"),
        ("a.pdf", "2"),
        ("b.png", ""),
    ]
    assert [row[1:] for row in rows("counts.csv")] == [
        ["page", "status", "tea"],
        ["1", "ok", "0"],
        ["2", "ok", "1"],
        ["", "ok", "1"],
    ]
    assert written("drawn") == ["a.pdf.page-1.jpg", "a.pdf.page-2.jpg", "b.png"]
    assert written("labels") == ["a.pdf.page-1.png", "a.pdf.page-2.png", "b.png"]
    assert written("crops") == ["a.pdf.page-2/1-tea.png", "b/1-tea.png"]
    assert [np.max(Image.open(f"labels/a.pdf.page-{page}.png")) for page in (1, 2)] == [0, 1]

    truth = json.loads(Path("hits.json").read_text())
    truth["annotations"].append({"image_id": 1, "category_id": 1, "bbox": [0, 0, 50, 50]})
    put("truth.json", json.dumps(truth).encode())
    marks = json.loads(
        command("evaluate", "paged", "truth.json", "in", "--json", "--report", "r.html").stdout
    )
    assert (marks["scenes"], marks["precision"], marks["recall"]) == (3, 1, 0.6667)
    assert "tea in a.pdf#page=1" in Path("r.html").read_text(encoding="utf-8")
    put("truth.json", json.dumps(truth).replace('"page"', '"leaf"').encode())
    assert 'give its image a "page"' in command("evaluate", "paged", "truth.json", "in", status=2).stderr


def test_a_job_has_a_scene_for_each_page(findling, server, tea):
    findling("add", "job", tea, "--server", server)
    scan = put("scan.tif", files.paged([EMPTY, THERE], "tif"))
    job = findling("submit", "job", scan, "--server", server).stdout.strip()
    lines = findling("results", job, "--json", "--draw", "out", "--server", server).stdout.splitlines()
    told = [(line["image"], line["page"], boxes(line)) for line in map(json.loads, lines)]
    assert told == [(scan, 1, []), (scan, 2, at(PLACES[1]))]
    assert written("out") == ["scan.tif.page-1.jpg", "scan.tif.page-2.jpg"]


@pytest.mark.parametrize("remote", [False, True])
def test_find_takes_one_page_and_never_drops_the_others(request, tea, remote):
    scan = files.paged([EMPTY, THERE], "pdf")
    with open_library(server=request.getfixturevalue("server") if remote else None) as library:
        finder = library.finder_of(tea)
        result = finder.find(Page(scan, 2))
        assert (result.page, result.boxes.tolist(), result.draw().size) == (2, at(PLACES[1]), SIZE)
        with pytest.raises(InputError, match="has 2 pages"):
            finder.find(scan)
        with pytest.raises(InputError, match="no page 3"):
            finder.find(Page(scan, 3))


def test_any_letters_and_extensions_work_in_paths_and_names(find, command):
    name = "thé 茶 🍵 [1] (2)"
    example, jpeg = save(Path(f"{name}.png"), TEA), files.encoded(Image.fromarray(HERE), "jpg")
    scenes = [put(f"{name}/{each}", jpeg) for each in (f"{name}.JPG", "none", "wrong.dat", "wrong.png")]
    lines = find(example, name, through=["python"])
    assert by_image(lines) == dict.fromkeys(sorted(scenes), at(PLACES[0]))
    printed = command("find", example, name, "--draw", "out").stdout
    assert [line for line in printed.splitlines() if ": " in line] == [
        f"{Path(s)}: 1 x {name}" for s in sorted(scenes)
    ]
    assert written("out") == ["none.jpg", f"{name}.JPG", "wrong.dat.jpg", "wrong.png"]


def test_a_cluttered_folder_gives_its_pictures_and_counts_the_rest(find, findling, tea):
    for name in (".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt", "deep/more.TXT", "README"):
        put(f"photos/{name}", b"litter")
    put("photos/a.png.bak", encode_png(HERE))
    save(Path("photos/a.png"), HERE)
    save(Path("photos/deep/er/b.png"), THERE)
    Path("photos/deep/loop").symlink_to(Path("photos").absolute())
    assert by_image(find(tea, "photos")) == {
        "photos/a.png": at(PLACES[0]),
        "photos/deep/er/b.png": at(PLACES[1]),
    }
    assert "Skipped 4 other files: 2 .txt, 1 no extension, 1 .bak" in findling("find", tea, "photos").stderr


def test_a_folder_with_no_picture_is_an_error(find, tea):
    put("photos/notes.txt")
    with pytest.raises(InputError, match=r"^photos: no pictures in this folder"):
        find(tea, "photos")


def test_two_files_of_one_name_are_kept_apart(find, command, tea):
    scenes = save(Path("mon/a.png"), HERE), save(Path("tue/a.png"), EMPTY), save(Path("tue/a.bmp"), THERE)
    expected = {"mon/a.png": at(PLACES[0]), "tue/a.png": [], "tue/a.bmp": at(PLACES[1])}
    assert by_image(find(tea, *scenes, through=["python"])) == expected
    printed = command("find", tea, *scenes, "--json", "--draw", "drawn", "--labels", "labels").stdout
    assert by_image(map(json.loads, printed.splitlines())) == expected
    assert written("drawn") == ["mon/a.png", "tue/a.bmp.jpg", "tue/a.png"]
    assert written("labels") == ["mon/a.png", "tue/a.bmp.png", "tue/a.png.png"]
    assert np.array_equal(Image.open("drawn/tue/a.png"), EMPTY)
    assert not np.array_equal(Image.open("drawn/mon/a.png"), HERE)


def test_one_bad_picture_among_many_costs_only_itself(find, findling, server, tea):
    scenes = [put("empty.jpg"), put("text.jpg", b"Dear all,"), "gone.jpg", save(Path("good.png"), HERE)]
    for suffix in ("jpg", "png", "webp", "tif", "pdf"):
        whole = (
            files.paged([HERE], suffix) if suffix == "pdf" else files.encoded(Image.fromarray(HERE), suffix)
        )
        scenes.append(put(f"cut.{suffix}", whole[: len(whole) // 2]))
    found = by_image(find(tea, *scenes))
    assert found.pop("good.png") == at(PLACES[0])
    assert [error.removeprefix(f"{name}: ").split(" (")[0] for name, error in found.items()] == [
        "the file is empty",
        "not a picture in a format that Findling reads",
        "no such file or directory",
        *["the picture is damaged or cut off"] * 5,
    ]
    for where in ([], ["--server", server]):
        assert (
            "findling: empty.jpg: the file is empty"
            in findling("find", tea, *scenes[:4], *where, status=3).stderr
        )


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_header_that_claims_too_many_pixels_is_refused(find, tea):
    """None of these holds the pixels that it claims, so decoding one would give another error."""
    claims = {
        "large.png": files.claiming(20_000, 15_000),
        "huge.png": files.claiming(90_000, 90_000),
        "huge.ppm": b"P6 90000 90000 255 ",
        "poster.pdf": files.blank_pdf(1, (14_000, 14_000)),
    }
    lines = find(tea, *(put(name, contents) for name, contents in claims.items()))
    assert [line["error"].endswith("the limit of 250 megapixels") for line in lines] == [True] * 4


@pytest.mark.parametrize("name", ["=1+1", "<b>x</b>", 'a,"b"', "../x"])
def test_an_objects_name_stays_text(command, tea, name):
    scene, catalog = save(Path("in/a.png"), HERE), f"names {name}"
    command("add", catalog, tea, "--object", name)
    outputs = "--csv out/a.csv --counts out/a.xlsx --coco out/a.json --draw out/drawn --crops out/crops"
    assert f"1 x {name}" in command("detect", catalog, scene, *outputs.split()).stdout
    assert rows("out/a.csv")[1][1] == ("'=1+1" if name == "=1+1" else name)
    heading = openpyxl.load_workbook("out/a.xlsx").active["C1"]
    assert (heading.value, heading.data_type) == (name, "s")
    command("evaluate", catalog, "out/a.json", "in", "--report", "out/a.html")
    assert "<b>x" not in Path("out/a.html").read_text(encoding="utf-8")
    assert [Path(file).parent.as_posix() for file in written(".")] == [
        "in",
        *["out"] * 4,
        "out/crops/a",
        "out/drawn",
        ".",
    ]


@pytest.mark.parametrize(
    "output",
    [
        "--draw in",
        "--labels in",
        "--crops .",
        "--csv in/../tea.png",
        "--coco link.json",
        "--coco mask.png",
        "--csv ca.pem --ca ca.pem",
    ],
)
def test_an_output_that_is_an_input_is_refused(command, tea, output):
    scenes = save(Path("in/in.png"), HERE), save(Path("in/1-tea.png"), HERE)
    os.link(scenes[0], "link.json")
    mask = save(Path("mask.png"), TEA[..., 3])
    put("ca.pem", b"certificates")
    before = {file: Path(file).read_bytes() for file in written(".")}
    refusal = command("find", tea, *scenes, "--mask", mask, *output.split(), status=2)
    assert "this output is one of the inputs" in refusal.stderr
    assert {file: Path(file).read_bytes() for file in written(".")} == before


@pytest.mark.parametrize(
    ("stop", "status"),
    [(lambda process: process.stdout.close(), 1), (lambda process: process.send_signal(signal.SIGINT), 130)],
    ids=["closed pipe", "Ctrl-C"],
)
@pytest.mark.parametrize("remote", [False, True], ids=["command", "server"])
def test_a_closed_pipe_or_ctrl_c_ends_quietly(request, findling, tea, remote, stop, status):
    where = ["--server", request.getfixturevalue("server")] if remote else []
    findling("add", "stopped", tea, *where)
    save(Path("in/0.png"), HERE)
    for number in range(1, 300):  # More results than a pipe holds, so it cannot finish first.
        os.link("in/0.png", f"in/{number}.png")
    arguments = [*FINDLING, "detect", "stopped", "in", "--json", *where]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert boxes(json.loads(process.stdout.readline())) == at(PLACES[0])
        stop(process)
        assert [line for line in process.stderr if line.strip() and not line.startswith("Compiling")] == []
    assert process.returncode == status
    assert "1 x tea" in findling("detect", "stopped", "in/0.png", *where).stdout
