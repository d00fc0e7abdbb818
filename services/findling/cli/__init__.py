"""The `findling` command. Its modules import the heavy libraries late, so a command pays only for its own."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings

from findling.pipeline.process import tune_process

INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    # A store is whole after a kill at any moment, so Ctrl-C need not wait for threads or a compiler.
    signal.signal(signal.SIGINT, lambda *_: os._exit(INTERRUPTED))
    tune_process()
    atexit.register(gc.freeze)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")

    from findling.cli.app import app

    app(prog_name="findling")
