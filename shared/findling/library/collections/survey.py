"""What has become of a collection's files since they were indexed."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from findling.library.collections.reports import File
from findling.library.reports import Failure
from findling.shared.errors import InputError
from findling.shared.pictures import find_pictures

LONGEST_PATH = 2000  # In bytes. PostgreSQL cannot index much more.


def absolute(path: str | os.PathLike[str]) -> str:
    """Links stay as they are, so that results name files as the user knows them."""
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise InputError(f"{os.fspath(path)!r} is no path")
    return os.path.normpath(Path(path).absolute())


def within(paths: Iterable[str], root: str) -> list[str]:
    """Those that are `root`, or lie under it."""
    below = root.rstrip(os.sep) + os.sep
    return [path for path in paths if path == root or path.startswith(below)]


class Survey:
    """Compares some folders with the files that are `known`, without reading any."""

    def __init__(self, roots: Sequence[str], known: Mapping[str, File]) -> None:
        self._known, self._is_vacant, self._mount_of = known, cache(_is_vacant), cache(self._find_mount)
        self.present: dict[str, File] = {}
        self.failures: list[Failure] = []
        self.away: set[str] = set()
        self.deleted: set[str] = set()
        for root in dict.fromkeys(roots):
            self._look_at(root)

    @property
    def fresh(self) -> list[File]:
        """The files that are new, or may have changed."""
        return [
            file
            for path, file in self.present.items()
            if path not in self._known or self._known[path][:-1] != file[:-1]
        ]

    def moved(self, arrivals: Collection[File]) -> set[str]:
        """The known files that have turned up as `arrivals`, wherever they were before.

        A folder that is out of reach has moved only if most of it turned up: a few copies say nothing.
        """
        hashes = {file.hash for file in arrivals if file.path not in self._known}
        twins = [file for file in self._known.values() if file.hash in hashes and _is_missing(file.path)]
        had = Counter(Path(path).parent for path in self._known) if twins else Counter()
        lost = Counter(Path(file.path).parent for file in twins)
        return {
            file.path
            for file in twins
            if not self._is_vacant(folder := Path(file.path).parent) or 2 * lost[folder] > had[folder]
        }

    def _look_at(self, root: str) -> None:
        expected = within(self._known, root)
        if expected and root not in self._known and self._is_vacant(Path(root)):
            self.away.update(expected)
            return
        try:
            for file in find_pictures([root], documents=True).files:
                self._stat(file)
        except InputError as error:
            if not expected:
                self.failures.append(Failure(root, str(error)))
        for path in set(expected) - self.present.keys():
            (self.away if self._is_away(self._known[path]) else self.deleted).add(path)

    def _stat(self, path: Path) -> None:
        name = str(path)
        try:
            status = path.stat()
        except OSError as error:
            if name not in self._known:
                self._fail(name, str(error.strerror).lower())
            return
        if len(os.fsencode(name)) > LONGEST_PATH:
            self._fail(name, f"the path is longer than the limit of {LONGEST_PATH:,} bytes")
        elif not (S_ISREG(status.st_mode) or S_ISDIR(status.st_mode)):  # A pipe could not be read again.
            self._fail(name, "not a file")
        else:
            # The time of the last change too, since tools that edit pictures often put the other one back.
            stamp = f"{status.st_mtime_ns} {status.st_ctime_ns}"
            self.present[name] = File(name, status.st_size, stamp, self._mount_of(path.parent))

    def _fail(self, path: str, cause: str) -> None:
        self.failures.append(Failure(path, f"{path}: {cause}"))

    def _is_away(self, file: File) -> bool:
        return not _is_missing(file.path) or (bool(file.mount) and self._is_vacant(Path(file.mount)))

    def _find_mount(self, folder: Path) -> str:
        if folder == folder.parent:
            return ""
        return (
            str(folder) if os.path.ismount(folder) or folder.is_symlink() else self._mount_of(folder.parent)
        )


def _is_vacant(folder: Path) -> bool:
    """Missing, unreadable or quite empty, as a mount point is without its disk."""
    with suppress(OSError), os.scandir(folder) as entries:
        return not any(entries)
    return True


def _is_missing(path: str) -> bool:
    """Surely so: a file that may not be looked at is still there, as is a link to an absent disk."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
