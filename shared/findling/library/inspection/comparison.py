"""A candidate's picture: the aligned view, the scene, and where the two disagree."""

import cv2
import numpy as np
from PIL import Image

from findling.library.inspection.canvas import encoded, outlines_of, resized
from findling.library.labels import plate
from findling.shared.arrays import Bools, Bytes, Floats
from findling.shared.fates import Fate
from findling.shared.geometry import Box, project, scale_and_angle, scaling, translation, warp
from findling.shared.products import Scene
from findling.shared.views import View

PANEL, NARROWEST = 360, 220  # Pixels: a panel's longer side, and the least width that its heading needs.
SURROUNDINGS = 1.25  # A panel's extent, against the candidate's box.
GAP, TEXT = 12, 15
PAPER, BLANK, RED, WHITE = (246, 246, 248), (222, 224, 229), (255, 40, 70), (255, 255, 255)
DIFFERENT = 45.0  # The sRGB distance from which pixels disagree, if the verifier does not say.


def compare(scene: Scene, fate: Fate, view: View | None) -> bytes:
    """A PNG. Without a view it shows only the place."""
    to_panel, size = _framing(fate.box)
    seen, inside = _around(scene, to_panel, size)
    if view is None or fate.transform is None:
        return _sheet(fate, {"Scene": seen})
    from_view = to_panel @ fate.transform @ np.linalg.inv(view.placement)
    opacity = _resampled(view.mask * np.uint8(255), from_view, size)[..., None] / 255
    cover = opacity[..., 0] > 0.5
    aligned = (_resampled(view.pixels, from_view, size) + BLANK * (1 - opacity)).clip(0, 255).astype(np.uint8)
    if fate.agreement is None:
        differing = _differing(aligned, seen, cover & inside)
    else:
        cells, to_scene = fate.agreement
        differing = warp(cells, to_panel @ to_scene, size, cv2.BORDER_REPLICATE) < 0.5
    marked = _marked(seen, cover, differing & cover & inside)
    return _sheet(fate, {"View, aligned": aligned, "Scene": seen, "Disagreement, in red": marked})


def _framing(box: Box) -> tuple[Floats, tuple[int, int]]:
    """The transform from the scene into a panel around the box, and the panel's size."""
    zoom = PANEL / (SURROUNDINGS * max(box.width, box.height, 1))
    width, height = (max(NARROWEST, round(zoom * SURROUNDINGS * side)) for side in box[2:])
    x, y = box.center
    return translation(width / 2, height / 2) @ scaling(zoom, zoom) @ translation(-x, -y), (width, height)


def _resampled(picture: Bytes, transform: Floats, size: tuple[int, int]) -> Bytes:
    """`warp`, but a picture that shrinks much is averaged first."""
    own = picture.shape[1::-1]
    zoom = float(scale_and_angle(transform, np.divide(own, 2))[0])
    if zoom < 0.7:
        small = max(1, round(own[0] * zoom)), max(1, round(own[1] * zoom))
        picture, transform = resized(picture, small), transform @ scaling(*np.divide(own, small))
    return warp(picture, transform, size)


def _around(scene: Scene, to_panel: Floats, size: tuple[int, int]) -> tuple[Bytes, Bools]:
    """The panel's part of a scene of any size, and which of its pixels lie in the scene."""
    window = Box.around(project(np.linalg.inv(to_panel), Box(0, 0, *size).corners)).clipped(*scene.size)
    left, top = np.minimum(window[:2], np.subtract(scene.size, 1)).astype(int)
    pixels = scene.pixels[top : top + int(window.height) + 2, left : left + int(window.width) + 2]
    seen = _resampled(pixels, to_panel @ translation(left, top), size)
    (x0, y0), _, (x1, y1), _ = project(to_panel, window.corners).round().clip(0).astype(int)
    inside = np.zeros(size[::-1], np.bool_)
    inside[y0:y1, x0:x1] = True
    seen[~inside] = BLANK
    return seen, inside


def _differing(aligned: Bytes, seen: Bytes, counted: Bools) -> Bools:
    """Where colours differ, once the view has the scene's brightness."""
    gain = (seen[counted].sum() + 1) / (aligned[counted].sum() + 1)
    errors = np.where(counted[..., None], gain * aligned - seen, 0).astype(np.float32)
    differing: Bools = np.linalg.norm(cv2.GaussianBlur(errors, (0, 0), 3), axis=2) > DIFFERENT
    return differing


def _marked(seen: Bytes, cover: Bools, differing: Bools) -> Bytes:
    """The scene in grey, so that nothing of its own looks like a mark."""
    grey = cv2.cvtColor(seen, cv2.COLOR_RGB2GRAY)[..., None] * np.ones(3)
    grey[~cover] *= 0.55
    grey[differing] = 0.45 * grey[differing] + 0.55 * np.array(RED)
    marked = grey.astype(np.uint8)
    cv2.polylines(marked, [line.astype(np.int32) for line in outlines_of(cover)], True, WHITE, 1, cv2.LINE_AA)
    return marked


def _sheet(fate: Fate, panels: dict[str, Bytes]) -> bytes:
    height, width = next(iter(panels.values())).shape[:2]
    across, line = len(panels) * (width + GAP) + GAP, round(1.6 * TEXT)
    sheet = Image.new("RGB", (across, height + 2 * line + 3 * GAP), PAPER)
    title = plate(fate.object, f"{fate.score:.2f}: {fate.verdict}", PAPER, TEXT + 3, across - 2 * GAP)
    sheet.paste(title, (GAP - 4, GAP))
    for column, (heading, panel) in enumerate(panels.items()):
        left = GAP + column * (width + GAP)
        sheet.paste(Image.fromarray(panel), (left, line + 2 * GAP))
        sheet.paste(plate(heading, "", PAPER, TEXT - 2, width), (left - 3, line + 2 * GAP + height + 5))
    return encoded(sheet)
