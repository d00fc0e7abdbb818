"""Models and enrolled views as bytes, and back.

An archive is a JSON header, then the arrays as they lie in memory, then a CRC-32 of all that. So it is
written without a copy, and read where it lies: in a mapped file, say. Nothing in it is executed.
"""

import json
import math
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from mmap import ACCESS_COPY, mmap
from typing import Any, TypeAlias

import numpy as np

from findling.shared.arrays import Array
from findling.shared.errors import FindlingError, InputError
from findling.shared.model import Model
from findling.shared.products import Features, Regions
from findling.shared.views import EnrolledView, View

Buffer: TypeAlias = bytes | bytearray | memoryview | mmap

MAGIC = b"findling arrays 1\n"
ALIGNMENT = 64  # Of each array, in bytes.
CHUNK = 1 << 22  # The most bytes in one of the pieces that an archive is written in.
LARGE = 1 << 14  # From this many bytes, an array is worth pages of its own.
KINDS = "biufcSU"  # Numbers and text.

_NUMBER = struct.Struct("<I")
_PARTS: Mapping[str, type[View | Features | Regions]] = {
    "view": View,
    "features": Features,
    "regions": Regions,
}


class DamagedError(FindlingError):
    """These bytes are not the archive that was written."""


@contextmanager
def _as_damage() -> Iterator[None]:
    """A checksum shows only that these are the bytes that were written, and not who wrote them."""
    try:
        yield
    except (MemoryError, OSError, DamagedError):
        raise
    except Exception as error:
        raise DamagedError(f"the archive is damaged: {error}") from error


def pack_model(model: Model) -> Iterator[memoryview]:
    """The archive in pieces, which share the model's memory."""
    return _pack(model.arrays)


def unpack_model(archive: Buffer) -> Model:
    """A model whose arrays share the archive's memory.

    Prefer a writable buffer, since numba compiles a kernel again for read-only arrays.
    """
    return Model(_unpack(archive))


def pack_record(record: Mapping[str, Array]) -> bytes:
    return b"".join(_pack(record))


def unpack_record(archive: bytes) -> dict[str, Array]:
    return _unpack(bytearray(archive))


def pack_enrolled(enrolled: EnrolledView) -> bytes:
    arrays = {
        f"{part}.{field}": np.asarray(getattr(product, field))
        for part, kind in _PARTS.items()
        if (product := getattr(enrolled, part)) is not None
        for field in kind.__match_args__
        if getattr(product, field) is not None
    }
    return b"".join(_pack(arrays))


@_as_damage()
def unpack_enrolled(archive: Buffer) -> EnrolledView:
    """An enrolled view whose parts own their memory, so that dropping one frees it."""
    parts: dict[str, dict[str, Any]] = {}
    for name, array in _unpack(archive).items():
        part, field = name.split(".")
        parts.setdefault(part, {})[field] = _own_copy(array) if array.ndim else array.item()
    if regions := parts.get("regions"):
        regions["scene_size"] = tuple(regions["scene_size"].tolist())
    built: dict[str, Any] = {part: _PARTS[part](**fields) for part, fields in parts.items()}
    return EnrolledView(**built)


def _pack(arrays: Mapping[str, Array]) -> Iterator[memoryview]:
    checksum = 0
    for piece in _pieces(arrays):
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield memoryview(_NUMBER.pack(checksum))


def _pieces(arrays: Mapping[str, Array]) -> Iterator[memoryview]:
    header = json.dumps([(name, _plain(a.dtype).str, a.shape) for name, a in arrays.items()]).encode()
    opening = MAGIC + _NUMBER.pack(len(header)) + header
    yield memoryview(opening.ljust(_aligned(len(opening))))
    for array in arrays.values():
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        yield from (data[start : start + CHUNK] for start in range(0, len(data), CHUNK))
        yield memoryview(bytes(_aligned(len(data)) - len(data)))


@_as_damage()
def _unpack(archive: Buffer) -> dict[str, Array]:
    body, checksum = memoryview(archive)[: -_NUMBER.size], memoryview(archive)[-_NUMBER.size :]
    if body[: len(MAGIC)] != MAGIC or checksum != _NUMBER.pack(zlib.crc32(body)):
        raise DamagedError("the archive is damaged, or of another format")
    start = len(MAGIC) + _NUMBER.size
    end = start + _NUMBER.unpack_from(body, len(MAGIC))[0]
    arrays = {}
    for name, dtype, shape in json.loads(bytes(body[start:end])):
        flat = np.frombuffer(body, _plain(np.dtype(dtype)), math.prod(shape), offset=_aligned(end))
        arrays[name] = flat.reshape(shape)
        end = _aligned(end) + flat.nbytes
    return arrays


def _own_copy(array: Array) -> Array:
    """A copy that returns its memory to the system. The heap would keep that of a whole catalog's views."""
    if array.nbytes < LARGE:
        return array.copy()
    copy = np.frombuffer(mmap(-1, array.nbytes, access=ACCESS_COPY), array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def _plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in KINDS:
        raise InputError(f"an archive holds arrays of numbers or text, not of {dtype}")
    return dtype


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT
