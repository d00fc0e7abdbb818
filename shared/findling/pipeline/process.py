"""Settings for a process that is Findling's alone: a command or a server, never a program that imports it."""

import gc
import os

# Each library reads its own once, as it loads.
_VARIABLES = {
    # Findling's own threads fill the cores,
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "VECLIB_MAXIMUM_THREADS": "1",
    # so OpenCV's must not spin between two calls.
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "0",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "0",
    "GRPC_VERBOSITY": "NONE",  # It would repeat our messages, and break JSON logs.
}
REUSED_BYTES = 1 << 24  # Freed arrays up to this size are used again: page faults, against memory.


def tune_process() -> None:
    for name, value in _VARIABLES.items():
        os.environ.setdefault(name, value)
    # Loading numba makes objects that live to the end. Collecting them costs a fifth of a short run.
    gc.set_threshold(50_000)
    # glibc maps each large block afresh, unless it has seen a larger one freed (mallopt(3)).
    bytes(REUSED_BYTES)
