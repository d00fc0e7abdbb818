"""Examples from a COCO file: what was drawn in a labelling tool becomes views."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

import cv2
import numpy as np

from findling.library.examples import Example, check_views
from findling.shared.context import Context
from findling.shared.errors import InputError
from findling.shared.pictures import Page, Source, encode_png, find_pictures, page_name, read_picture

if TYPE_CHECKING:
    from findling.shared.coco import Instance, TrueScene


def examples_of_coco(
    file: str | os.PathLike[str], pictures: Sequence[str | os.PathLike[str]] = ()
) -> list[Example]:
    """An example for each box, polygon or mask, but for crowds and those marked to be ignored.

    `pictures` are the files or folders that it labels. By default they lie at any depth beside it, or
    beside its folder if that is called "annotations".
    """
    from findling.shared.coco import locate, read_truth  # Only now, since pydantic is slow to import.

    file = Path(file)
    scenes = [replace(one, instances=list(filter(_is_single, one.instances))) for one in read_truth(file)]
    if not (scenes := [scene for scene in scenes if scene.instances]):
        raise InputError(f"{file}: it has no box around a single object")
    check_views(sum(len(scene.instances) for scene in scenes))
    home = file.resolve().parents[1] if file.resolve().parent.name.lower() == "annotations" else file.parent
    paths = locate(scenes, find_pictures(pictures or [home], documents=True).files)
    if not any(paths):
        raise InputError(
            f"{file}: {scenes[0].file_name} and its other pictures are not found; give their folder"
        )

    def examples(number: int) -> list[Example]:
        # One that is not found is then reported like any missing file, and the others are added.
        path = paths[number] or Path(pictures[0] if pictures else home, _name(scenes[number]).name)
        return _examples(scenes[number], path, scenes[number].page_in(path, file))

    return [example for some in Context().spread(examples, range(len(scenes))) for example in some]


def _is_single(instance: "Instance") -> bool:
    return not (instance.crowd or instance.ignore)


def _name(scene: "TrueScene") -> PureWindowsPath:
    name = PureWindowsPath(scene.file_name)
    return PureWindowsPath(name.name) if name.anchor else name


def _examples(scene: "TrueScene", path: Path, page: int | None) -> list[Example]:
    source: Source = Page(path, page) if page else path
    label = page_name(str(path), page)
    view = page_name((_name(scene).parent / _name(scene).stem).as_posix(), scene.page)
    try:
        height, width = read_picture(source).pixels.shape[:2]
    except InputError:  # Adding it will say why.
        return [Example(source, scene.instances[0].object, view, origin=label)]
    if (told := scene.size) and told != (width, height):
        raise InputError(
            f"{label}: it is {width}x{height} as displayed, but was labelled as {told[0]}x{told[1]}; "
            "it was resized since, or the labelling tool did not turn it upright"
        )
    examples = []
    for instance in scene.instances:
        mask, box = _marks(instance, width, height)
        origin = f"{label}, the box {','.join(f'{number:g}' for number in instance.box)}"
        examples.append(Example(source, instance.object, view, mask, box, origin=origin))
    return examples


def _marks(instance: "Instance", width: int, height: int) -> tuple[bytes | None, Sequence[float]]:
    """Its mask and its box. The mask has the size of the box, since one photo may have hundreds."""
    if instance.segmentation is None:
        return None, instance.box
    mask = instance.segmentation.mask(width, height)
    x, y, across, down = box = cv2.boundingRect(mask.view(np.uint8))
    patch = mask[y : y + down, x : x + across]
    # Some tools write each box as a polygon too.
    return (None, instance.box) if patch.all() else (encode_png(patch), box)
