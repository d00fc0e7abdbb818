"""Icons, thin and plain parts, and stamps, under default settings."""

import numpy as np
import pytest
from benchmarks.icons import FINE, INKS, ZOOMS, icon, page, part, put, screen, shown, stamp
from PIL import Image, ImageChops, ImageDraw, ImageOps

from findling.shared.geometry import box_overlaps
from tests.pictures import background

GREYED = 170, 170, 170


def example(thing, backdrop=None):
    """With clear pixels around it, or cropped from a backdrop."""
    clear = ImageOps.expand(shown(thing), 4)
    return np.array(
        clear if backdrop is None else Image.alpha_composite(Image.new("RGBA", clear.size, backdrop), clear)
    )


def screenshot(things, zoom=1.0, seed=0):
    """A window of text with these things in its bars, and their boxes."""
    picture, places = screen(np.random.default_rng(seed), (round(400 * zoom), round(260 * zoom)), zoom)
    boxes = [put(picture, shown(thing, zoom), place) for thing, place in zip(things, places, strict=False)]
    return np.array(picture), boxes


def which(line, boxes):
    """For each detection, best first, the number of the box that it is on, or None."""
    found = np.array([one["box"] for one in line["detections"]]).reshape(-1, 4)
    return [
        int(row.argmax()) if row.max() > 0.6 else None for row in box_overlaps(found, np.array(boxes, float))
    ]


@pytest.mark.parametrize(
    ("glyph", "side", "style", "backdrop"),
    [
        ("house", 16, "line", None),
        ("lens", 16, "bold", "white"),
        ("star", 20, "line", "#f3f3f3"),
        ("bolt", 16, "badge", None),
        ("bin", 24, "bold", None),
        ("clock", 32, "line", "white"),
    ],
)
def test_an_icon_of_16_to_32_pixels_is_found_among_others(find, glyph, side, style, backdrop):
    wanted, *others = (icon(name, side, style, INKS[side % 3]) for name in (glyph, "flag", "letter", "cog"))
    scene, boxes = screenshot([wanted, wanted, *others], seed=side)
    (line,) = find(example(wanted, backdrop), scene)
    assert sorted(which(line, boxes), key=str) == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_a_thin_part_is_found_at_any_turn(find, seed):
    rng, scene = np.random.default_rng(seed), Image.fromarray(background(seed, (480, 300)))
    thing = part(rng)
    boxes = [put(scene, shown(thing, rng.uniform(0.8, 1.2), rng.uniform(0, 360)), (x, 30)) for x in (10, 240)]
    (line,) = find(example(thing), np.array(scene))
    assert sorted(which(line, boxes), key=str) == [0, 1]


def test_no_letter_of_a_text_passes_for_a_shrunk_and_turned_icon(find):
    icons = {glyph: icon(glyph, 24, "bold") for glyph in ("menu", "lens")}
    scene = page(np.random.default_rng(0), (400, 260), 1.45)
    scene.paste("white", (0, 0, 70, 60))
    box = put(scene, shown(icons["menu"], 0.7, 90), (20, 20))
    (line,) = find(
        {name: example(thing) for name, thing in icons.items()}, np.array(scene), through=["python"]
    )
    assert which(line, [box]) == [0]


def test_a_white_card_is_found_on_a_pale_desk(find):
    card = Image.new("RGBA", (128 * FINE, 80 * FINE), (255, 255, 255, 0))
    ImageDraw.Draw(card).rounded_rectangle((0, 0, *card.size), 6 * FINE, "white")
    desk = Image.fromarray(background(size=(400, 300)) // 4 + 175)
    box = put(desk, shown(card, 0.9, 25), (150, 80))
    (line,) = find(example(card), np.array(desk))
    assert which(line, [box]) == [0]


def test_a_screenshot_has_the_same_icons_at_every_zoom(find):
    icons = {
        "home": icon("house", 16, "bold"),
        "mail": icon("letter", 20),
        "done": icon("tick", 24, "badge", INKS[2]),
    }
    shots = [screenshot([*icons.values(), icon("cog", 20, "bold")], zoom) for zoom in ZOOMS]
    lines = find({name: example(thing) for name, thing in icons.items()}, *(scene for scene, _ in shots))
    for line, (_, boxes), zoom in zip(lines, shots, ZOOMS, strict=True):
        names = [one["object"] for one in line["detections"]]
        assert sorted(zip(names, which(line, boxes), strict=True), key=str) == [
            ("done", 2),
            ("home", 0),
            ("mail", 1),
        ]
        assert [one["scale"] for one in line["detections"]] == pytest.approx(3 * [zoom], rel=0.1)


@pytest.mark.parametrize("style", ["line", "bold", "badge"])
@pytest.mark.parametrize(("glyph", "turn"), [("arrow", 180), ("plus", 45)])
def test_the_unturned_copy_ranks_first_and_alone_at_a_fixed_angle(find, glyph, turn, style):
    upright = icon(glyph, 24, style)
    scene, boxes = screenshot([upright.rotate(turn, expand=True), upright])
    (free,), (fixed,) = (find(example(upright), scene, **wish) for wish in ({}, {"angle": (0, 0)}))
    assert which(free, boxes)[0] == 1
    assert abs(free["detections"][0]["angle"]) < 2
    assert which(fixed, boxes) == [1]


@pytest.mark.parametrize("style", ["bold", "badge"])
def test_an_enabled_and_a_greyed_button_are_told_apart(find, style):
    buttons = {
        "enabled": icon("bin", 24, style, INKS[2 * (style == "badge")]),
        "greyed": icon("bin", 24, style, GREYED),
    }
    scene, boxes = screenshot(buttons.values())
    for number, thing in enumerate(buttons.values()):
        (line,) = find(example(thing), scene)
        assert which(line, boxes)[0] == number
    (line,) = find({name: example(thing) for name, thing in buttons.items()}, scene)
    names = [one["object"] for one in line["detections"]]
    assert dict(zip(names, which(line, boxes), strict=True)) == {"enabled": 0, "greyed": 1}


@pytest.mark.parametrize("seed", range(4))
def test_a_faded_stamp_is_found_over_text(find, seed):
    rng = np.random.default_rng(seed)
    thing, ink = stamp(rng), Image.new("RGB", (560, 480), "white")
    box = put(ink, shown(thing, rng.uniform(0.9, 1.1), rng.uniform(-30, 30), opacity=0.45), (150, 90))
    scene = ImageChops.multiply(page(rng, ink.size, 1.2), ink)
    (line,) = find(example(thing, "white" if seed % 2 else None), np.array(scene))
    assert which(line, [box]) == [0]


def test_stamps_at_a_quarter_of_their_ink_are_found_in_a_mixed_catalog(find):
    rng = np.random.default_rng(1)
    things = {f"stamp {n}": stamp(rng) for n in range(4)} | {f"part {n}": part(rng) for n in range(5)}
    things |= {glyph: icon(glyph, 24, "badge", INKS[2]) for glyph in ("house", "star", "bolt", "bin", "flag")}
    ink = Image.new("RGB", (640, 520), "white")
    boxes = [put(ink, shown(things[f"stamp {n}"], 1, 20, 0.25), (30 + 300 * n, 20 + 240 * n)) for n in (0, 1)]
    scene = np.array(ImageChops.multiply(page(rng, ink.size, 1.2), ink))
    (line,) = find({name: example(thing) for name, thing in things.items()}, scene, through=["python"])
    names = [one["object"] for one in line["detections"]]
    assert sorted(zip(names, which(line, boxes), strict=True)) == [("stamp 0", 0), ("stamp 1", 1)]
