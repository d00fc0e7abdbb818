"""Reading a video as a player shows it, one frame at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from findling.shared.arrays import Bytes
from findling.shared.errors import InputError, NotFoundError
from findling.shared.limits import check_pixels

VideoSource: TypeAlias = str | os.PathLike[str] | IO[bytes]
"""A video file's path, a stream's URL, or an open file."""

USUAL_RATE = Fraction(30)  # Frames a second, where nothing says.
MISSING = 0.5  # Seconds. A video that ends this much before its header says was cut off.
TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg plays a text file as a terminal would show it.
MOTION_JPEG = b"\xff\xd8", b"--"  # How one begins: with a picture, or with a multipart boundary.


class Still(NamedTuple):
    pixels: Bytes
    """(height, width, 3) RGB, upright as displayed."""
    time: float
    """Seconds since the first frame."""


class Video:
    """Iterate over it once. Every frame has the size of the first."""

    damage: str | None = None
    """After the last frame: why some were missing, if any were."""

    def __init__(self, source: VideoSource) -> None:
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else "-"
        if isinstance(source, str | os.PathLike):
            if Path(source).is_dir():
                raise InputError(
                    f"{self.name}: a folder, not a video; give numbered pictures as img/%04d.jpg"
                )
            # Absolute, a name with a colon is not taken for a protocol.
            source = self.name if "://" in self.name else str(Path(source).absolute())
        with blaming_codecs(self.name, "not a video that can be read"):
            self._file = av.open(source, "r", metadata_errors="replace")
        stream = self._file.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not _is_film(stream):
            self.close()
            raise InputError(f"{self.name}: there is no video in this file")
        self._stream, stream.thread_type = stream, "SLICE"  # Threads by frame would swallow errors.
        self.rate = Fraction(stream.guessed_rate or stream.average_rate or USUAL_RATE)
        self.frames: int | None = stream.frames or None
        """How many the header promises."""

    def __iter__(self) -> Iterator[Still]:
        converter, size, start, time = VideoReformatter(), None, None, -1 / float(self.rate)
        for frame in self._frames():
            check_pixels(frame.width, frame.height)
            size = size or (round(frame.width * (self._stream.sample_aspect_ratio or 1)), frame.height)
            # Timestamps can be missing, and start again where recordings were joined.
            if frame.time is not None and (start is None or frame.time - start <= time):
                start = frame.time - time - 1 / float(self.rate)
            time = time + 1 / float(self.rate) if frame.time is None or start is None else frame.time - start
            pixels = converter.reformat(frame, *size, "rgb24", threads=1).to_ndarray()
            yield Still(_upright(np.asarray(pixels, np.uint8), frame), max(time, 0.0))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _frames(self) -> Iterator[av.VideoFrame]:
        frames = self._decoded()
        first = list(islice(frames, 2))
        if not first:
            raise InputError(f"{self.name}: no frame of this video can be read")
        if len(first) == 1 and not self.damage:
            raise InputError(f"{self.name}: this is a picture, not a video; use find or detect")
        return chain(first, frames)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        """The frames that can be decoded. As in a player, a bad one does not end the video."""
        packets = 0
        try:
            for packet in self._file.demux(self._stream):
                if not packets and self._file.format.name == "mjpeg":
                    self._check_start(bytes(packet))
                packets += packet.size > 0
                try:
                    yield from self._stream.decode(packet)
                except av.FFmpegError:
                    self.damage = f"{self.name}: some frames are damaged, and were left out"
        except av.FFmpegError as error:
            self.damage = f"{self.name}: reading stopped early ({error.strerror})"
        if self.frames and self._file.format.name != "avi" and self.frames - packets > MISSING * self.rate:
            self.damage = f"{self.name}: the video is cut off after {packets} of its {self.frames} frames"

    def _check_start(self, start: bytes) -> None:
        """FFmpeg takes any file with JPEGs in it for Motion JPEG, such as a PDF or a ZIP."""
        if not start.lstrip().startswith(MOTION_JPEG):
            raise InputError(f"{self.name}: there is no video in this file")


@contextmanager
def blaming_codecs(name: str, problem: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotFoundError(f"{name}: no such file or directory") from error
    except av.FFmpegError as error:
        raise InputError(f"{name}: {problem} ({error.strerror})") from error


def _is_film(stream: av.VideoStream) -> bool:
    is_cover = av.stream.Disposition.attached_pic in stream.disposition
    return bool(stream.codec_context) and stream.codec_context.name not in TEXT_CODECS and not is_cover


def _upright(pixels: Bytes, frame: av.VideoFrame) -> Bytes:
    """After the quarter turns and flips of the frame's display matrix."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is not None:
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        if abs(b) > abs(a):
            pixels, a, d = np.asarray(cv2.transpose(pixels), np.uint8), c, b
        if min(a, d) < 0:
            pixels = np.asarray(cv2.flip(pixels, -1 if max(a, d) < 0 else int(a < 0)), np.uint8)
    return np.ascontiguousarray(pixels)
