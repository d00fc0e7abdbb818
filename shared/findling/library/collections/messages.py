"""Collections' values as messages, and back."""

from findling.library.collections.records import path_bytes, path_text
from findling.library.collections.reports import File, Look
from findling.library.collections.survey import LONGEST_PATH
from findling.pipeline.rpc.arrays import pack_size
from findling.pipeline.rpc.products import pack_detections, unpack_detections
from findling.shared.errors import InputError
from findling.shared.limits import MAX_NAME
from findling.v1 import collections_pb2 as pb


def pack_file(file: File) -> pb.IndexedFile:
    path, mount = path_bytes(file.path), path_bytes(file.mount)
    return pb.IndexedFile(path=path, size=file.size, stamp=file.stamp, mount=mount, hash=file.hash)


def unpack_file(message: pb.IndexedFile) -> File:
    if (
        not 0 < len(message.path) <= LONGEST_PATH
        or len(message.mount) > LONGEST_PATH
        or b"\0" in message.path
    ):
        raise InputError(f"a path must have 1 to {LONGEST_PATH} bytes, and no NUL")
    if "\0" in (texts := message.stamp + message.hash) or len(texts) > MAX_NAME:
        raise InputError(f"a file's stamp and hash must have at most {MAX_NAME} characters, and no NUL")
    return File(path_text(message.path), message.size, message.stamp, path_text(message.mount), message.hash)


def pack_look(look: Look) -> pb.Sighting:
    return pb.Sighting(
        path=path_bytes(look.path),
        page=look.page or 0,
        size=pack_size(look.size),
        detections=pack_detections(look.detections),
        worked_ms=look.worked_ms,
        error=look.error and look.error.encode(errors="backslashreplace").decode(),
    )


def unpack_look(message: pb.Sighting) -> Look:
    size, error = (message.size.width, message.size.height), message.error or None
    detections = unpack_detections(message.detections)
    return Look(path_text(message.path), message.page or None, size, detections, message.worked_ms, error)
