"""Following objects through a video."""

import math
import time as clock
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from findling.client.finder import Finder, ms_since
from findling.client.queries import Wishes, query_of
from findling.client.results import Result
from findling.library.examples import Example
from findling.library.tracking.cells import Frame
from findling.library.tracking.track import TrackedDetection
from findling.library.tracking.tracks import Stages, Tracks
from findling.library.tracking.video import USUAL_RATE, Video, VideoSource
from findling.pipeline.blas import serial_blas
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.pictures import Source, read_scene
from findling.shared.products import Detection, Mask

if TYPE_CHECKING:
    from PIL.Image import Image

SEARCH_EVERY = 30
FIRST_FRAME = "first frame"  # The view of a marked object.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FrameResult(Result):
    """A frame's detections, each with its `track` and `state`."""

    detections: tuple[TrackedDetection, ...] = ()
    frame: int
    """From 0."""
    time: float
    """Seconds since the first frame."""
    lost: tuple[int, ...] = ()
    """The tracks that were in the frame before, and are not in this one."""

    def to_json(self) -> dict[str, Any]:
        line = super().to_json()
        for entry, detection in zip(line["detections"], self.detections, strict=True):
            entry |= {"track": detection.track, "state": detection.state}
        return {"frame": self.frame, "time": round(self.time, 6), **line, "lost": list(self.lost)}

    def draw(self, scene: Source | None = None, *, bgr: bool = False) -> "Image":
        """The frame with each track outlined and numbered. A hidden one has its predicted box."""
        from PIL.ImageDraw import Draw

        numbered = tuple(replace(d, object=f"{d.object} #{d.track}") for d in self.detections)
        picture = Result.draw(replace(self, detections=numbered), scene, bgr=bgr)
        for x, y, width, height in (d.box for d in self.detections if d.state == "hidden"):
            Draw(picture).rectangle(
                (x, y, x + width, y + height), outline="white", width=1 + self.width // 600
            )
        return picture


class Marked(NamedTuple):
    """A target that is marked in the first frame. Only that one is followed, and none of its copies."""

    box: Sequence[float]
    """X, y, width and height."""
    object: str = "object"
    learn: Callable[[Example], Finder] = Finder
    """Makes the finder that finds it again, such as a library's `finder_of`."""


class Tracker:
    """Follows objects through one video. It holds that video's state, so use it on one thread."""

    def __init__(
        self, target: Finder | Marked, *, search_every: int = SEARCH_EVERY, **wishes: Unpack[Wishes]
    ) -> None:
        """Whole frames are searched for newcomers `search_every` frames apart.

        The wishes are `find`'s, and narrow what is found. `most` also limits the tracks of a frame.
        """
        if search_every < 1:
            raise InputError(f"search_every must be 1 or more, not {search_every}")
        query_of(wishes)
        self._target, self._search_every, self._wishes = target, search_every, wishes
        self._last: FrameResult | None = None

    def track(self, video: Video | VideoSource) -> Iterator[FrameResult]:
        """A result for each frame, as it comes."""
        with video if isinstance(video, Video) else Video(video) as opened:
            started = clock.perf_counter()
            for still in opened:
                yield self._advance(Frame(*still), opened.name, started)
                started = clock.perf_counter()

    def update(self, frame: Source, time: float | None = None, *, bgr: bool = False) -> FrameResult:
        """The result for the next frame. `time` is in seconds; without it, frames are 1/30 s apart."""
        started = clock.perf_counter()
        if time is None:
            time = self._last.time + 1 / float(USUAL_RATE) if self._last is not None else 0.0
        return self._advance(Frame(read_scene(frame, bgr=bgr).pixels, time), "frame", started)

    @serial_blas()
    def _advance(self, frame: Frame, name: str, started: float) -> FrameResult:
        last = self._last
        if not math.isfinite(frame.time) or (last is not None and frame.time < last.time):
            raise InputError(f"a frame's time must not be before the last one's, and {frame.time} is")
        if last is not None and frame.size != (last.width, last.height):
            raise InputError(
                "all frames must be {}x{}, not {}x{}".format(last.width, last.height, *frame.size)
            )
        if last is None:
            self._begin(frame)
        else:
            self._tracks.advance(frame)
        found = self._tracks.report()
        gone = {d.track for d in last.detections} - {d.track for d in found} if last is not None else ()
        self._last = FrameResult(
            name,
            *frame.size,
            ms_since(started),
            detections=found,
            source=frame.pixels,
            frame=0 if last is None else last.frame + 1,
            time=frame.time,
            lost=tuple(sorted(gone)),
        )
        return self._last

    def _begin(self, frame: Frame) -> None:
        if isinstance(self._target, Marked):
            box, object, learn = self._target
            example = Example(frame.pixels, object, FIRST_FRAME, box=box, origin=f"the {FIRST_FRAME}")
            self._tracks = Tracks(self._stages(learn(example))._replace(identify=None), self._search_every, 1)
            self._tracks.begin(frame, _as_found(object, Box(*box).clipped(*frame.size), frame.size))
        else:
            self._tracks = Tracks(self._stages(self._target), self._search_every, self._wishes.get("most"))
            self._tracks.advance(frame)

    def _stages(self, finder: Finder) -> Stages:
        anywhere: Wishes = {**self._wishes, "region": None}  # A crop has other coordinates.
        anything: Wishes = {**anywhere, "objects": None, "most": None, "scale": None, "angle": None}
        return Stages(
            lambda scene: finder.find(scene.pixels, **self._wishes).detections,
            lambda scene, priors: finder.verify(scene, priors, **anywhere),
            lambda scene: finder.identify(scene, **anything),
        )


def _as_found(object: str, box: Box, size: tuple[int, int]) -> Detection:
    """The marked object, as if it had been found where it was cut from."""
    mask = Mask(int(box.x), int(box.y), np.ones((int(box.height), int(box.width)), np.bool_), size)
    return Detection(object, FIRST_FRAME, 1.0, box, box.center, 1.0, 0.0, 1.0, np.eye(3), mask)
