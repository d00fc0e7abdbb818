"""Immutable blobs, in a folder or on S3. Their keys are never names that users gave."""

import mmap
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Self

from obstore.exceptions import BaseError, GenericError
from obstore.store import LocalStore, S3Store

from findling.library.disk import cause_of, check_room, written_whole
from findling.library.places import Places
from findling.library.reports import StoreDownError, StoreError
from findling.pipeline.archive import DamagedError, pack_model, unpack_model
from findling.shared.errors import InputError
from findling.shared.model import Model

UPLOADS = 8  # At once. S3 takes tens of milliseconds over each, however small, and so may a disk's flush.
# Nothing waits for these to reach the disk: they have checksums and are made again, or die with their caller.
FLEETING = "enrolled/", "models/", "trials/", "requests/"


class Blobs:
    """A blob appears whole or not at all."""

    def __init__(self, place: str | Path) -> None:
        self._name = str(place)
        self._folder = None if self._name.startswith("s3://") else Path(place).absolute()
        if "://" in self._name and (self._folder or "@" in self._name):  # Keys never go in the URL.
            raise InputError("the place for blobs must be a folder, or a URL such as s3://BUCKET/PREFIX")
        with self._explained():
            self.objects = (
                LocalStore(self._folder, mkdir=True) if self._folder else S3Store.from_url(self._name)
            )

    @classmethod
    def open(cls) -> Self:
        """Those that the environment names. A worker needs them, and no database."""
        return cls(Places.of(None).blobs)

    def put(self, key: str, data: bytes | Iterable[memoryview]) -> None:
        if self._folder is None:
            with self._explained():
                self.objects.put(key, data if isinstance(data, bytes) else iter(data), max_concurrency=2)
            return
        try:
            with written_whole(self._folder / key, durable=not key.startswith(FLEETING)) as file:
                for piece in [data] if isinstance(data, bytes) else data:
                    check_room(self._folder, len(piece))
                    file.write(piece)
        except OSError as error:
            raise StoreError(f"{self._name}: {cause_of(error)}") from error

    def has(self, key: str) -> bool:
        with self._explained(), suppress(FileNotFoundError):
            return bool(self.objects.head(key))
        return False

    def put_all(self, blobs: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(UPLOADS) as pool:
            list(pool.map(self.put, blobs, blobs.values()))

    def get(self, key: str) -> bytes | None:
        """The blob, if it is there."""
        with self._explained(), suppress(FileNotFoundError):
            return bytes(self.objects.get(key).bytes())
        return None

    def put_model(self, key: str, model: Model) -> None:
        try:
            self.put(key, pack_model(model))
        except StoreError:  # Another command may have been first, and Windows replaces no mapped file.
            if self.get_model(key) is None:
                raise

    def get_model(self, key: str) -> Model | None:
        """The model, if it is there and sound. From a folder it is mapped, so processes share it."""
        with self._explained(), suppress(FileNotFoundError, DamagedError):
            return _map_model(self._folder / key) if self._folder else unpack_model(self._download(key))
        return None

    def delete(self, keys: Sequence[str]) -> None:
        with self._explained():
            # S3 takes many keys in one request. A folder would stop at the first that is gone already.
            for some in keys if self._folder else [keys]:
                with suppress(FileNotFoundError):
                    self.objects.delete(some)

    def children(self, prefix: str) -> list[str]:
        """Each NAME for which there are blobs under PREFIX/NAME."""
        with self._explained():
            listing = self.objects.list_with_delimiter(prefix)
        return [path.rpartition("/")[2] for path in listing["common_prefixes"]]

    def delete_under(self, prefix: str) -> None:
        with self._explained():
            if self._folder:  # Deleting each blob would leave the folder.
                shutil.rmtree(self._folder / prefix, ignore_errors=True)
            else:
                for page in self.objects.list(prefix, chunk_size=1000):
                    self.objects.delete([blob["path"] for blob in page])

    def delete_unfinished(self, age: timedelta) -> None:
        """Delete what killed writers left in a folder, if it is older than `age`."""
        with self._explained():
            for file in self._folder.glob("*/*#[0-9]*") if self._folder else ():
                with suppress(FileNotFoundError):
                    if file.stat().st_mtime < time.time() - age.total_seconds():
                        file.unlink()

    def _download(self, key: str) -> bytearray:
        data = bytearray()
        for chunk in self.objects.get(key):
            data += chunk
        return data

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0]
            kind = StoreDownError if isinstance(error, GenericError) and not self._folder else StoreError
            raise kind(f"{self._name}: {cause}") from error


def _map_model(path: Path) -> Model:
    with path.open("rb") as file:
        if not file.peek(1):
            raise DamagedError("the archive is empty")
        archive = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    model = unpack_model(archive)
    if hasattr(archive, "madvise"):  # The checksum touched every page, and most are never read again.
        archive.madvise(mmap.MADV_DONTNEED)
    return model
