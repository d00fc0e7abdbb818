"""A small catalog, and scenes that show it."""

import numpy as np

from findling.grouping.memori import MemoriGrouper
from findling.shared.context import Context
from findling.shared.views import EnrolledView, View
from tests import pictures

OBJECTS = {f"packet {seed}": pictures.textured_object(seed) for seed in range(3)} | {
    f"part {seed}": pictures.plain_object(seed) for seed in range(2)
}


def view_of(pixels, object="thing", name="front"):
    return View.cut(object, name, pixels[..., :3], pixels[..., 3] > 127)


VIEWS = [view_of(pixels, name) for name, pixels in OBJECTS.items()]


def model_of(views):
    return MemoriGrouper().compile([EnrolledView(view) for view in views], Context())


def scene_of(*placings, size=(400, 300)):
    """Each placing is an object's name, its centre, scale and angle."""
    scene = pictures.background(size=size)
    for name, *pose in placings:
        scene = pictures.paste(scene, OBJECTS[name], *pose)
    return scene


def cut_out(name, scale, angle):
    """An object on grey, and its mask."""
    white = np.dstack(4 * [OBJECTS[name][..., 3]])
    pixels = pictures.paste(
        pictures.flat((128, 128, 128), (320, 320)), OBJECTS[name], (160, 160), scale, angle
    )
    cover = pictures.paste(pictures.flat((0, 0, 0), (320, 320)), white, (160, 160), scale, angle)
    return pixels, cover[..., 0] > 64
