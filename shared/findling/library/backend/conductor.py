"""From one round of a calibration job to the next: the blobs that its workers will need."""

from collections.abc import Sequence
from typing import NamedTuple

from findling.library.backend.jobs import BLOBS
from findling.library.calibrating import StoredViews
from findling.library.curator import Curator
from findling.pipeline.archive import pack_record, unpack_record
from findling.pipeline.calibration.messages import pack_arrays, pack_calibration_report, unpack_arrays
from findling.shared.calibration import Brief, Round, Tuning
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.v1 import queue_pb2 as pb


class Aims(NamedTuple):
    """What a calibration job keeps from its start."""

    pipeline: str
    version: str
    backgrounds: Sequence[str]
    false_hits: float


class Turn(NamedTuple):
    """A job's next round, or its end."""

    title: str
    trials: Sequence[str] = ()
    """The blob of each task."""
    ending: pb.TaskResult | None = None


def background_blob(job: str, hash: str) -> str:
    return f"{BLOBS}/{job}/background-{hash}"


class Conductor:
    def __init__(self, curator: Curator, job: str, aims: Aims, holder: str) -> None:
        self._job, self._blobs, self._outcomes = job, curator.store.blobs, curator.derived.outcomes
        if aims.pipeline != self._outcomes.calibration.key:
            raise FindlingError(
                "the gateway's pipeline has changed since the calibration began: run it again"
            )
        self._version = curator.catalogs.pinned(aims.version)
        self._brief = Brief(self._version.listings, tuple(aims.backgrounds), aims.false_hits)
        self._views = StoredViews(curator, self._version, holder, backgrounds={})

    def after(self, catalog: str, number: int, results: Sequence[pb.TaskResult], context: Context) -> Turn:
        """What follows the round of this number. Round 0 is empty."""
        round = self._advance(number, results)
        if not round.tasks:
            report = self._views.conclude(catalog, self._brief, round.state, context)
            return Turn("Calibration", ending=pb.TaskResult(report=pack_calibration_report(report)))
        trials = self._trials(number + 1, round, context)
        self._blobs.put_all(trials | {self._blob(number + 1, "state"): pack_record(round.state)})
        return Turn(round.title or "Calibrating", list(trials))

    def _advance(self, number: int, results: Sequence[pb.TaskResult]) -> Round:
        calibrator = self._outcomes.calibration.calibrator
        if not number:
            return calibrator.start(self._brief, self._outcomes.earlier(self._version))
        state = unpack_record(self._blobs.get(self._blob(number, "state")) or b"")
        return calibrator.advance(self._brief, state, [unpack_arrays(one.measurements) for one in results])

    def _trials(self, number: int, round: Round, context: Context) -> dict[str, bytes]:
        models = {} if round.tuning is None else self._store_models(number, round.tuning, context)
        keys = sorted({key for task in round.tasks for key in task.views})
        views = dict(zip(keys, context.spread(lambda key: self._views.blob(key, context), keys), strict=True))
        return {
            self._blob(number, f"trial-{ordinal}"): pb.Trial(
                pipeline=self._outcomes.calibration.key,
                kind=task.kind,
                seed=task.seed,
                inputs=pack_arrays(task.inputs),
                views=task.views,
                view_blobs=[views[key] for key in task.views],
                background_blobs=[background_blob(self._job, hash) for hash in self._brief.backgrounds],
                model_blobs=models,
            ).SerializeToString()
            for ordinal, task in enumerate(round.tasks)
        }

    def _store_models(self, number: int, tuning: Tuning, context: Context) -> dict[str, str]:
        models = self._views.models(tuning, context)
        blobs = {key: self._blob(number, f"model-{key}") for key in models}
        for key, model in models.items():
            self._blobs.put_model(blobs[key], model)
        return blobs

    def _blob(self, round: int, name: str) -> str:
        return f"{BLOBS}/{self._job}/round-{round}-{name}"
