"""The `findling` command. Its modules import the heavy libraries late, so a command pays only for its own."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # A store is whole after a kill at any moment, so Ctrl-C need not wait for threads or a compiler.
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    # Findling's own threads fill the cores. Each library reads its setting once, as it loads.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(pool, "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # It would repeat our messages, and break JSON logs.
    # Loading numba makes objects that live to the end. Collecting them costs a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    from findling.cli.app import app

    app(prog_name="findling")
