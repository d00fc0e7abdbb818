"""A worker's errands for collections: digesting a file, shortlisting a shard, and glancing at candidates."""

import hashlib
from functools import cached_property, partial
from typing import TYPE_CHECKING

from obstore.store import ObjectStore

from findling.pipeline.archive import pack_record
from findling.pipeline.calibration.messages import unpack_arrays
from findling.pipeline.indexing.shards import OPEN_BYTES
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.queue.cargo import Cargo
from findling.pipeline.queue.tasks import failed
from findling.shared.context import Context
from findling.shared.errors import FindlingError, InputError
from findling.shared.model import Model
from findling.v1 import queue_pb2 as pb

if TYPE_CHECKING:
    from findling.pipeline.indexing.index import Index


class Errands:
    def __init__(self, blobs: ObjectStore) -> None:
        self._cargo = Cargo(blobs, ModelCache(OPEN_BYTES))

    @cached_property
    def _index(self) -> "Index":
        """Loaded with the first errand: many workers never get one."""
        from findling.pipeline.indexing.index import Index

        return Index()

    def run(self, task: pb.Task, context: Context) -> pb.TaskResult:
        """A copy of a task writes the same blob again, which does no harm."""
        (step,), errand, cargo, index = task.steps, task.errand, self._cargo, self._index
        if errand.recipe != index.recipe:
            raise FindlingError("the worker indexes in another way than the gateway: give both one release")
        if step.stage == "glance":
            glance = partial(self._glance, cargo.model(step.model_blob), context)
            return pb.TaskResult(ticket=task.ticket, glances=context.spread(glance, errand.candidates))
        if step.stage == "shortlist":
            made = index.shortlist(cargo.model(task.scene_blob), cargo.model(step.model_blob), context)
        else:
            file = cargo.file(task.scene_blob)
            made = index.digest(file, hashlib.sha256(file).hexdigest(), context).arrays
        cargo.put(errand.output_blob, pack_record(made))
        return pb.TaskResult(ticket=task.ticket)

    def _glance(self, probe: Model, context: Context, candidate: pb.Candidate) -> pb.TaskResult:
        """A picture that cannot be read fails alone."""
        try:
            lead, file = unpack_arrays(candidate.lead), self._cargo.file(candidate.blob)
            score = self._index.glance(file, lead, probe, context)
        except InputError as error:
            return failed(pb.Task(), error)
        return pb.TaskResult(glance=score)
