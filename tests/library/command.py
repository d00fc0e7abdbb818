"""A command in a process of its own: `python -m tests.library.command churn NAME | die`."""

import itertools
import os
import signal
import sys

from sqlalchemy import Engine, event

from findling.client import Example, open_library
from findling.library.blobs import Blobs
from findling.pipeline.operators import Operator
from tests.library import toys


def churn(name):
    """Add and remove objects of our own, among pictures that the other processes use too."""
    print("ready", flush=True)
    sys.stdin.read()
    with open_library(route=toys.ROUTE) as library:
        for seed in range(4):
            library.add("shop", [Example(toys.tile(seed), f"{name}{seed}"), Example(toys.tile(9), name)])
            library.remove("shop", name)
            counts = library.finder("shop").find(toys.shelf(seed, 9)).counts()
            assert (counts[f"{name}{seed}"], counts[name]) == (1, 0)


def die(step):
    """Replace one object and add another, but be killed just before this commit or change to the blobs."""
    steps = itertools.count()

    def fuse(action):
        def fused(*arguments):
            if next(steps) == int(step):
                os.kill(os.getpid(), signal.SIGKILL)
            return action(*arguments)

        return fused

    event.listen(Engine, "commit", fuse(lambda connection: None))
    Blobs.put, Blobs.delete = fuse(Blobs.put), fuse(Blobs.delete)
    with open_library(route=toys.ROUTE) as library:
        library.add("shop", [Example(toys.tile(1), "mug", "front"), Example(toys.tile(2), "tin", "front")])


def die_on_demand():
    """Fork a `die` for each step on stdin, so that Python starts only once. Print how each ended."""
    for step in sys.stdin:
        if not (child := os.fork()):
            die(step)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    Operator.load = toys.load
    {"churn": churn, "die": die_on_demand}[sys.argv[1]](*sys.argv[2:])
