"""What tasks keep in the blob store: scenes, models and large products."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import ObjectStore

from findling.pipeline.archive import unpack_model
from findling.pipeline.errors import UnavailableError
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.rpc.products import pack_fields, pack_kind, unpack_field, unpack_kind
from findling.shared.errors import NotFoundError
from findling.shared.model import Model
from findling.shared.pictures import read_scene
from findling.shared.stages import Product
from findling.v1 import queue_pb2 as pb

INLINE_LIMIT = 128 << 10  # Bytes. The broker writes a message to disk again at every hop.


class SupersededError(Exception):
    """A task's product has been deleted: a copy of the task has gone further, or its job is no more."""


class Cargo:
    def __init__(self, blobs: ObjectStore, models: ModelCache) -> None:
        self._blobs = blobs
        self._models = models

    def model(self, name: str) -> Model:
        # A copy, since numba compiles every kernel again for read-only arrays.
        return self._models.get(name) or self._models.put(name, unpack_model(bytearray(self._get(name))))

    def put(self, name: str, data: bytes) -> None:
        with _translated(name):
            self._blobs.put(name, data)

    def file(self, name: str) -> bytes:
        return bytes(self._get(name))

    def read(self, task: pb.Task, product: Product) -> Any:
        if product == "scene":
            return read_scene(self.file(task.scene_blob))
        made = [self._open(parcel) for parcel in task.parcels if parcel.product == pack_kind(product)]
        return sum(made, ()) if product == "hypotheses" else made[-1]

    def parcel(self, task: pb.Task, product: Product, value: Any) -> pb.Parcel:
        contents = pb.Contents(**pack_fields({product: value}))
        data = contents.SerializeToString()
        if len(data) <= INLINE_LIMIT:
            return pb.Parcel(product=pack_kind(product), contents=contents)
        # A name of its own, so that copies of a task never delete each other's products.
        name = f"{task.blob_prefix.rstrip('/')}/{product}-{uuid.uuid4().hex}"
        self.put(name, data)
        return pb.Parcel(product=pack_kind(product), blob=name)

    def drop(self, parcels: Iterable[pb.Parcel]) -> None:
        """Delete their blobs. One that cannot be deleted now goes with its job."""
        for name in (parcel.blob for parcel in parcels if parcel.blob):
            with suppress(NotFoundError, UnavailableError), _translated(name):
                self._blobs.delete(name)

    def _open(self, parcel: pb.Parcel) -> Any:
        try:
            contents = pb.Contents.FromString(self.file(parcel.blob)) if parcel.blob else parcel.contents
        except NotFoundError as error:
            raise SupersededError from error
        return unpack_field(contents, unpack_kind(parcel.product))

    def _get(self, name: str) -> memoryview:
        with _translated(name):
            return memoryview(self._blobs.get(name).bytes())


@contextmanager
def _translated(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotFoundError(f"the worker's blob store has no {name}") from error
    except (BaseError, OSError) as error:
        raise UnavailableError(f"the blob store is unavailable: {str(error).splitlines()[0]}") from error
