"""Pictures of known text: codes, sentences and displays, as a camera may see them."""

import io
import string
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from findling.shared.geometry import Box, project, rotation, translation, warp

CODE = string.digits + string.ascii_uppercase
WORDS = [
    "Best",
    "before",
    "Keep",
    "dry,",
    "away",
    "from",
    "light.",
    "Made",
    "in",
    "Norway",
    "Batch",
    "40/7",
    "net",
    "weight:",
    "250",
    "g",
    "Serial",
    "type",
    "quality",
    "(checked)",
    "Fragile",
    "handle",
    "with",
    "care",
    "12.5",
    "kg",
    "July",
    "2031",
    "voltage",
    "230",
    "max.",
    "Lot",
    "A-17",
    "expires",
]
DRAWN = 96  # Pixels to the em, before a picture is shrunk.
SEGMENTS = dict(
    zip(
        "0123456789-",
        ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg", "g"],
        strict=True,
    )
)


@dataclass(frozen=True)
class Trial:
    alphabet: str | None = CODE
    """What its codes are made of. None gives words."""
    size: tuple[float, float] = (28, 70)
    """Pixels to the em."""
    turn: float = 3
    shear: float = 0
    taper: float = 0
    tracking: float = 0
    """Ems between characters."""
    weight: int = 0
    blur: float = 0.012
    """In ems."""
    noise: float = 3
    shade: float = 0.1
    light: bool = False
    on_photo: bool = False


TRIALS = {
    "codes": Trial(),
    "words": Trial(None),
    "look-alikes": Trial("O0Q69I1LNZ2S5B8"),
    "small": Trial(size=(14, 18)),
    "large": Trial(size=(120, 200)),
    "turned": Trial(turn=180),
    "skewed": Trial(turn=25, shear=0.3, taper=0.25),
    "noisy": Trial(noise=35),
    "blurred": Trial(blur=0.05),
    "unevenly lit": Trial(shade=0.8),
    "light on dark": Trial(light=True, turn=20),
    "touching": Trial(tracking=-0.11, weight=1),
    "on a photo": Trial(on_photo=True, turn=30, size=(24, 40)),
}
DISPLAY = Trial(size=(40, 120), turn=10, shear=0.15, shade=0.3, noise=6)


def printed(trial: Trial, font: str, photos: list[Path], random: np.random.Generator) -> tuple[bytes, str]:
    """A JPEG file of three lines, and their text."""
    lines = [_line(trial, random) for _ in range(3)]
    face, ink = ImageFont.truetype(font, DRAWN), Image.new("L", (26 * DRAWN, 6 * DRAWN))
    for row, line in enumerate(lines):
        for index, letter in enumerate(line):
            x = face.getlength(line[: index + 1]) - face.getlength(letter) + index * trial.tracking * DRAWN
            place = DRAWN + x, DRAWN * (1.5 + 1.3 * row)
            ImageDraw.Draw(ink).text(place, letter, 255, face, "ls", stroke_width=trial.weight)
    left, top, right, bottom = ink.getbbox()
    cut = np.asarray(ink.crop((left - DRAWN, top - DRAWN // 2, right + DRAWN, bottom + DRAWN // 2)))
    return photographed(cut, trial, photos, random), "\n".join(lines)


def displayed(random: np.random.Generator) -> tuple[bytes, str]:
    """A seven-segment display, lit or liquid crystal, whose idle segments show faintly."""
    digits = "".join(random.choice(list(string.digits), random.integers(4, 8)))
    point = random.integers(1, len(digits) + 1)
    cells = [np.maximum(segments(digit), segments("8") // 9) for digit in digits]
    if point < len(digits):
        cells[point - 1] = np.maximum(cells[point - 1], segments("."))
    trial = Trial(**vars(DISPLAY) | {"light": random.random() < 0.5})
    picture = photographed(np.pad(np.hstack(cells), 30), trial, [], random)
    return picture, f"{digits[:point]}.{digits[point:]}".rstrip(".")


def segments(character: str) -> np.ndarray:
    cell = np.zeros((DRAWN + 20, 72), np.uint8)
    if character == ".":
        return cv2.circle(cell, (65, 100), 5, 255, -1, cv2.LINE_AA)
    joints = {"a": (0, 0, 1, 0), "b": (1, 0, 1, 1), "c": (1, 1, 1, 2), "d": (0, 2, 1, 2)}
    joints |= {"e": (0, 1, 0, 2), "f": (0, 0, 0, 1), "g": (0, 1, 1, 1)}
    for name in SEGMENTS[character]:
        start, end = np.reshape(joints[name], (2, 2)) * (40, 43) + (12, 15)
        along = np.sign(end - start)
        start, end, aside = start + 2 * along, end - 2 * along, 5 * along[::-1]
        side = [start + 5 * along, end - 5 * along]
        corners = [start, *np.add(side, aside), end, *np.subtract(side[::-1], aside)]
        cv2.fillConvexPoly(cell, np.array(corners, np.int32), 255, cv2.LINE_AA)
    return cell


def photographed(ink: np.ndarray, trial: Trial, photos: list[Path], random: np.random.Generator) -> bytes:
    size = random.uniform(*trial.size)
    ink = cv2.resize(ink, None, fx=size / DRAWN, fy=size / DRAWN, interpolation=cv2.INTER_AREA)
    turn, shear, taper = random.uniform(-1, 1, 3) * (trial.turn, trial.shear, trial.taper)
    height, width = ink.shape
    skew = np.array([[1, shear, 0], [0, 1, 0], [taper / width, 0, 1]])
    pose = rotation(turn) @ skew @ translation(-width / 2, -height / 2)
    box = Box.around(project(pose, Box(0, 0, width, height).corners))
    canvas = (round(box.width), round(box.height))
    if trial.on_photo:
        canvas = max(canvas[0], 800), max(canvas[1], 600)
    pose = translation(*np.array(canvas) / 2 - box.center) @ pose
    cover = warp(ink / np.float32(255), pose, canvas)[..., None]
    colours = [random.uniform(170, 245, 3), random.uniform(10, 90, 3)]
    paper, colour = np.float32(colours[::-1] if trial.light else colours)
    picture = paper + cover * (colour - paper)
    if trial.on_photo:
        label = warp(np.ones(ink.shape, np.float32), pose, canvas)[..., None]
        photo = np.asarray(Image.open(random.choice(photos)).convert("RGB").resize(canvas))
        picture = label * picture + (1 - label) * photo
    shade = cv2.resize(random.random((3, 4), np.float32), canvas, interpolation=cv2.INTER_CUBIC).clip(0, 1)
    picture = cv2.GaussianBlur(picture * (1 - trial.shade * shade[..., None]), (0, 0), trial.blur * size)
    picture += trial.noise * random.standard_normal(shade.shape, np.float32)[..., None]
    file = io.BytesIO()
    Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    return file.getvalue()


def _line(trial: Trial, random: np.random.Generator) -> str:
    if trial.alphabet is None:
        return " ".join(random.choice(WORDS, 4))
    codes = ("".join(random.choice(list(trial.alphabet), random.integers(3, 8))) for _ in range(2))
    return " ".join(codes)
