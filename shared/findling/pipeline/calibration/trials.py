"""One task of a calibration, as a worker does it."""

from findling.pipeline.archive import unpack_enrolled
from findling.pipeline.calibration.messages import pack_arrays, unpack_arrays
from findling.pipeline.calibration.rounds import Backgrounds, Calibration
from findling.pipeline.queue.cargo import Cargo
from findling.shared.calibration import Task
from findling.shared.context import Context
from findling.shared.errors import FindlingError
from findling.v1 import queue_pb2 as pb


def run_trial(task: pb.Task, calibration: Calibration, cargo: Cargo, context: Context) -> pb.TaskResult:
    trial = pb.Trial.FromString(cargo.file(task.scene_blob))
    if trial.pipeline != calibration.key:
        raise FindlingError("calibration's workers must run the gateway's pipeline, in the same version")
    wanted = Task(trial.kind, trial.seed, tuple(trial.views), unpack_arrays(trial.inputs))
    views = [unpack_enrolled(cargo.file(blob)).view for blob in trial.view_blobs]
    models = {key: cargo.model(blob) for key, blob in trial.model_blobs.items()}
    result = calibration.run(wanted, views, Backgrounds(trial.background_blobs, cargo.file), models, context)
    return pb.TaskResult(ticket=task.ticket, measurements=pack_arrays(result))
