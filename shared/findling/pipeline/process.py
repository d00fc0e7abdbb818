"""Settings for a process that is Findling's alone: a command or a server, never a program that imports it."""

import gc
import os

# Findling's own threads fill the cores, so other pools only spin. Each library reads its own as it loads.
_POOLS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
COLLECT_EVERY, LIBRARY_OBJECTS = 50_000, 200_000
REUSED_BYTES = 1 << 24  # Freed arrays up to this size are used again: page faults, against memory.


def tune_process() -> None:
    for pool in _POOLS:
        os.environ.setdefault(pool, "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # It would repeat our messages, and break JSON logs.
    _spare_libraries()
    # glibc maps each large block afresh, unless it has seen a larger one freed (mallopt(3)).
    bytes(REUSED_BYTES)


def _spare_libraries() -> None:
    """The first objects are the libraries', and live to the end. Collecting them costs a fifth of a run."""
    collections = iter(range(LIBRARY_OBJECTS // COLLECT_EVERY))

    def freeze(phase: str, _: object) -> None:
        if phase == "start" and next(collections, None) is not None:
            gc.freeze()

    gc.set_threshold(COLLECT_EVERY)
    gc.callbacks.append(freeze)
