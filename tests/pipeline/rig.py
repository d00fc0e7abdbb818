"""What the tests of routes, gRPC and the queue share: toy stages, their scenes, and stage processes."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from findling.pipeline import operators
from findling.pipeline.model_cache import ModelCache
from findling.pipeline.routes import Step
from findling.pipeline.rpc.adapter import stage_service
from findling.pipeline.rpc.products import pack_detections
from findling.pipeline.rpc.server import Listener, serving
from findling.shared.context import Context
from findling.shared.products import Scene
from findling.shared.views import View

TOYS = Path(__file__).with_name("toys")
CRASH, HANG, RAISE = 1, 2, 3
TOY_ROUTE = (
    Step("encoding", "toy"),
    Step("matching", "toy"),
    Step("segmentation", "toy"),
    Step("grouping", "toy", {"score": 0.7}),
    Step("verification", "none"),
)
SQUARE = View.cut("square", "front", np.full((10, 10, 3), (255, 0, 0), np.uint8), np.ones((10, 10), bool))

_SERVE = """
import json, sys
from obstore.store import LocalStore
from findling.pipeline.routes import Step
from findling.pipeline.rpc.server import Listener
from findling.pipeline.serve import serve_stage
step, token, folder, options = json.loads(sys.argv[1])
serve_stage(step[0], (Step(*step),), Listener(token=token), blobs=folder and LocalStore(folder), **options)
"""


@contextmanager
def installed(folder):
    """The packages in `folder`, as if installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        operators._installed.cache_clear()
        yield
    operators._installed.cache_clear()


@pytest.fixture(autouse=True)
def toys():
    with installed(TOYS):
        yield


def square_scene(x=30, y=20, side=40, size=(200, 150), order=0):
    pixels = np.full((size[1], size[0], 3), 100, np.uint8)
    pixels[y : y + side, x : x + side] = 255, 0, 0
    pixels[0, 0, 2] = order
    return Scene(pixels)


def models_of(recogniser, *views):
    return recogniser.compile([recogniser.enrol(view, Context()) for view in views], Context())


def same(first, second):
    """Whether these detections agree to the last bit."""
    return pack_detections(first) == pack_detections(second)


def served(*steps, listener=None, models=None, **options):
    """A context manager that serves these steps on one port, and gives its address."""
    cache = models or ModelCache()
    services = [stage_service(operators.Operator.load(step), cache) for step in steps]
    return serving(services, listener or Listener(), **options)


def until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class StageProcess:
    """`serve_stage` in a process of its own, as a context manager."""

    def __init__(self, step, log, *, token=None, blobs=None, **options):
        self._log = log
        arguments = [[step.stage, step.implementation, step.settings], token, blobs and str(blobs), options]
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [sys.executable, "-c", _SERVE, json.dumps(arguments)], stderr=file
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def entries(self):
        return [json.loads(line) for line in self._log.read_text().split("\n")[:-1]]

    @property
    def address(self):
        return until(lambda: self.entries)[0]["message"].rpartition(" ")[2]
