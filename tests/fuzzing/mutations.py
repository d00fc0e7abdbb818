"""Seeded damage to bytes, arrays and messages. Every function takes a `random.Random`."""

import io
import math
import struct
import zipfile
import zlib
from contextlib import suppress

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Field

from findling.pipeline.rpc.arrays import pack_array, unpack_array
from findling.shared.errors import InputError
from findling.v1.products_pb2 import Array

WHOLES = (
    0,
    1,
    2,
    3,
    7,
    127,
    255,
    256,
    1000,
    32768,
    65535,
    2**31 - 1,
    2**32 - 1,
    2**63 - 1,
    2**64 - 1,
    -1,
    -2,
)
REALS = (0.0, 0.5, 1.0, -1.0, 1e-300, 1e-30, 1e-5, 1e3, 1e6, -1e6, 1e14, -1e14, 1e38, math.inf, math.nan)
TEXTS = (
    "",
    " ",
    ".",
    "..",
    "a/b",
    "a\\b",
    "\0",
    "a\nb",
    "%s{0}",
    "'\"<&",
    "茶碗",
    "\u202e",
    "-1",
    "9" * 40,
    "x" * 5000,
)
DTYPES = ("?", "u1", "i1", "i2", "u4", "i4", "i8", "u8", "f2", "f4", "f8", "c8", "U3")


def mutated_bytes(data, random):
    """With a few bytes changed, removed or repeated. Half of the changes are to the header."""
    if data.startswith(b"PK") and random.random() < 0.8:
        with suppress(Exception):  # It may have been damaged already.
            return _mutated_member(data, random)
    data = bytearray(data)
    for _ in range(random.choice([1, 1, 2, 4, 16])):
        at = random.randrange(1 + min(len(data), random.choice([200, len(data)])))
        length = random.choice([1, 2, 4, 8])
        match random.randrange(12):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length**2]
            case 2:
                data[at:at] = data[at : at + length**2]
            case 3 | 4 | 5:
                number = random.choice(WHOLES) % 256**length
                data[at : at + length] = number.to_bytes(length, random.choice(["big", "little"]))
            case 6 | 7:
                data[at : at + 1] = random.choice(b"0123456789-").to_bytes()  # PDF and PPM count in text.
            case _:
                data[at : at + 1] = bytes(byte ^ 1 << random.randrange(8) for byte in data[at : at + 1])
    return bytes(_with_checksums(data) if data.startswith(b"\x89PNG") else data)


def _mutated_member(data, random):
    """A sound zip file, with one damaged file inside."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        victim = random.choice(old.infolist())
        for member in old.infolist():
            contents = old.read(member)
            new.writestr(member, mutated_bytes(contents, random) if member is victim else contents)
    return file.getvalue()


def _with_checksums(png):
    """Or the decoder would look no further than a damaged chunk's CRC."""
    start = 8
    while (end := start + 8 + int.from_bytes(png[start : start + 4])) + 4 <= len(png):
        png[end : end + 4], start = struct.pack(">I", zlib.crc32(png[start + 4 : end])), end + 4
    return png


def mutated_array(array, random):
    """Of another type or shape or, more often, with other values."""
    array, axis = np.array(array, ndmin=1), random.randrange(max(array.ndim, 1))
    with np.errstate(all="ignore"):
        match random.randrange(12):
            case 0:
                return _cast(array, random.choice(DTYPES))
            case 1:
                return random.choice([array.T, array.ravel(), array[None], np.flip(array, axis)]).copy()
            case 2:
                return array.take(range(random.choice([0, 1, array.shape[axis] - 1])), axis, mode="wrap")
            case 3:
                return np.concatenate([array, array], axis)
            case 4:
                array[...] = _element(array, random)
            case 5:
                array[random.randrange(len(array)) :][:1] = _element(array, random)
            case 6 if array.dtype.kind in "fc":
                array *= random.choice(REALS)
            case _:
                for _ in range(random.choice([1, 1, 8])):
                    array.flat[random.randrange(array.size)] = _element(array, random)
    return array


def _cast(array, dtype):
    return np.zeros(array.shape, dtype) if array.dtype.kind == "U" else array.real.astype(dtype)


def _element(array, random):
    if array.dtype.kind == "U":
        return random.choice([*TEXTS[:-1], str(array.flat[0])])
    if array.dtype.kind in "fc":
        return random.choice(REALS)
    near = int(array.max()) + random.choice([-1, 0, 1, 2])
    return np.array(random.choice([near, random.choice(WHOLES)]) % 2**64, np.uint64).astype(array.dtype)


def mutate_fields(message, random):
    """Change a field or a few of `message`, at any depth, whether they were set or not."""
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        _mutate(message, random)


def _mutate(message, random):
    if isinstance(message, Array) and random.random() < 0.85 and _mutate_elements(message, random):
        return
    if not (fields := message.DESCRIPTOR.fields):
        return
    # Those that hold the most have the most to go wrong.
    sizes = {field: _weight(field, value) for field, value in message.ListFields()}
    (field,) = random.choices(fields, [sizes.get(field, 1) for field in fields])
    value = getattr(message, field.name)
    if random.random() < 0.05:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        _mutate_map(value, field.message_type.fields_by_name["value"], random)
    elif field.is_repeated:
        _mutate_list(value, field, random)
    elif field.message_type:
        value.SetInParent()
        _mutate(value, random)
    else:
        setattr(message, field.name, _scalar(field, value, random))


def _weight(field, value):
    return 1 if not field.message_type else 8 if field.is_repeated else 2 + 6 * (value.ByteSize() > 100)


def _mutate_elements(message, random):
    try:
        array = unpack_array(message)
    except InputError:
        return False
    if array.size:
        message.CopyFrom(pack_array(mutated_array(array, random)))
    return bool(array.size)


def _mutate_map(entries, field, random):
    key = random.choice(sorted(entries) or TEXTS)
    if key in entries and random.random() < 0.05:
        del entries[key]
    elif field.message_type:
        _mutate(entries[key], random)
    else:
        entries[key] = _scalar(field, entries[key], random)


def _mutate_list(items, field, random):
    at, how = random.randrange(len(items) or 1), random.random()
    if not items:
        for _ in range(random.choice([1, 4, 9])):
            _mutate(items.add(), random) if field.message_type else items.append(_scalar(field, None, random))
    elif how < 0.1:
        del items[at]
    elif how < 0.2:
        items.append(items[at])
    elif field.message_type:
        _mutate(items[at], random)
    else:
        items[at] = _scalar(field, items[at], random)


def _scalar(field, value, random):
    match field.cpp_type:
        case Field.CPPTYPE_STRING if field.type == Field.TYPE_BYTES:
            return mutated_bytes(value or b"", random)
        case Field.CPPTYPE_STRING:
            return random.choice(TEXTS) + random.choice(["", "", value or ""])
        case Field.CPPTYPE_BOOL:
            return not value
        case Field.CPPTYPE_DOUBLE | Field.CPPTYPE_FLOAT:
            return random.choice(REALS) * random.choice([1, 1, value or 1])
        case Field.CPPTYPE_UINT32 | Field.CPPTYPE_UINT64:
            return random.choice(WHOLES) % 2 ** (32 if field.cpp_type == Field.CPPTYPE_UINT32 else 64)
    half = 2 ** (63 if field.cpp_type == Field.CPPTYPE_INT64 else 31)
    return (random.choice(WHOLES) + half) % (2 * half) - half
