"""What the drawn sets share: scenes with known answers, and the folder that holds them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from findling.shared.arrays import Floats
from findling.shared.geometry import project, warp

WIDTH, HEIGHT = 800, 600
Random = np.random.Generator


class Stage:
    """A backdrop on which things are put one over another."""

    def __init__(self, backdrop: np.ndarray) -> None:
        self._canvas, self._placed = backdrop.astype(np.float32), []

    def put(self, number: int, layer: Floats, pose: Floats, shadow: float = 0) -> None:
        """`layer` is premultiplied colour, and alpha from 0 to 1. `shadow` is how far its shadow spreads."""
        zoom = np.linalg.norm(np.diff(project(pose, np.array([[0.0, 0], [0.7, 0.7]])), axis=0))
        posed = warp(cv2.GaussianBlur(layer, (0, 0), 0.1 + 0.4 / zoom * (zoom < 1)), pose, (WIDTH, HEIGHT))
        alpha = posed[..., 3].copy()
        seen = alpha > 0.5
        if not seen.any():
            return
        if shadow:
            self._canvas *= (
                1 - 0.7 * cv2.blur(np.roll(alpha, int(shadow), 0), 2 * [2 * int(shadow) + 1])[..., None]
            )
        self._canvas = self._canvas * (1 - alpha[..., None]) + posed[..., :3]
        for earlier in self._placed:
            earlier["seen"] &= ~seen
        area = float(layer[..., 3].sum() * abs(np.linalg.det(pose[:2, :2])))
        box = cv2.boundingRect(seen.view(np.uint8))
        self._placed.append({"category_id": number, "bbox": box, "area": area, "seen": seen})

    def photographed(self, rng: Random) -> tuple[Image.Image, list[dict]]:
        """The scene with a camera's blur and noise, and its truth."""
        notes = [note.copy() for note in self._placed]
        for note in notes:
            note["ignore"] = int(note.pop("seen").sum() < 0.45 * note["area"])
        canvas = cv2.GaussianBlur(self._canvas, (0, 0), rng.uniform(0.3, 1.2))
        canvas += rng.uniform(0, 4) * rng.standard_normal(canvas.shape, np.float32)
        return Image.fromarray(np.clip(canvas, 0, 255).astype(np.uint8)), notes


def write_set(
    folder: Path,
    examples: Mapping[int, list[Image.Image]],
    scenes: Iterable[tuple[Image.Image, list[dict]]],
    rng: Random,
) -> None:
    """Things that have no `examples` are strangers."""
    for number, views in examples.items():
        (folder / "objects" / f"thing{number}").mkdir(parents=True)
        for name, view in enumerate(views):
            view.save(folder / "objects" / f"thing{number}" / f"{name}.png")
    (folder / "scenes").mkdir()
    images, notes = [], []
    for image, (scene, placed) in enumerate(scenes):
        scene.save(folder / "scenes" / f"{image:03}.jpg", quality=int(rng.integers(70, 96)))
        images.append({"id": image, "file_name": f"{image:03}.jpg", "width": WIDTH, "height": HEIGHT})
        notes += [note | {"image_id": image} for note in placed if note["category_id"] in examples]
    categories = [{"id": number, "name": f"thing{number}"} for number in examples]
    notes = [note | {"id": number} for number, note in enumerate(notes)]
    truth = {"images": images, "annotations": notes, "categories": categories}
    (folder / "truth.json").write_text(json.dumps(truth))


def some_colour(rng: Random) -> tuple[int, ...]:
    grey = rng.choice([15, 128, 245])
    return tuple(np.round(grey + rng.choice([0, 1, 1]) * (rng.integers(0, 256, 3) - grey)).tolist())
