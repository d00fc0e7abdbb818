"""Findling's Python API.

    from findling.client import Finder

    for detection in Finder("mug.jpg").find("desk.jpg"):
        print(detection.object, detection.score, detection.box)

Each name is imported on first use, so that a program pays only for what it uses.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from findling.client.collections import Collection, Hits
    from findling.client.finder import Finder, NamedScene
    from findling.client.library import Library, open_library
    from findling.client.reader import Reader, Reading
    from findling.client.results import Result
    from findling.client.tracker import FrameResult, Marked, Tracker
    from findling.library.collections.reports import CollectionInfo, IndexReport
    from findling.library.examples import Example, examples_in
    from findling.library.inspection.reports import Depth, Explanation, Inspection, Layer
    from findling.library.labelled import examples_of_coco
    from findling.library.reading.fonts import font_examples
    from findling.library.reports import (
        AddReport,
        BackendStatus,
        CatalogInfo,
        Caution,
        Failure,
        JobInfo,
        ObjectInfo,
        StageStatus,
        StoreError,
        ViewInfo,
        ViewName,
    )
    from findling.pipeline.calibration.report import CalibrationReport
    from findling.pipeline.errors import UnauthenticatedError, UnavailableError
    from findling.shared.errors import FindlingError, InputError, NotFoundError
    from findling.shared.fates import Fate, Verdict
    from findling.shared.geometry import Box
    from findling.shared.pictures import Page
    from findling.shared.products import Detection

__all__ = [
    "AddReport",
    "BackendStatus",
    "Box",
    "CalibrationReport",
    "CatalogInfo",
    "Caution",
    "Collection",
    "CollectionInfo",
    "Depth",
    "Detection",
    "Example",
    "Explanation",
    "Failure",
    "Fate",
    "Finder",
    "FindlingError",
    "FrameResult",
    "Hits",
    "IndexReport",
    "InputError",
    "Inspection",
    "JobInfo",
    "Layer",
    "Library",
    "Marked",
    "NamedScene",
    "NotFoundError",
    "ObjectInfo",
    "Page",
    "Reader",
    "Reading",
    "Result",
    "StageStatus",
    "StoreError",
    "Tracker",
    "UnauthenticatedError",
    "UnavailableError",
    "Verdict",
    "ViewInfo",
    "ViewName",
    "examples_in",
    "examples_of_coco",
    "font_examples",
    "open_library",
]

_HOMES = {
    "client.collections": ("Collection", "Hits"),
    "client.finder": ("Finder", "NamedScene"),
    "client.library": ("Library", "open_library"),
    "client.results": ("Result",),
    "client.tracker": ("FrameResult", "Marked", "Tracker"),
    "library.collections.reports": ("CollectionInfo", "IndexReport"),
    "client.reader": ("Reader", "Reading"),
    "library.reading.fonts": ("font_examples",),
    "library.examples": ("Example", "examples_in"),
    "library.inspection.reports": ("Depth", "Explanation", "Inspection", "Layer"),
    "library.labelled": ("examples_of_coco",),
    "library.reports": (
        "AddReport",
        "BackendStatus",
        "CatalogInfo",
        "Caution",
        "Failure",
        "JobInfo",
        "ObjectInfo",
        "StageStatus",
        "StoreError",
        "ViewInfo",
        "ViewName",
    ),
    "pipeline.calibration.report": ("CalibrationReport",),
    "pipeline.errors": ("UnauthenticatedError", "UnavailableError"),
    "shared.errors": ("FindlingError", "InputError", "NotFoundError"),
    "shared.fates": ("Fate", "Verdict"),
    "shared.geometry": ("Box",),
    "shared.pictures": ("Page",),
    "shared.products": ("Detection",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"findling.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
