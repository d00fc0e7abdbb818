"""Writing files whole, and what to say when a disk will not take them."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

FULL = "the disk is full; free some space and try again"
READ_ONLY = "this place is read-only; get permission to write to it, or use a copy"

# Left free, so that the database can still record a failure and what was written can be deleted.
RESERVE = 1 << 24

_CAUSES = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: "the disk quota is used up; free some space and try again",
    errno.EFBIG: "the disk takes no file this large",
    errno.EROFS: READ_ONLY,
    errno.EACCES: READ_ONLY,
    errno.EPERM: READ_ONLY,
}


@contextmanager
def written_whole(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` if the block ends well. A `durable` one outlasts a power cut."""
    draft = path.with_name(f"{path.name}#{secrets.randbits(48)}")  # Listings of blobs skip such names.
    _make_folder(path.parent, durable)
    try:
        with draft.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
    if durable:
        _flush_folder(path.parent)


def check_room(folder: Path, size: int) -> None:
    total, _, free = shutil.disk_usage(folder)
    if total and free - size < min(RESERVE, total // 20):  # Some network disks tell no sizes.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def cause_of(error: OSError) -> str:
    """Why writing failed."""
    return _CAUSES.get(error.errno or 0, str(error.strerror or error).lower())


def _make_folder(folder: Path, durable: bool) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, durable)
        folder.mkdir(exist_ok=True)
        if durable:
            _flush_folder(folder.parent)


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network disks cannot, and need not.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
