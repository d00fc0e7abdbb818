"""The environment in which kernels check their bounds. As a script, it runs pytest in it."""

import os
import subprocess
import sys
from pathlib import Path

CHECKED = {
    "NUMBA_BOUNDSCHECK": "1",
    # numba's cache would hand out kernels that were compiled without the checks, and later the reverse.
    "NUMBA_CACHE_DIR": str(Path(__file__).resolve().parents[1] / ".tools" / "checked-kernels"),
    # These compile sooner. At level 0, most kernels cannot be cached.
    "NUMBA_OPT": "1",
    "NUMBA_LOOP_VECTORIZE": "0",
}

if __name__ == "__main__":
    command = [sys.executable, "-m", "pytest", *sys.argv[1:]]
    raise SystemExit(subprocess.call(command, env=os.environ | CHECKED))
