"""Drawn objects and scenes, the same for the same seed. Objects are RGBA, and scenes RGB."""

import colorsys

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from findling.shared.geometry import Box, project, rotation, scaling, translation, warp


def textured_object(seed=0, size=(120, 90)):
    """A packet printed with coloured shapes and letters, of (width, height), with one corner cut off."""
    random = np.random.default_rng([1, seed])
    width, height = size
    pixels = np.full((height, width, 3), _colour(random), np.uint8)
    for _ in range(40):
        center = random.integers(0, size).tolist()
        radius = max(2, round(min(size) * random.uniform(0.04, 0.16)))
        match random.integers(3):
            case 0:
                cv2.circle(pixels, center, radius, _colour(random), -1, cv2.LINE_AA)
            case 1:
                corners = center + random.integers(-2 * radius, 2 * radius, (3, 2))
                cv2.fillPoly(pixels, [corners.astype(np.int32)], _colour(random), cv2.LINE_AA)
            case _:
                letter = chr(random.integers(ord("A"), ord("Z")))
                cv2.putText(pixels, letter, center, cv2.FONT_HERSHEY_SIMPLEX, radius / 12, _colour(random), 2)
    return np.dstack([pixels, _polygon([(0, 0), (0.8, 0), (1, 0.25), (1, 1), (0, 1)], size)])


def plain_object(seed=0, size=(110, 90)):
    """A lopsided part of one strong colour, softly shaded, with no texture."""
    random = np.random.default_rng([2, seed])
    turns = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    outline = np.column_stack([np.cos(turns), np.sin(turns)]) * random.uniform(0.5, 1, (9, 1))
    outline = (outline - outline.min(axis=0)) / np.ptp(outline, axis=0)
    colour = np.array(colorsys.hsv_to_rgb(seed * 0.382 % 1, 0.85, 230))
    shade = np.linspace(1, 0.8, size[1])[:, None, None] * np.ones((size[0], 1))
    return np.dstack([(shade * colour).astype(np.uint8), _polygon(outline, size)])


def label(text, colour=(200, 40, 40)):
    """A drink's label, with `text` on a white band."""
    picture = Image.new("RGBA", (160, 110), colour)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(26)
    pen.ellipse((8, 8, 50, 50), (250, 220, 60))
    pen.text((58, 12), "Fizzo", "white", font)
    pen.rectangle((0, 60, 160, 98), (245, 245, 240))
    pen.text((12, 63), text, (20, 20, 20), font)
    return np.pad(np.array(picture), ((1, 1), (1, 1), (0, 0)))


def filmed(scene, blur=0.6, noise=2):
    """As a camera would give it."""
    grain = np.random.default_rng(int(scene.sum())).normal(0, noise, (*scene.shape[:2], 1))
    return (cv2.GaussianBlur(scene, (0, 0), blur) + grain).round().clip(0, 255).astype(np.uint8)


def background(seed=0, size=(640, 480)):
    """Muted, cloudy clutter at several scales."""
    random = np.random.default_rng([3, seed])
    clouds = np.full((size[1], size[0], 3), 128.0)
    for cells, strength in ((4, 22), (16, 14), (64, 9)):
        noise = random.normal(size=(cells, cells, 1)) + 0.35 * random.normal(size=(cells, cells, 3))
        clouds += strength * cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    return clouds.clip(0, 255).astype(np.uint8)


def flat(colour=(255, 255, 255), size=(640, 480)):
    return np.full((size[1], size[0], 3), colour, np.uint8)


def pose(object, center, scale=1.0, angle=0.0):
    """The transform that takes the middle of `object` to `center`, with a turn counter-clockwise."""
    height, width = object.shape[:2]
    return (
        translation(*center) @ rotation(angle) @ scaling(scale, scale) @ translation(-width / 2, -height / 2)
    )


def paste(scene, object, center, scale=1.0, angle=0.0):
    """A copy of `scene` with `object` on it."""
    opacity = object[..., 3:] / np.float32(255)
    layer = np.dstack([object[..., :3] * opacity, opacity])
    if scale < 1:
        layer = cv2.GaussianBlur(layer, (0, 0), 0.5 * np.sqrt(1 / scale**2 - 1))
    layer = warp(layer, pose(object, center, scale, angle), scene.shape[1::-1])
    return (layer[..., :3] + scene * (1 - layer[..., 3:])).round().clip(0, 255).astype(np.uint8)


def pasted_box(object, center, scale=1.0, angle=0.0):
    """The box around what `paste` draws."""
    rows, columns = np.nonzero(object[..., 3] > 127)
    corners = np.column_stack([columns, rows])[:, None] + Box(0, 0, 1, 1).corners
    return Box.around(project(pose(object, center, scale, angle), corners.reshape(-1, 2)))


def save(path, array, **options):
    """Write a picture, and its folders. Returns `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, **options)
    return path


def _colour(random):
    return random.integers(0, 256, 3).tolist()


def _polygon(corners, size):
    """An alpha channel, from corners that run from 0 to 1."""
    alpha = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(alpha, [(np.array(corners) * (np.array(size) - 1)).round().astype(np.int32)], 255)
    return alpha
