"""Arrays and geometry as messages, and back. Whatever is read is checked first."""

import math
from collections.abc import Sequence

import numpy as np

from findling.shared.arrays import LARGEST, Array, Floats
from findling.shared.errors import InputError
from findling.shared.geometry import Box
from findling.shared.limits import MAX_PIXELS
from findling.v1 import products_pb2 as pb

MAX_AXES = 32
MAX_TEXT_BYTES = 1 << 28  # numpy pads every string to the longest.

_DTYPES = {
    number: np.dtype(name.removeprefix("ELEMENT_TYPE_").lower()).newbyteorder("<")
    for name, number in pb.ElementType.items()
    if number not in (pb.ELEMENT_TYPE_UNSPECIFIED, pb.ELEMENT_TYPE_TEXT)
}
_TYPES = {dtype.name: number for number, dtype in _DTYPES.items()}


def pack_array(array: Array) -> pb.Array:
    if array.dtype.kind == "U":
        return pb.Array(type=pb.ELEMENT_TYPE_TEXT, shape=array.shape, texts=array.ravel().tolist())
    if array.dtype.name not in _TYPES:
        raise InputError(f"an array of {array.dtype} cannot be sent: use booleans, numbers or str")
    number = _TYPES[array.dtype.name]
    return pb.Array(type=number, shape=array.shape, data=array.astype(_DTYPES[number], copy=False).tobytes())


def unpack_array(message: pb.Array, name: str = "an array") -> Array:
    shape = tuple(message.shape)
    if len(shape) > MAX_AXES or math.prod(filter(None, shape)) >= 1 << 40:
        raise InputError(f"{name} has too large a shape")
    flat = _texts(message, name) if message.type == pb.ELEMENT_TYPE_TEXT else _numbers(message, name)
    if len(flat) != math.prod(shape):
        raise InputError(f"{name} of shape {shape} must have {math.prod(shape)} elements, not {len(flat)}")
    return flat.reshape(shape)


def _texts(message: pb.Array, name: str) -> Array:
    if 4 * len(message.texts) * max(map(len, message.texts), default=0) > MAX_TEXT_BYTES:
        raise InputError(f"{name} holds too much text")
    return np.array(list(message.texts), np.str_)


def _numbers(message: pb.Array, name: str) -> Array:
    if message.type not in _DTYPES:
        raise InputError(f"{name} is missing, or has no known element type")
    dtype, data = _DTYPES[message.type], message.data
    if len(data) % dtype.itemsize:
        raise InputError(f"{name} has {len(data)} bytes, which are no whole number of {dtype.name}")
    # A copy, since numba compiles every kernel again for read-only arrays.
    return np.frombuffer(data, np.uint8 if dtype.kind == "b" else dtype).astype(dtype.name)


def finite(name: str, *values: float) -> tuple[float, ...]:
    if not all(map(LARGEST.__ge__, map(abs, values))):  # Twice for each of a scene's hundreds of hypotheses.
        raise InputError(f"{name} must be finite, and at most {LARGEST:g} in size")
    return values


def pack_transform(transform: Floats) -> list[float]:
    values: list[float] = transform.ravel().tolist()
    return values


def unpack_transform(values: Sequence[float], name: str) -> Floats:
    if len(values) != 9:
        raise InputError(f"{name} must have 9 values, not {len(values)}")
    return np.array(finite(name, *values[:])).reshape(3, 3)


def pack_box(box: Box) -> pb.Box:
    return pb.Box(x=box.x, y=box.y, width=box.width, height=box.height)


def unpack_box(message: pb.Box) -> Box:
    box = Box(*finite("a box", message.x, message.y, message.width, message.height))
    if box.width < 0 or box.height < 0:
        raise InputError("a box's width and height must not be negative")
    return box


def pack_size(size: Sequence[int]) -> pb.Size:
    return pb.Size(width=size[0], height=size[1])


def unpack_size(message: pb.Size) -> tuple[int, int]:
    if max(message.width, 1) * max(message.height, 1) > MAX_PIXELS:
        raise InputError(f"{message.width}x{message.height} pixels is larger than any scene")
    return message.width, message.height
