"""Bringing a collection up to date with its folders, wherever the collection is kept."""

import hashlib
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from findling.library.collections.reports import File, IndexReport
from findling.library.collections.survey import Survey, absolute, within
from findling.library.reports import Failure, Progress
from findling.shared.context import Context
from findling.shared.errors import InputError, NotFoundError


class Keeper(Protocol):
    """One collection, in a store or on a server. Each change takes effect whole or not at all."""

    def files(self) -> list[File]:
        """None, if the collection does not exist yet."""

    def link(self, files: Sequence[File]) -> Collection[str]:
        """Take those files whose hashes it has indexed already, and give their paths."""

    def encode(self, files: Sequence[File], on_progress: Progress) -> list[Failure]:
        """Read and index files, and keep what is done as it goes. It creates the collection if need be."""

    def forget(self, paths: Collection[str]) -> None: ...


def synchronise(
    keeper: Keeper, paths: Iterable[str | os.PathLike[str]], on_progress: Progress | None = None
) -> IndexReport:
    """Forgetting comes last, so that a kill at any moment leaves nothing to encode twice."""
    known = {file.path: file for file in keeper.files()}
    survey = Survey(list(map(absolute, paths)), known)
    if not (survey.present or survey.away or survey.deleted):
        raise InputError(survey.failures[0].reason if survey.failures else "there are no folders to index")
    fresh, sizes = survey.fresh, {file.size for file in known.values()}
    familiar = Context().spread(_hashed, [file for file in fresh if file.size in sizes])
    linked = set(keeper.link(familiar) if familiar else ())
    moved = survey.moved([file for file in familiar if file.path in linked])
    unknown = [file for file in fresh if file.path not in linked]
    failed = keeper.encode(unknown, on_progress or (lambda *_: None)) if unknown else []
    # A file that broke no longer shows what it did. One that may not be read just now still does.
    broken = {path for path, _ in failed if path in known and os.access(path, os.R_OK)}
    if gone := survey.deleted | moved | broken:
        keeper.forget(gone)
    return IndexReport(
        encoded=len(unknown) - len(failed),
        recognised=len(linked),
        unchanged=len(survey.present) - len(fresh),
        forgotten=len(survey.deleted - moved),
        away=len(survey.away - moved),
        failed=(*survey.failures, *failed),
    )


def forget_under(keeper: Keeper, paths: Iterable[str | os.PathLike[str]]) -> int:
    """Forget these files and folders, whether they exist or not. The result is how many files that is."""
    known, doomed = [file.path for file in keeper.files()], set()
    for root in map(absolute, paths):
        if not (inside := within(known, root)):
            raise NotFoundError(f"{root}: the collection has no pictures there")
        doomed.update(inside)
    keeper.forget(doomed)
    return len(doomed)


def _hashed(file: File) -> File:
    try:
        with Path(file.path).open("rb") as stream:
            return file._replace(hash=hashlib.file_digest(stream, "sha256").hexdigest())
    except OSError:
        return file  # Encoding it will say what is wrong.
