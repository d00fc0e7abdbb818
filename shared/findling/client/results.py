"""What was found in one scene."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

import numpy as np
from PIL import Image

from findling.library.inspection.reports import Explanation, Inspection
from findling.library.lines import json_line
from findling.shared.arrays import Array, Bools, Bytes, Floats
from findling.shared.decomposition import cut_outs, hidden_by_each, label_image
from findling.shared.errors import InputError
from findling.shared.pictures import Source, page_name, read_scene
from findling.shared.products import Detection, Detections


@dataclass(frozen=True, eq=False)
class Result(Sequence[Detection]):
    """A scene's detections, best first. It is falsy when there are none."""

    image: str
    """The scene's path as it was given, or its name."""
    width: int = 0
    height: int = 0
    elapsed_ms: float = 0.0
    """The wall time from opening the scene to this result."""
    detections: Detections = ()
    error: str | None = None
    """Why the scene failed, if it did. Its size is then 0 by 0."""
    source: Source | None = field(default=None, repr=False)
    """The scene as it was given, for `draw`. Keeping a result keeps no decoded file in memory."""
    bgr: bool = field(default=False, repr=False)
    trace: Mapping[str, list[Any]] | None = field(default=None, repr=False)
    """What the pipeline and its stages noted, if `trace=True` asked for it. A server sends none."""
    page: int | None = None
    """Which page of a PDF, or of a TIFF with several, the scene is. The first is 1."""
    inspection: Inspection | None = field(default=None, repr=False)
    """If `explain` asked for it: the explanation, with each stage's time and any layers."""

    @property
    def explanation(self) -> Explanation | None:
        """Why the best candidates were reported or rejected, if `explain=True` asked for it."""
        return self.inspection.explanation if self.inspection else None

    def __len__(self) -> int:
        return len(self.detections)

    def __iter__(self) -> Iterator[Detection]:
        return iter(self.detections)

    @overload
    def __getitem__(self, index: int) -> Detection: ...
    @overload
    def __getitem__(self, index: slice) -> "Result": ...
    def __getitem__(self, index: int | slice) -> "Detection | Result":
        if isinstance(index, slice):
            return replace(self, detections=self.detections[index])
        return self.detections[index]

    def __repr__(self) -> str:
        return f"<Result of {self.label!r}: {self.error or dict(self.counts()) or 'nothing found'}>"

    def filter(self, *, object: str | Collection[str] | None = None, min_score: float = 0.0) -> "Result":
        """Only the detections of this object, or these objects, from this score up."""
        names = [object] if isinstance(object, str) else object
        kept = (d for d in self if d.score >= min_score and (names is None or d.object in names))
        return replace(self, detections=tuple(kept))

    def counts(self) -> Counter[str]:
        """How many of each object were found. Any other name counts 0."""
        return Counter(detection.object for detection in self)

    @property
    def label(self) -> str:
        """What messages call the scene: its `image`, with its page if it has one."""
        return page_name(self.image, self.page)

    @property
    def objects(self) -> Array:
        """(n,) names."""
        return np.array([detection.object for detection in self], np.str_)

    @property
    def scores(self) -> Floats:
        """(n,) from 0 to 1."""
        return self._column("score")

    @property
    def boxes(self) -> Floats:
        """(n, 4) x, y, width and height."""
        return self._column("box", 4)

    @property
    def centers(self) -> Floats:
        """(n, 2) x and y."""
        return self._column("center", 2)

    @property
    def scales(self) -> Floats:
        """(n,) relative to each detection's view."""
        return self._column("scale")

    @property
    def angles(self) -> Floats:
        """(n,) degrees counter-clockwise."""
        return self._column("angle")

    @property
    def transforms(self) -> Floats:
        """(n, 3, 3) from each detection's view into the scene."""
        return self._column("transform", 3, 3)

    @property
    def masks(self) -> Bools:
        """(n, height, width) the visible parts. A detection's own `mask` is far smaller."""
        masks = np.zeros((len(self), self.height, self.width), np.bool_)
        for whole, detection in zip(masks, self, strict=True):
            whole[:] = detection.mask.to_array()
        return masks

    def to_json(self) -> dict[str, Any]:
        """The line that the commands print with `--json`."""
        size = self.width, self.height
        line = json_line(self.image, size, self.elapsed_ms, self.detections, self.error, self.page)
        return line | ({"explanation": self.explanation.to_json()} if self.explanation else {})

    def draw(self, scene: Source | None = None, *, bgr: bool = False) -> Image.Image:
        """The scene with outlines, names and scores. By default it is read again from where it came."""
        from findling.client.drawing import draw

        return draw(self._pixels(scene, bgr), self.detections)

    def hides(self) -> list[list[int]]:
        """For each detection, the indices of those that it lies in front of."""
        return hidden_by_each(self.detections)

    def label_image(self) -> Array:
        """(height, width): `n + 1` on what is seen of detection `n`, and 0 where there is none."""
        return label_image(self.detections, (self.width, self.height))

    def crops(self, scene: Source | None = None, *, bgr: bool = False) -> list[Image.Image]:
        """What is seen of each detection, as RGBA of its box. The scene is read as for `draw`."""
        return list(map(Image.fromarray, cut_outs(self.detections, self._pixels(scene, bgr))))

    def _pixels(self, scene: Source | None, bgr: bool) -> Bytes:
        if self.error is not None:
            raise InputError(self.error)
        if scene is None:
            scene, bgr = self.source, self.bgr
        if scene is None:
            raise InputError(f"{self.label}: give the scene to draw on")
        canvas = read_scene(scene, bgr=bgr)
        if canvas.size != (self.width, self.height):
            wanted, given = f"{self.width}x{self.height}", "{}x{}".format(*canvas.size)
            raise InputError(f"{self.label}: the scene to draw on must be {wanted}, not {given}")
        return canvas.pixels

    def _column(self, name: str, *shape: int) -> Floats:
        return np.array([getattr(detection, name) for detection in self], np.float64).reshape(-1, *shape)
