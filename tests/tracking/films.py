"""Short videos of drawn objects."""

from fractions import Fraction

import av
import numpy as np

from findling.shared.geometry import box_overlaps
from tests.pictures import background, paste, pasted_box, textured_object

SIZE = (320, 200)
TEA, SOAP = textured_object(1, (64, 48)), textured_object(2, (64, 48))
BACKDROP = background(1, SIZE)


def shot(*placed):
    """A frame with these (object, center, scale, angle), the last in front."""
    frame = BACKDROP
    for arguments in placed:
        frame = paste(frame, *arguments)
    return frame


def overlap(detection, *placed):
    return box_overlaps(np.array([detection.box]), np.array([pasted_box(*placed)]))[0, 0]


def write_video(path, frames, times=None, turn=0, flip=False, aspect=1, options=None):
    """`times` are in milliseconds. The rest goes into the metadata, and leaves the pixels as they are."""
    with av.open(path, "w", options=options) as file:
        stream = file.add_stream("mpeg4", 25, time_base=Fraction(1, 1000), bit_rate=5_000_000)
        stream.height, stream.width = frames[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if turn or flip:
            stream.set_display_rotation(turn, hflip=flip)
        for pixels, time in zip(frames, times or range(0, 40 * len(frames), 40), strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
