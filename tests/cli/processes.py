"""The real command, in processes of its own."""

import json
import os
import subprocess
import sys

from tests.pipeline.rig import until

FINDLING = [sys.executable, "-m", "findling.cli"]


class Served:
    """A `findling serve ...` command, as a context manager."""

    def __init__(self, arguments, log, **environment):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*FINDLING, *map(str, arguments)], stderr=file, env=os.environ | environment
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def address(self):
        """As it logs it, once it is ready."""
        return until(self._logged_address)

    def _logged_address(self):
        lines = self.log.read_text().split("\n")[:-1]
        assert self.process.poll() is None, lines
        ready = (json.loads(line)["message"] for line in lines if '"serving ' in line)
        return next(ready, "").rpartition(" ")[2]
