"""Running a command and measuring it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

FINDLING = [sys.executable, "-m", "findling.cli"]


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    messages: str
    cpu_seconds: float


def run(command: list, output: Path | None = None, expected: int = 0, **environment: object) -> Run:
    """Run `command` to its end, with its stdout in `output`. It must exit with `expected`."""
    with (output or Path(os.devnull)).open("wb") as out:
        started, variables = time.perf_counter(), os.environ | {k: str(v) for k, v in environment.items()}
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=subprocess.PIPE, env=variables)
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        raise SystemExit(f"{command} failed:\n{messages}")
    return Run(
        time.perf_counter() - started,
        usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        messages,
        usage.ru_utime + usage.ru_stime,
    )
