"""The user's end of an export or an import: the file on this machine."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from findling.library.catalog_file import begins_as_catalog, check_size
from findling.library.disk import cause_of, written_whole
from findling.library.examples import blaming
from findling.shared.errors import FindlingError, InputError, NotFoundError


def save(pieces: Iterable[bytes], path: str | os.PathLike[str]) -> None:
    """Write an export whole or not at all, over nothing but an earlier one."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not _is_replaceable(target):
            raise InputError(
                f"{os.fspath(path)}: this exists and is no exported catalog; choose another name"
            )
        with written_whole(target) as file:
            file.writelines(pieces)
    except OSError as error:
        raise FindlingError(f"{os.fspath(path)}: {cause_of(error)}") from error


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to import. Bad input in the block is blamed on it."""
    with blaming(os.fspath(path)):
        try:
            file = Path(path).open("rb")  # noqa: SIM115 - Only this failure is the file's.
        except OSError as error:
            kind = NotFoundError if isinstance(error, FileNotFoundError) else InputError
            raise kind(str(error.strerror).lower()) from error
        with file:
            if not file.seekable():
                raise InputError("a catalog is imported from a file, not from a pipe")
            check_size(os.fstat(file.fileno()).st_size)
            yield file


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return not file.peek(1) or begins_as_catalog(file)
