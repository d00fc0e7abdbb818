"""What becomes of a video's tracks: events or JSON lines, MOTChallenge CSV, and the annotated video."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

import av
import numpy as np

from findling.cli.terminal import counted, emit, table, tracked
from findling.client.tracker import FrameResult
from findling.library.tracking.video import Video
from findling.shared.errors import InputError

if TYPE_CHECKING:
    from findling.cli.tracking import TrackOutputs

Writer: TypeAlias = Callable[[FrameResult], None]

_H264, _VP9 = ("libx264", {"preset": "veryfast"}), ("libvpx-vp9", {"deadline": "realtime", "crf": "30"})
CODECS = {".mp4": _H264, ".mov": _H264, ".mkv": _H264, ".webm": _VP9}
TICK = Fraction(1, 90_000)  # Seconds, as in MPEG.


def check_film(path: Path | None) -> None:
    if path and path.suffix.lower() not in CODECS:
        raise InputError(f"{path}: --draw writes a video, as {', '.join(CODECS)}")


def report(results: Iterator[FrameResult], video: Video, outputs: "TrackOutputs") -> None:
    first = next(results)  # No file is touched before the target and the video have proved usable.
    with ExitStack() as stack:
        writers = [_print_json if outputs.as_json else stack.enter_context(_events())]
        for path in filter(None, (outputs.mot, outputs.draw)):
            path.parent.mkdir(parents=True, exist_ok=True)
        if outputs.mot:
            writers.append(stack.enter_context(_mot_file(outputs.mot)))
        if outputs.draw:
            writers.append(stack.enter_context(_film(outputs.draw, first, video.rate)))
        for result in tracked("Tracking", chain([first], results), video.frames or 0):
            for write in writers:
                write(result)


def _print_json(result: FrameResult) -> None:
    emit(json.dumps(result.to_json()))


@contextmanager
def _events() -> Iterator[Writer]:
    """A line whenever a track changes its state, and at the end a row for each track."""
    names: dict[int, str] = {}
    states: dict[int, str] = {}
    counts: Counter[tuple[int, str]] = Counter()
    frames = 0

    def write(result: FrameResult) -> None:
        nonlocal frames
        frames, when = result.frame + 1, f"frame {result.frame} ({result.time:.2f} s)"
        for number in result.lost:
            states[number] = "lost"
            emit(f"{when}: {names[number]} #{number} lost")
        for d in sorted(result.detections, key=lambda d: d.track):
            if states.get(d.track) != d.state:
                event = "hidden" if d.state == "hidden" else "seen again" if d.track in states else "found"
                emit(f"{when}: {d.object} #{d.track} {event} at {','.join(str(round(n)) for n in d.box)}")
            names[d.track], states[d.track] = d.object, d.state
            counts[d.track, d.state] += 1

    yield write
    rows = [(n, name, counts[n, "seen"], counts[n, "hidden"], states[n]) for n, name in names.items()]
    lines = table([("track", "object", "seen", "hidden", "at the end"), *rows], "><>><") if rows else []
    emit(f"{counted(len(rows), 'track')} in {counted(frames, 'frame')}", *(f"  {line}" for line in lines))


@contextmanager
def _mot_file(path: Path) -> Iterator[Writer]:
    """MOTChallenge counts frames and pixels from 1, and has no header."""

    def write(result: FrameResult) -> None:
        for d in sorted(result.detections, key=lambda d: d.track):
            box = ",".join(f"{number:.2f}" for number in np.add(d.box, (1, 1, 0, 0)))
            file.write(f"{result.frame + 1},{d.track},{box},{d.score:.4f},-1,-1,-1\n")

    with path.open("w", 1, "ascii", newline="") as file:
        yield write


@contextmanager
def _film(path: Path, first: FrameResult, rate: Fraction) -> Iterator[Writer]:
    """Each frame keeps its time. Players need even sides, so an odd one gains a pixel."""
    padding = (0, first.height % 2), (0, first.width % 2), (0, 0)
    tick = -1

    def write(result: FrameResult) -> None:
        nonlocal tick
        frame = av.VideoFrame.from_ndarray(np.pad(np.asarray(result.draw()), padding, "edge"), "rgb24")
        tick = max(tick + 1, round(result.time / TICK))
        frame.pts, frame.time_base = tick, TICK
        file.mux(stream.encode(frame))

    codec, options = CODECS[path.suffix.lower()]
    with av.open(str(path.absolute()), "w") as file:
        stream = cast(av.VideoStream, file.add_stream(codec, rate, options, time_base=TICK))
        stream.width, stream.height = first.width + padding[1][1], first.height + padding[0][1]
        try:
            yield write
        finally:
            file.mux(stream.encode())
