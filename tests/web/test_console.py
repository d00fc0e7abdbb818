"""The console's main paths, in headless Chromium."""

import base64
import csv
import io
import json
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from findling.cli.exports import DETECTION_COLUMNS
from findling.library.rle import encode_mask
from findling.shared.products import Mask
from tests.calibration import tally
from tests.library import toys
from tests.pictures import save
from tests.tools import program
from tests.web.forms import post, shelf, tile

PATIENCE = 300_000  # Milliseconds. A first search may have kernels to compile.
MARKUP = '=1+1 <img src=x onerror="alert(1)">,'


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser, serve):  # Pages close before their gateways do.
    """Opens a gateway's page. A script's error, or a breach of the content policy, fails the test."""
    faults = []

    def note(message):
        if message.type == "error" and "status of 4" not in message.text:
            faults.append(message.text)

    def open(client, place="/"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", note)
        page.goto(str(client.base_url) + place)
        return page

    with browser.new_context(viewport={"width": 1200, "height": 700}, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE)
        yield open
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).last.click()


def choose(page, button, *files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def send(page, event, selector, file):
    """Drop or paste a file, given as its name and bytes."""
    script = """(target, [event, name, text]) => {
        const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))], name));
        const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
        target.dispatchEvent(event === "drop" ? new DragEvent(event, init) : new ClipboardEvent(event, init));
    }"""
    page.locator(selector).evaluate(script, [event, file[0], base64.b64encode(file[1]).decode()])


def drag(page, box, width):
    """Draw a box, in the pixels of a picture of this width."""
    page.locator(".surface").last.hover()
    sheet = page.locator(".sheet").last.bounding_box()
    zoom, (x, y, across, down) = sheet["width"] / width, box
    page.mouse.move(sheet["x"] + x * zoom, sheet["y"] + y * zoom)
    page.mouse.down()
    page.mouse.move(sheet["x"] + (x + across) * zoom, sheet["y"] + (y + down) * zoom)
    page.mouse.up()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return Path(download.value.path()).read_bytes()


def expect_found(page, *objects):
    expect(page.locator(".detections strong")).to_have_text(list(objects))
    expect(page.locator(".sheet .outline")).to_have_count(len(objects))


def expect_pictures(page, selector, count):
    expect(page.locator(f"{selector} img:not([src*='svg+xml,'])")).to_have_count(count)
    for image in page.locator(f"{selector} img").all():
        expect(image).not_to_have_js_property("naturalWidth", 0)


def test_the_sample_is_found_and_inspected(visit, http):
    page = visit(http)
    press(page, "Try the sample")
    expect(page.get_by_role("status").filter(has_text="4 found")).to_be_visible()
    expect_pictures(page, ".detections", 4)
    assert Image.open(io.BytesIO(downloaded(page, "Picture"))).size == (512, 512)

    page.get_by_role("link", name="Inspect").click()
    page.get_by_role("checkbox", name="Saliency").check()
    expect_pictures(page, ".sheets", 8)
    page.get_by_text("Candidates", exact=True).click()
    expect(page.locator(".candidates .badge.good")).to_have_count(4)
    page.get_by_text("Time", exact=True).click()
    expect(page.locator(".times li").last).to_contain_text("verification")


def test_a_box_on_a_dropped_scene_is_found_filtered_and_downloaded(visit, toy):
    page = visit(toy)
    send(page, "drop", ".centre", shelf(1, 2, 1))
    drag(page, (10, 20, 24, 18), width=130)
    page.get_by_label("The object's name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect_found(page, MARKUP, MARKUP)

    page.get_by_label("Least score").fill("0.95")  # The toys score 0.99 and 0.93.
    expect_found(page, MARKUP)
    assert [one["box"] for one in json.loads(downloaded(page, "JSON"))["detections"]] == [[10, 20, 24, 18]]
    (row,) = csv.DictReader(io.StringIO(downloaded(page, "CSV").decode("utf-8-sig")))
    assert (tuple(row), row["object"], row["x"]) == (DETECTION_COLUMNS, f"'{MARKUP}", "10")


def test_pasted_pictures_are_the_scene_and_then_the_example_and_a_bad_one_says_why(visit, toy):
    page = visit(toy)
    send(page, "paste", "body", shelf(1, 2))
    send(page, "paste", "body", ("notes.png", b"text"))
    expect(page.get_by_role("alert")).to_contain_text("notes.png: not a picture")
    press(page, "Remove notes")
    send(page, "paste", "body", tile(2))
    expect_found(page, "tile2")


def test_the_keyboard_zooms_and_draws_a_box_on_a_later_page(visit, toy):
    first, second = (Image.fromarray(toys.shelf(seed, seed + 1)) for seed in (1, 3))
    first.save("scan.tif", save_all=True, append_images=[second])
    page = visit(toy)
    choose(page, "Choose a scene", "scan.tif")
    press(page, "The next page")
    expect(page.get_by_text("page 2 of 2")).to_be_visible()
    surface, sheet = page.get_by_role("application"), page.locator(".sheet")
    surface.hover()
    fitted = sheet.bounding_box()["width"]
    for key in "+", "+", "b", "ArrowRight", "Shift+ArrowDown":
        surface.press(key)
    assert sheet.bounding_box()["width"] == pytest.approx(fitted * 1.25**2, abs=1)
    surface.press("Enter")
    expect_found(page, "object")
    assert json.loads(downloaded(page, "JSON"))["page"] == 2


def test_a_catalog_is_made_corrected_and_taught_a_result(visit, toy):
    page = visit(toy, "/#catalogs")
    press(page, "New catalog")
    page.get_by_label("Name").fill(MARKUP)
    page.keyboard.press("Enter")
    choose(page, "Add pictures", save(Path("pair.png"), toys.shelf(1, 2)))
    press(page, "see or correct its mask")
    drag(page, (40, 20, 24, 18), width=100)
    press(page, "Only crop")
    press(page, "Save")
    expect(page.get_by_text("1 view replaced")).to_be_visible()

    press(page, "Find these")
    send(page, "drop", ".centre", shelf(2, 1))
    expect_found(page, "pair")
    press(page, "Right: add it as a view")
    expect_found(page, "pair", "pair")  # The toys report each view.
    views = toy.get("/v1/views", params={"catalog": MARKUP}).json()
    assert [(one["view"], one["masked"], one["box"]) for one in views] == [
        ("from shelf", True, None),
        ("pair", False, [40, 20, 24, 18]),
    ]


def test_a_calibration_shows_its_progress_and_its_report(visit, serve, ran, monkeypatch):
    client, go = serve(tally.ROUTE), threading.Event()
    monkeypatch.setattr(tally.Tally, "run", lambda *_: go.wait(PATIENCE / 1000) and {"found": np.array(1)})
    post(client, "views", catalog="shop", example=tile(1))
    page = visit(client, "/#catalogs?tab=calibration")
    press(page, "Calibrate")
    expect(page.get_by_role("status").filter(has_text="Round 0")).to_be_visible()
    go.set()
    report = page.frame_locator(".report")
    expect(report.get_by_role("heading", level=1)).to_have_text("Calibration of shop")
    expect(report.locator("dl")).to_have_css("display", "grid")  # The content policy lets its style through.
    post(client, "views", catalog="shop", example=tile(2))
    page.reload()
    expect(page.get_by_text("The catalog has changed since this report.")).to_be_visible()


def test_a_job_is_started_watched_and_downloaded(visit, toy):
    post(toy, "views", catalog="shop", example=tile(1))
    scenes = [save(Path(f"many/{number}.png"), toys.shelf(1 + number % 2)) for number in range(40)]
    page = visit(toy, "/#jobs")
    expect(page.get_by_role("row").filter(has_text="matching")).to_contain_text("toy")
    press(page, "New job")
    page.get_by_label("Scenes").set_input_files(scenes)
    press(page, "Start")
    expect(page.locator(".jobs li")).to_contain_text("done40 of 40 scenes")
    assert [len(json.loads(line)["detections"]) for line in downloaded(page, "JSON").splitlines()] == [
        1,
        0,
    ] * 20


def test_a_folder_is_indexed_and_searched_and_a_hit_opens_in_find(visit, http):
    Path("scenes/broken.png").write_text("no picture")
    Path("scenes/notes.txt").touch()
    page = visit(http, "/#search")
    choose(page, "Index a folder", "scenes")
    expect(page.get_by_role("dialog")).to_contain_text("Index 4 pictures")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("scenes/broken.png: not a picture")
    expect(page.get_by_label("Collection", exact=True)).to_contain_text("scenes · 3 pictures")
    choose(page, "Add examples", "objects/tea.png", "objects/soap/front.png")
    expect_pictures(page, ".gallery", 2)
    page.get_by_role("combobox", name="Object").select_option("front")
    expect(page.locator(".gallery .clipped")).to_have_text(["b.png"])
    kinds = {job["kind"] for job in http.get("/v1/jobs").json()}
    assert kinds - {"search"} == {"indexing"}
    press(page, "b.png")
    expect(page.locator(".detections li")).to_have_count(2)


def test_the_token_is_asked_for_until_it_is_right_and_pictures_then_load(visit, serve, work):
    client = serve(toys.ROUTE, "sesame")
    post(client, "views", headers={"Authorization": "Bearer sesame"}, catalog="shop", example=tile(1))
    page = visit(client, "/#catalogs")
    page.get_by_label("Token", exact=True).fill("barley")
    press(page, "Unlock")
    expect(page.get_by_text("That token was refused.")).to_be_visible()
    page.get_by_label("Token", exact=True).fill("sesame")
    press(page, "Unlock")
    page.reload()
    expect_pictures(page, ".views", 1)


def test_a_page_of_another_origin_can_neither_read_nor_change_anything(browser, serve, toy):
    post(toy, "views", catalog="shop", example=tile(1))
    script = """async (api) => {
        const body = new FormData();
        body.append("catalog", "planted");
        await fetch(`${api}/catalogs`, { method: "POST", body, mode: "no-cors" }).catch(() => {});
        const image = new Image();
        image.src = `${api}/views/cutout?catalog=shop&object=tile1&view=tile1`;
        const outcomes = await Promise.allSettled([fetch(`${api}/catalogs`), image.decode()]);
        return outcomes.map(({ status }) => status);
    }"""
    with browser.new_context(bypass_csp=True) as context:  # Or its own policy would stop it first.
        page = context.new_page()
        for client, outcome, catalogs in (serve(toys.ROUTE), "rejected", 1), (toy, "fulfilled", 2):
            page.goto(str(client.base_url))
            assert page.evaluate(script, f"{toy.base_url}/v1") == [outcome] * 2
            assert len(toy.get("/v1/catalogs").json()) == catalogs


def test_every_page_fits_a_phone_and_the_api_is_described(visit, toy):
    post(toy, "views", catalog="shop" * 50, example=tile(1), object="tea" * 50)
    page = visit(toy, "/docs")
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_text("/v1/detect", exact=True).click()
    expect(page.locator("details[open] pre")).to_contain_text("curl -F catalog=shop -F scene=@scene.jpg")
    for tab in page.get_by_role("navigation", name="Pages").get_by_role("link").all()[::-1]:
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        expect(page.locator(".waiting")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_a_mask_is_decoded_as_it_was_encoded(visit, toy):
    script = """async (mask) => {
        const { maskFile, outline } = await import("./parts/masks.js");
        const pen = document.createElement("canvas").getContext("2d");
        const path = new Path2D(outline(mask));
        const inside = (_, at) => pen.isPointInPath(path, (at % 60) + 0.5, Math.floor(at / 60) + 0.5);
        const file = new Uint8Array(await (await maskFile(mask)).arrayBuffer());
        return [[...file], Array.from({ length: 60 * 40 }, inside)];
    }"""
    page = visit(toy)
    for seed in range(5):
        patch = (np.random.default_rng(seed).random((4, 6)) > 0.4).repeat(10, 0).repeat(10, 1)
        file, inside = page.evaluate(script, encode_mask(Mask(0, 0, patch, (60, 40))))
        assert np.array_equal(np.array(Image.open(io.BytesIO(bytes(file))))[..., 3] > 0, patch)
        assert np.mean(np.reshape(inside, (40, 60)) == patch) > 0.97
