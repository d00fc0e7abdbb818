"""Indexing on this machine's cores."""

import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from findling.library.collections.records import of_kind
from findling.library.collections.reports import File
from findling.library.collections.stacks import Stacks
from findling.library.examples import blaming
from findling.library.reports import Failure, Progress
from findling.library.versions import file_hash
from findling.shared.context import CORES, Context
from findling.shared.errors import InputError
from findling.shared.model import Model
from findling.shared.pictures import read_file

COMMIT_PERIOD = 2.0  # Seconds of work that a kill can lose.
MERGE_EVERY = 16  # Commits.
LOOK_AHEAD = 16  # Files in hand for each core, which keep it busy during a commit.


class LocalKeeper:
    """A collection that keeps each picture's path and hash, and no copy."""

    def __init__(self, stacks: Stacks, name: str, jobs: int | None = None) -> None:
        self._stacks, self._records, self._name, self._jobs = stacks, stacks.records, name, jobs or CORES

    def files(self) -> list[File]:
        if not (shelf := self._records.find(self._name)):
            return []
        return self._records.files(of_kind(shelf, uploaded=False), self._stacks.index.recipe)

    def link(self, files: Sequence[File]) -> Collection[str]:
        return self._records.link(self._records.named(self._name), files, self._stacks.index.recipe)

    def encode(self, files: Sequence[File], on_progress: Progress) -> list[Failure]:
        shelf, failures = self._records.create(self._name, uploaded=False), []
        encoded: dict[File, Model] = {}
        due, commits = time.monotonic() + COMMIT_PERIOD, 0
        on_progress(0, len(files))
        for done, outcome in enumerate(self._outcomes(files), 1):
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                encoded |= outcome
            if time.monotonic() > due or done == len(files):
                self._stacks.add(shelf, encoded)
                encoded, due, commits = {}, time.monotonic() + COMMIT_PERIOD, commits + 1
                if commits % MERGE_EVERY == 0 or done == len(files):
                    self._stacks.compact(shelf)
            on_progress(done, len(files))
        return failures

    def forget(self, paths: Collection[str]) -> None:
        shelf = self._records.named(self._name)
        self._records.forget(shelf, paths)
        self._stacks.compact(shelf)

    def _outcomes(self, files: Sequence[File]) -> Iterator[dict[File, Model] | Failure]:
        pool = ThreadPoolExecutor(self._jobs, thread_name_prefix="findling-index")
        pending: deque[Future[dict[File, Model] | Failure]] = deque()
        try:
            for file in files:
                pending.append(pool.submit(self._outcome, file))
                if len(pending) >= LOOK_AHEAD * self._jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _outcome(self, file: File) -> dict[File, Model] | Failure:
        try:
            with blaming(file.path):
                data = read_file(file.path)
                shard = self._stacks.index.digest(data, hash := file_hash(data), Context(threads=1))
        except InputError as error:
            return Failure(file.path, str(error))
        except Exception as error:  # A fault that one picture brings out must not cost the others.
            return Failure(file.path, f"{file.path}: {error!r}")
        return {file._replace(hash=hash): shard}
